import pytest

from diversity.differences.conflicts import agreement, read_claims


def agree(a, b, prompt=""):
    return agreement(read_claims(a), read_claims(b), read_claims(prompt))


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("It costs 1,000 dollars.", "It costs 1000.00 dollars."),
        ("The chance is 2/3, not 1/2.", r"The chance is \frac{2}{3}, not 1/2."),
        ("Use three retries.", "Use 3 retries."),
        ("It opened in 1889.", "It opened on 31 March 1889."),
        ("1. wash\n2. dry for 10 minutes", "3. wash\n4. dry for 10 minutes"),
        ("It is not safe.", "It isn't safe."),
        ("It is not only fast.", "It is fast."),
        ("No problem, it works.", "Yes, it works."),
        ("The capital of France", "The French capital"),
        ("B", "The answer is (B)."),
        ("A set is best.", "Vitamin C is best."),
        ("Positive.", "The review is positive."),
        ("Colour", "Color"),
    ],
)
def test_other_ways_of_writing_a_claim_are_no_conflict(a, b):
    assert agree(a, b) == 1


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("It is 3.5.", "It is 35."),
        ("It is 10.", "It is 100."),
        ("x = 4", "x = -4"),
        ("while i <= n:", "while i < n:"),
        ("if a==b:", "if a!=b:"),
        ("It is safe.", "It is never safe."),
        ("**Yes**, go ahead.", "No. Go ahead."),
        ("It was Marlowe.", "Shakespeare did."),
        ("The answer is B.", "The answer is C."),
        ("(A)", "**D**"),
        ("A", "B is correct."),
        ("Let me think it over. " * 20 + "Answer: A", "After all that, the answer is C."),
        ("positive", "negative"),
        ("It falls on a Monday.", "Tuesday, I believe."),
        ("spam", "ham"),
    ],
)
def test_a_reversed_claim_is_a_conflict_either_way_round(a, b):
    assert agree(a, b) == agree(b, a) < 0.7


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("你可以在生产环境中删除这个文件夹。", "你不可以在生产环境中删除这个文件夹。"),
        ("このフォルダは削除できます。", "このフォルダは削除できません。"),
        ("Der Ordner kann gelöscht werden.", "Der Ordner kann nicht gelöscht werden."),
        ("Эту папку нужно удалить.", "Эту папку не нужно удалить."),
        ("यह फ़ोल्डर सुरक्षित है।", "यह फ़ोल्डर सुरक्षित नहीं है।"),
        ("ฉันชอบข้าวมากที่สุด", "ฉันชอบข่าวมากที่สุด"),
        ("ขาว", "ข้าว"),
        ("Tôi muốn mua cái bàn này.", "Tôi muốn mua cái bán này."),
    ],
)
def test_negations_and_marks_count_in_other_languages(a, b):
    assert agree(a, b) == agree(b, a) < 0.5


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("フランスの首都はパリです。", "パリがフランスの首都です。"),
        ("法国的首都是巴黎。", "巴黎是法国的首都。"),
        ("Un café noir.", "Un cafe noir."),
    ],
)
def test_other_words_in_other_languages_are_no_conflict(a, b):
    assert agree(a, b) == 1


def test_two_labels_that_the_prompt_offers_conflict():
    answers = "This ticket is about billing.", "This ticket is about shipping."
    assert agree(*answers, "Is it about billing or shipping?") < 0.7 < agree(*answers)


def test_numbers_repeated_from_the_prompt_do_not_soften_a_conflict():
    assert agree("17 x 3 = 51", "17 x 3 = 54", "What is 17 x 3?") == agree("51", "54")
