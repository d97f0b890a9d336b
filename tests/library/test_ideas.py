import pytest

from diversity.ideas import Ideas, group_answers


def test_ideas_are_numbered_largest_first_and_then_by_first_appearance():
    ideas = Ideas.from_keys("code", ["c", "a", None, "b", "b", 0])
    assert ideas.idea_of == (1, 2, None, 0, 0, 3)
    assert ideas.groups == ((3, 4), (0,), (1,), (5,))
    assert (ideas.count, ideas.finals) == (4, (None,) * 6)


def test_every_key_needs_a_final():
    with pytest.raises(ValueError, match="2 keys but 1 finals"):
        Ideas.from_keys("answer", [1, 2], ["1"])


WORKING = "".join(f"Step {n}: carry the remainder over to column {n}.\n" for n in range(90))
FUNCTION = "def smaller({0}, {1}):\n    return {0} if {0} {2} {1} else {1}\n"


@pytest.mark.parametrize(
    ("responses", "compared_by", "idea_of"),
    [
        (["x+3", "x-3", "x/3", "x^3"], "answer", (0, 1, 2, 3)),
        (["3/7", "7/3"], "answer", (0, 1)),
        ([WORKING + r"\boxed{-5}", WORKING + r"\boxed{5}"], "answer", (0, 1)),
        ([r"\frac{1}{2}", "0.5", "1/2", "½"], "answer", (0, 0, 0, 0)),
        ([f"{WORKING}The result is {n}." for n in (1520, 80, 1520)], "answer", (0, 1, 0)),
        ([WORKING + end for end in ("The result is 1520.", "80.", "1520.")], "answer", (0, 1, 0)),
        ([f"<think>{idea}</think>Paris" for idea in ("Hm.", "Easy", "Lyon?")], "answer", (0, 0, 0)),
        ([f"{WORKING}</think>\n{city}" for city in ("Paris", "Lyon")], "answer", (0, 1)),
        (["<think>First", "<think>Well,", "<think>So"], "wording", (None, None, None)),
        (["ขาว", "ข่าว", "ข้าว"], "answer", (0, 1, 2)),
        (
            ["员工在工作日的午休时间可以离开办公楼。", "员工在工作日的午休时间不可以离开办公楼。"],
            "wording",
            (0, 1),
        ),
        (
            ['{"ok": 1, "reasoning": "Fine."}', '{"reasoning": "Good.", "ok": 1}'],
            "structure",
            (0, 0),
        ),
        ([FUNCTION.format(*parts) for parts in ("ab<", "xy<", "ab>")], "code", (0, 0, 1)),
        (
            ["Sort it first, then scan.", "Use a set.", "Sort it first, then scan"],
            "wording",
            (0, 1, 0),
        ),
        ([None, "7", " ", "FILTERED", "8", "8"], "answer", (None, 1, None, None, 0, 0)),
        ([], "wording", ()),
    ],
)
def test_the_first_comparer_that_applies_decides(responses, compared_by, idea_of):
    ideas = group_answers(responses)
    assert (ideas.compared_by, ideas.idea_of) == (compared_by, idea_of)


def test_one_string_is_not_a_batch():
    with pytest.raises(TypeError, match="not one string"):
        group_answers("Paris")


@pytest.mark.parametrize("response", [7, {"text": "Paris"}, {"response": ["Paris"]}])
def test_a_response_without_text_is_refused(response):
    with pytest.raises(TypeError, match="a dict with a string under 'response'"):
        group_answers(["Paris", response])
