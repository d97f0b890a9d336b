import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dashboard.pages.answer_display import diffs
from dashboard.pages.answer_display.diffs import diff


def prose(count, seed=0):
    choose = random.Random(seed)
    return " ".join(f"w{choose.randrange(500)}" for _ in range(count))


def changes(pieces):
    return [(kind, text.strip()) for kind, text in pieces if kind in ("added", "removed")]


@given(st.text("ab \n可.", max_size=200), st.text("ab \n可.", max_size=200))
def test_a_diff_of_short_texts_holds_both_whole(selected, other):
    pieces = diff(selected, other, 500)
    assert "".join(text for kind, text in pieces if kind != "added") == selected
    assert "".join(text for kind, text in pieces if kind != "removed") == other


@pytest.mark.parametrize("words", [3_000, 14_000])
def test_every_change_in_a_long_text_is_shown(words):
    first, second, third = (prose(words, seed) for seed in range(3))
    pieces = diff(
        f"Yes {first} safe {second} {third} 18", f"No {first} {second} not {third} 26", 3000
    )
    assert changes(pieces) == [
        *(("removed", "Yes"), ("added", "No"), ("removed", "safe"), ("added", "not")),
        *(("removed", "18"), ("added", "26")),
    ]
    assert sum(len(text) for _, text in pieces) < 1_500


def test_shifted_text_is_not_taken_for_changed_text():
    body, preface = prose(6_000), "Well then. " * 2_000
    found = changes(diff(f"{body} 18", f"{preface}\n{body} 26"))
    assert found[-2:] == [("removed", "18"), ("added", "26")]
    assert sum(len(text) for _, text in found) < len(preface) + 20


def test_one_change_among_repeated_lines_is_found_in_its_place():
    lines = "x = x + 1\n" * 1_500
    pieces = diff(f"a\n{lines}x = x + 1\n{lines}b", f"c\n{lines}x = x - 1\n{lines}d")
    assert changes(pieces)[2:4] == [("removed", "+"), ("added", "-")]
    assert len(changes(pieces)) == 6


@pytest.mark.parametrize(
    ("selected", "other", "expected"),
    [
        (
            "这种药孕妇可以服用。" * 30,
            "这种药孕妇不可以服用。" + "这种药孕妇可以服用。" * 29,
            [("added", "不")],
        ),
        ("ฉันชอบข่าวมาก", "ฉันชอบข้าวมาก", [("removed", "ข่"), ("added", "ข้")]),
        ("It is 1520.", "It is 1530.", [("removed", "1520"), ("added", "1530")]),
    ],
)
def test_a_change_is_a_word_or_in_a_script_without_spaces_a_letter(selected, other, expected):
    assert changes(diff(selected, other)) == expected


def test_what_finds_no_room_is_counted():
    pieces = diff("a " * 2_000, "b " * 2_000, 1_000)
    shown = sum(len(text) for kind, text in pieces if kind in ("added", "removed"))
    assert pieces[-1] == (
        "left-out",
        f"{7_998 - shown:,} more characters differ, and are left out here.",
    )


def test_what_is_too_long_to_compare_is_counted_and_not_called_different(monkeypatch):
    monkeypatch.setattr(diffs, "MOST_WORDS", 100)
    body = "".join(f" w{number:03}" for number in range(300))
    pieces = diff(f"a{body} 1", f"b c{body} 2")
    assert changes(pieces) == [("removed", "a"), ("added", "b c")]
    assert "The last 1,012 characters of this one and 1,012 of the selected" in pieces[-1].text
