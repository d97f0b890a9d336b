"""The responses are model-written. A grade of None means that nothing is shown."""

import pytest

from diversity.finals import is_correct

MILLIONS = "What was revenue? Answer in USD millions."
KNIGHTS = "Is Ann a knight or a knave? And Bo?"
CHOICES = "哪些是质数？\nA. 4\nB. 5\nC. 7\nD. 9"


@pytest.mark.parametrize(
    ("answer", "expected", "prompt", "grade"),
    [
        ("16.52%", "16.5%", "", True),
        ("0.4393", "44%", "", True),
        ("1/3", "~0.33", "", True),
        ("43.93", 44, "", True),
        ("1.4", 1, "", None),
        ("37/2", 18, "", False),
        ("16.7%", "16.5%", "", None),
        ("19.5%", "16.5%", "", False),
        ("1001", 1000, "", False),
        ("$4,210 million", 4210, MILLIONS, True),
        ("$4.21 billion", 4210, MILLIONS, True),
        ("$4,210 million", 4210, "", None),
        ("$3,100 million", 4210, MILLIONS, False),
        ("$4.2M", 4200000, "", True),
        ("$4.2bn", 4200, MILLIONS, True),
        ("50k", 50000, "", None),
        ("9.8 ± 0.1", "9.8", "", None),
        ("3i+4j", "(3, 4)", "", None),
        ("45 mph", "20.1 m/s", "", True),
        ("1 hour 20 minutes", "1.33 hours", "", True),
        ("Na", "sodium", "", None),
        ("0.165", "16.5", "", None),
        ("500", 5, "", False),
        ("1500 m", "1.5", "", None),
        ("2 hours", 120, "", None),
        ("5 kcal", "5 kJ", "", False),
        ("5 kg", "5 km", "", False),
        ("5 furlongs", "5 km", "", None),
        ("5 N m", "5 J", "", None),
        ("5 K", "5 °C", "", None),
        ("4.7 kΩ", "4700 ohms", "", True),
        ("2.7% decrease", "-2.7%", "", True),
        ("2.7% increase", "-2.7%", "", None),
        ("-3", 3, "", False),
        ("82 years", "81-83 years", "", True),
        ("90 years", "81-83 years", "", False),
        ("1992", "1990-1995", "", None),
        ("x^2+1", "(x+1)^2", "", False),
        ("kq/r^2", "q/(4πεr^2)", "", None),
        (r"\log x", r"\ln x", "", None),
        (r"\lfloor x \rfloor", "x", "", None),
        ("xy=1", "y=1/x", "", None),
        ("(0.33, 1)", "(1/3, 1)", "", None),
        ("(1, 2)", "(2, 1)", "", False),
        ("1", "2x+z=1", "Find the equation of the plane.", False),
        ("yes, no, yes", "yes, no, yes", "", True),
        ("yes, yes, no", "yes, no, yes", "", False),
        ("B和C", "B", CHOICES, False),
        ("B、C", "BC", CHOICES, True),
        ("Bill Clinton", "William Clinton", "", None),
        ("Samuel Clemens", "Mark Twain", "", None),
        (
            "Ann is a knave, and Bo is a knight",
            "Ann is a knight, and Bo is a knave",
            KNIGHTS,
            False,
        ),
        ("July 4, 1960", 1960, "", True),
        ("July 4, 1959", 1960, "", False),
        ("1960", "July 4, 1960", "", None),
        ("根号3", r"\sqrt3", "", True),
        ("go", "'go'", "", True),
        ("'Go'", "'go'", "", False),
        ("Go", "'go'", "", None),
        ('["a", 1]', "['a', 1]", "", True),
    ],
)
def test_an_answer_is_right_or_wrong_only_where_that_is_shown(answer, expected, prompt, grade):
    assert is_correct(f"<answer>{answer}</answer>", expected, prompt) is grade


@pytest.mark.parametrize(
    ("text", "expected", "prompt", "grade"),
    [
        ("There are 7 seasons and 163 episodes.", 163, "How many episodes are there?", True),
        ("There are two bars below 0.", 0, "How many bars are below 0?", False),
        ("Debt was 1,577. Therefore, the ratio is 2.", 1577, "What was the debt?", None),
        ("The function is not even.", "no", "Is the function even?", True),
        ("Bo is taller than Ann.", "yes", "Is Ann taller than Bo?", None),
        ("The reaper carries a scythe.", "scythe", "what does the reaper carry", True),
        ("The reaper carries no scythe.", "scythe", "what does the reaper carry", None),
        ("The reaper has a scythe or a sword.", "scythe", "what does the reaper carry", None),
        ("Answer: $3a_{n-1}$", "3a", "", None),
        ("逐个检查。\n【答案】C <eoa>", "C", CHOICES, True),
        ("The answer in the required format is:\n\n***baker***", "baker", "", True),
    ],
)
def test_the_answer_is_found_in_its_sentence(text, expected, prompt, grade):
    assert is_correct(text, expected, prompt) is grade
