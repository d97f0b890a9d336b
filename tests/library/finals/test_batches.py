"""The responses are model-written."""

import pytest

from diversity.finals import group_by_final_answer, is_correct
from diversity.ideas import group_answers

CHOICES = "Which is a metal?\nA. Neon\nB. Gallium\nC. Sulfur"
RAMBLE = "I agree with what the others have said so far."


def idea_of(texts, *arguments, **options):
    ideas = group_by_final_answer(texts, *arguments, **options)
    return ideas and ideas.idea_of


@pytest.mark.parametrize(
    ("texts", "ideas"),
    [
        (["#### 18", r"\boxed{18.0}", "The answer is $18.", "A: 26"], (0, 0, 0, 1)),
        (["positive", "Positive.", "negative"], (0, 0, 1)),
        (["spam", "not spam", "SPAM"], (0, 1, 0)),
        (["safe", "unsafe"], (0, 1)),
        (["Yes", "no", "Maybe", "yes."], (0, 1, 2, 0)),
        (["Answer: viral pneumonia", "Answer: bacterial pneumonia"], (0, 1)),
        (["Answer: 12/25/2020", "Answer: 12/26/2020"], (0, 1)),
        (["5 km", "5 m", "5", "5 km"], (0, 1, 0, 0)),
        (["50%", "50", "0.5"], (0, 0, 1)),
        (["Answer: 18", "Answer: 18", "She is left with 18 eggs."], (0, 0, 0)),
        (["<answer>Ann lies, and Bo lies</answer>"] * 2 + ["Ann rests, and Bo lies"], (0, 0, 1)),
        (["Answer: Paris", "Answer: Paris, France", "Answer: Lyon"], (0, 1, 2)),
    ],
)
def test_equal_finals_are_one_idea(texts, ideas):
    assert idea_of(texts) == ideas


@pytest.mark.parametrize(
    "texts",
    [
        [],
        ["Paris", "It is Paris, France"],
        ["NYC", "New York City"],
        ["Einstein", "Albert Einstein"],
        ["Zürich", "Zurich"],
        ["Tokyo", "東京"],
        ["Hello there", "Hi, friend"],
        ["12 Angry Men", "12 Monkeys", "Twelve Monkeys"],
        ["The mill burned down in 1999.", "So the last ship sailed in 1999."],
        ['{"answer": 1}', '{"answer": 2}'],
        ["def f():\n    return 1", "def f():\n    return 2"],
        ["9^9^9^9", "9^9^9^8"],
    ],
)
def test_it_declines_where_finals_cannot_tell(texts):
    assert idea_of(texts) is None


@pytest.mark.parametrize(
    ("texts", "ideas"),
    [
        (["A: 1", "A: 1", "A: 1", RAMBLE, RAMBLE], (0, 0, 0, 1, 1)),
        (["A: 1", "A: 1", "A: 1", RAMBLE, RAMBLE + " Truly."], (0, 0, 0, 1, 2)),
        (["A: 1", "A: 2", RAMBLE, RAMBLE], None),
        (["A: 1", "A: 1", RAMBLE, RAMBLE], None),
        (["A: 1", "A: 2", RAMBLE, RAMBLE, RAMBLE], None),
        (["Paris", "Paris", "Most people would say that it is Paris."], None),
    ],
)
def test_when_only_some_responses_have_a_final(texts, ideas):
    assert idea_of(texts) == ideas


@pytest.mark.parametrize(
    ("texts", "is_in_doubt"),
    [
        (["Answer: Paris", "Answer: Paris, France"], True),
        (["12.6 km", "8 miles"], True),
        (["The answer is B.", "The answer is gallium."], True),
        (["Mark Twain", "Samuel Clemens"], True),
        (["doctor", "physician"], True),
        (["Answer: none", "Answer: 0"], True),
        ([r"\boxed{0.33}", r"\boxed{\frac13}"], True),
        (["Answer: 1, 2", "Answer: 2, 1"], True),
        ([r"\boxed{204}", r"\boxed{205}"], False),
        ([r"\boxed{x+1}", r"\boxed{x-1}"], False),
        (["The answer is **yes, no**.", "The answer is **yes, yes**."], False),
        (["<answer>'a b'</answer>", "<answer>'a  b'</answer>"], False),
        (["It rose by 2%. So it increased by 2%.", "So it decreased by 2%."], False),
    ],
)
def test_ideas_that_are_not_shown_to_differ_are_in_doubt(texts, is_in_doubt):
    ideas = group_by_final_answer(texts, force=not is_in_doubt)
    assert (ideas.count, ideas.is_in_doubt) == (2, is_in_doubt)


