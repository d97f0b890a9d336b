"""Near-copies that are different answers, and those that are not. The texts are model-written."""

import base64
import random
import unicodedata
from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diversity.differences.near_copies import tell_apart
from diversity.vendi import pairwise_similarity

AROUND = (
    "We looked through last week's logs and compared them with the figures from March. "
    "Most requests finish quickly, although the nightly jobs slow everything down for a while.\n"
    "{}\nThe team will review this again after the next release, and update the handbook."
)


def differ(first, second):
    return bool(tell_apart([first, second], [(0, 1)]))


def near_copies(first, second):
    texts = AROUND.format(first), AROUND.format(second)
    assert pairwise_similarity(texts)[0][1] >= 0.8
    return texts


CHANGED = [
    ("The migration is safe.", "The migration is not safe."),
    ("The backup works.", "The backup doesn't work."),
    ("The migration is safe.", "The migration is unsafe."),
    ("Delete the folder.", "Never delete the folder."),
    ("Yes.", "No."),
    ("Enable the cache today.", "Disable the cache today."),
    ("So the buyer owes the seller money.", "So the seller owes the buyer money."),
    ("A is safe but B is not safe.", "A is not safe but B is safe."),
    ("It is safe.\nThanks!", "It is not safe.\nAll the best."),
    ("这个药孕妇可以服用。", "这个药孕妇不可以服用。"),
    ("この薬は飲める。", "この薬は飲めない。"),
    ("この機能は使えます。", "この機能は使えません。"),
    ("이 방법은 안전합니다.", "이 방법은 안전하지 않습니다."),
    ("Это лекарство можно принимать.", "Это лекарство не можно принимать."),
    ("Этот способ безопасен.", "Этот способ небезопасен."),
    ("Das ist sicher.", "Das ist nicht sicher."),
    ("Das ist ein Fehler.", "Das ist kein Fehler."),
    ("Il est prêt.", "Il n'est pas prêt."),
    ("Je recommande ce plan.", "Je ne recommande pas ce plan."),
    ("يمكنك حذف الملف.", "لا يمكنك حذف الملف."),
    ("यह दवा सुरक्षित है।", "यह दवा सुरक्षित नहीं है।"),
    ("ยานี้ปลอดภัย", "ยานี้ไม่ปลอดภัย"),
    ("ฉันชอบข่าว", "ฉันชอบข้าว"),
    ("ขาว", "ข้าว"),
    ("Tôi muốn mua nhà.", "Tôi muốn múa nhà."),
    ("هذا عَلَم", "هذا عِلْم"),
    ("זה סֵפֶר", "זה סַפָּר"),
    ("यह कल है।", "यह काल है।"),
    ("Take 5 mg a day.", "Take 50 mg a day."),
    ("The balance is 5.", "The balance is -5."),
    ("Use 3/7 of it.", "Use 7/3 of it."),
    ("So y = x+3 here.", "So y = x-3 here."),
    ("Stop when i < n holds.", "Stop when i <= n holds."),
]
COPIED = [
    ("Hope this helps!", "Don't hesitate to ask."),
    ("Sure, here is the plan.", "No problem, here is the plan."),
    ("It is  safe ,\nwe think.", "It is safe, we think."),
    ("The migration is safe.", "The migartion is safe."),
    ("It is a big change.", "It is a large change."),
    ("It is not safe.", "It isn’t safe."),
    ("You cannot undo it.", "You can't undo it."),
    ("That is not possible.", "That is impossible."),
    ("Use the staging copy, not this.", "Use the staging copy. Not this."),
    ("It costs 1,000 dollars.", "It costs 1000.00 dollars."),
    ("1. Wash it\n2. Dry it", "2. Wash it\n3. Dry it"),
    ("It is a well-known fault.", "It is a **well known** fault."),
    ("Meet at the café.", "Meet at the cafe."),
    ("这个办法很好。", "这个办法非常好。"),
    ("Tôi muốn mua nhà.", unicodedata.normalize("NFD", "Tôi muốn mua nhà.")),
    ("안전하지 않습니다.", unicodedata.normalize("NFD", "안전하지 않습니다.")),
]


@pytest.mark.parametrize(("first", "second"), CHANGED)
def test_a_negation_a_mark_or_a_number_makes_another_answer(first, second):
    a, b = near_copies(first, second)
    assert differ(a, b)
    assert differ(b, a)
    assert differ(first, second)


@pytest.mark.parametrize(("first", "second"), COPIED)
def test_true_near_copies_stay_copies(first, second):
    a, b = near_copies(first, second)
    assert not differ(a, b)
    assert not differ(b, a)


def test_one_list_under_other_numbers_is_a_copy():
    uses = ["A doorstop for the shed.", "A weight for the tent.", "A border for the beds."] * 2
    lists = ["\n".join(f"{at}. {use}" for at, use in enumerate(uses, first)) for first in (21, 51)]
    assert not differ(*lists)


SMALL_ALPHABETS = {
    "numbers": lambda chance: " ".join(str(chance.randrange(1000)) for _ in range(7000)),
    "base64": lambda chance: base64.b64encode(chance.randbytes(600_000)).decode(),
    "dna": lambda chance: "".join(chance.choices("ACGT", k=400)),
    "bits": lambda chance: "".join(chance.choices("01", k=40)),
    "coins": lambda chance: " ".join(chance.choices(["heads", "tails"], k=500)),
    "words": lambda chance: " ".join(chance.choices(AROUND.split(), k=20_000)),
}


@pytest.mark.parametrize("make", SMALL_ALPHABETS.values(), ids=SMALL_ALPHABETS)
def test_long_texts_over_a_small_alphabet_are_copies_only_if_they_are(make):
    first, second = make(random.Random(1)), make(random.Random(2))
    assert pairwise_similarity([first, second])[0][1] >= 0.8
    assert differ(first, second)
    assert not differ(first, f"Here you are:\n{first}\nEnjoy!")


def test_an_endless_sentence_is_passed_over_and_those_beside_it_are_still_read():
    endless = " ".join(random.Random(1).choices(["north", "south", "east", "west"], k=100_000))
    assert not differ(f"{endless} 7", f"{endless} 8")
    assert differ(f"{endless[:400_000]} 7", f"{endless[:400_000]} 8")
    assert differ(f"{endless}. It is safe.", f"{endless}. It is not safe.")


@pytest.mark.parametrize("length", [60, 300, 1_500])
def test_a_copy_is_found_in_a_crowd_wherever_it_stands_in_the_text(length):
    chance = random.Random(length)
    text = "".join(chance.choices("abcd", k=length))
    others = ["".join(chance.choices("abcd", k=length * 2)) for _ in range(8)]
    texts = [text, *("a" * shift + text for shift in range(1, 50)), *others]
    pairs = [(0, at) for at in range(1, len(texts))]
    assert tell_apart(texts, pairs) == set(pairs[-len(others) :])


def test_a_full_batch_is_told_apart_as_its_pairs_would_be():
    claims = ["It is safe.", "It is not safe."]
    texts = [AROUND.format(claims[at % 2]) + "\nBye" + "!" * at for at in range(256)]
    pairs = list(combinations(range(256), 2))
    assert tell_apart(texts, pairs) == {(i, j) for i, j in pairs if i % 2 != j % 2}


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.text(), st.text())
def test_any_text_is_the_same_in_either_unicode_form_and_order_does_not_matter(first, second):
    assert not differ(unicodedata.normalize("NFD", first), unicodedata.normalize("NFC", first))
    assert differ(first, second) == differ(second, first)