@pytest.mark.parametrize(
    ("before", "taken", "after", "rule"),
    [
        ("GUESS>> ", "18", "\nOr \\boxed{26}", "owner's marker"),
        ("Try 18. So \\boxed{", "18", "}.\nThe answer is 18.", "box"),
        ("<answer> ", r"\frac{36}{2}", " </answer>", "tag"),
        ("\\boxed{9} are left.\nAnswer: ", "18", ", as 18 is twice 9.", "marker line"),
        ("", "18", "", "bare answer"),
        ("9 * 2 = 18. ", "So she makes $18.", " Bye!", "conclusion"),
    ],
)
def test_the_rule_and_the_text_that_it_took_are_kept(before, taken, after, rule):
    ideas = group_by_final_answer([before + taken + after, "A: 18", RAMBLE], marker="GUESS>>")
    assert ideas.read_by == (rule, "marker line", None)
    assert ideas.spans == ((len(before), len(before + taken)), (3, 5), None)


def test_the_senders_finals_win():
    ideas = group_by_final_answer(["A: 1", "A: 2", RAMBLE], given=["2.0", None, "two"])
    assert (ideas.idea_of, ideas.finals) == ((0, 0, 0), ("2.0", "2", "two"))
    assert idea_of([RAMBLE, RAMBLE], given=["New York", "York"]) == (0, 1)
    with pytest.raises(ValueError, match="2 texts but 1 given"):
        group_by_final_answer(["1", "2"], given=["1"])


def test_an_owner_can_insist():
    assert idea_of(["Einstein", "Albert Einstein"], force=True) == (0, 1)
    assert idea_of(["A: 1", RAMBLE, RAMBLE], force=True) == (1, 0, 0)
    assert idea_of([RAMBLE, RAMBLE], force=True) is None
    assert idea_of(["Hm. => red fox", "So => Red fox.", "=> fox"], marker="=>") == (0, 0, 1)


@pytest.mark.parametrize(
    ("text", "expected", "prompt", "grade"),
    [
        ("A: 18", 18, "", True),
        ("A: 18", 18.0, "", True),
        ("A: 0", 0, "", True),
        ("A: 0.0000001", 1e-7, "", True),
        ("A: 18", "She has 9 * 2 = 18.\n#### 18", "", True),
        ("A: 0.5", r"\boxed{\frac12}", "", True),
        ("A: 26", [18, "26"], "", True),
        ("A: 26", ["18", "19"], "", False),
        ("<think>It is 18.</think>She has 26 left.", 18, "", False),
        ("Yes, it is.", True, "", True),
        ("The answer is (B).", "Gallium", CHOICES, True),
        ("It has to be gallium.", "(B)", CHOICES, True),
        ("The answer is (A).", "b", CHOICES, False),
        ("The capital of Peru is Lima.", "lima", "What is the capital of Peru?", True),
        ("Cusco", "Lima", "", False),
        ("Lima, Peru", "Lima", "", None),
        ("The answer is (B).", 1, CHOICES, None),
        ("The answer is (B).", "Gallium", "", None),
        ("The answer is dieciocho.", 18, "", None),
        (RAMBLE, 18, "", None),
        ("<think>The answer is 18", 18, "", None),
        *(("A: 18", unfit, "", None) for unfit in (None, "", [], {"a": 18}, float("nan"))),
    ],
)
def test_grading(text, expected, prompt, grade):
    assert is_correct(text, expected, prompt) is grade


def test_grading_prefers_the_senders_final():
    assert is_correct("A: 26", 18, given="18") is True


@pytest.mark.parametrize(("different", "is_sure"), [(33, True), (34, False), (100, False)])
def test_very_many_different_finals_are_counted_as_an_estimate(different, is_sure):
    texts = [f"The answer is {101 * n}{unit}." for n in range(different) for unit in ("", ".0")]
    ideas = group_answers(texts)
    assert (ideas.compared_by, ideas.count, ideas.sure) == ("answer", different, is_sure)
