"""The spellings are model-written. Within a row all are equal, and no two rows are."""

from itertools import combinations

import pytest

from diversity.finals import same_answer

EQUAL = [
    [r"\frac{1}{2}", "0.5", "1/2", "½", r"\dfrac12", ".50", "one half", "2/4", "二分之一", "5e-1"],
    [r"-\frac{1}{2}", r"\frac{-1}{2}", "−0.5", "-1/2", r"\frac{1}{-2}", "-½"],
    ["3/7", r"\frac37", r"$\tfrac{3}{7}$", "three sevenths"],
    ["7/3", r"2\frac{1}{3}", "2 1/3", "2⅓", r"2.\overline{3}"],
    [
        "18",
        "18.0",
        "18.00",
        "１８",
        "١٨",
        "१८",
        "๑๘",
        "eighteen",
        "十八",
        "x = 18",
        "**18**",
        "+18",
    ],
    ["-18", "−18", "minus eighteen", "negative 18", "负十八", r"\boxed{-18}", "#### -18"],
    ["73", "073", "seventy-three", "73 apples", r"73 \text{ apples}", "73個", "73rd"],
    ["1,234,567", "1234567", "1 234 567", "12,34,567", r"1{,}234{,}567", r"1,\!234,\!567"],
    ["2500000", "2.5 million", r"2.5 \times 10^{6}", "2.5×10⁶", "2.5e6", "250万", "25 lakh"],
    ["105", "one hundred and five", "a hundred five", "一百零五"],
    ["1024", "2^{10}", "2**10", "2¹⁰"],
    ["$26", r"\$26.00", "26 dollars", "26 USD", "2600 cents", r"$\$26$"],
    ["€26", "26 €", "26 euros"],
    ["150 km", "150 kilometers", r"150\,\text{km}", "150,000 m", "150公里", "150km"],
    ["150 m", "150 metres", "150m"],
    ["150 km/h", "150 kilometers per hour", r"150 \text{ km/h}"],
    ["12 cm²", r"12 \text{ cm}^2", "12 square centimeters"],
    ["12 cm"],
    ["2.75 hours", "2 hours 45 minutes", "165 min", "2 hours and 45 minutes"],
    ["37%", r"37\%", "37 percent", "37 %", "٣٧٪"],
    ["60°", r"60^\circ", r"60^{\circ}", "60 degrees"],
    ["21 °C", "21 degrees Celsius", r"21^\circ\text{C}"],
    ["21 °F"],
    ["3 PM", "3:00 p.m.", "15:00"],
    ["3 AM"],
    ["4 miles north"],
    ["4 miles south"],
    ["x+3", "3 + x", "y = x+3", "f(x) = 3+x"],
    ["x-3", "-3+x"],
    ["x/3", r"\frac{x}{3}", r"\frac13 x"],
    ["x^3", "x³", "x^{3}", "x*x*x"],
    ["3/x"],
    ["6t-5", "-5 + 6t"],
    ["(x+1)^2", "x^2+2x+1", r"\left(x+1\right)^{2}"],
    [r"2\sqrt{2}", r"\sqrt8", "2√2", "2*sqrt(2)", r"2^{3/2}"],
    [r"\frac{\sqrt{2}}{2}", r"\frac{1}{\sqrt2}", "√2/2"],
    [r"\sqrt[3]{2}", "2^(1/3)"],
    [r"\frac{3\pi}{4}", "3π/4", r"\frac{3}{4}\pi", "3*pi/4", "0.75π"],
    ["6-5i", "-5i + 6"],
    ["6+5i"],
    [r"\sin 2x", "sin(2x)", r"\sin(2 x)"],
    [r"\ln 2", "ln(2)", r"\frac13 \ln 8", r"-\ln\frac12"],
    [r"\frac{x+1}{x^2-1}", r"\frac{1}{x-1}"],
    [r"\sqrt{3+2\sqrt2}", r"1+\sqrt(2)"],
    [r"\cos 30^\circ", r"\frac{\sqrt3}{2}", r"\sin\frac{\pi}{3}"],
    [r"\binom{n+1}{2}", r"\frac{n(n+1)}{2}"],
    [r"\log_2 8", "3", r"\sqrt[3]{27}", r"3\sin^2 x + 3\cos^2 x"],
    [r"\frac{mv^2}{2}", r"\frac12 m v^2"],
    ["y=3x", "3x-y=0", "x = y/3"],
    ["100 °C", "373.15 K", "212 °F"],
    ["7 kcal", "29288 J"],
    ["7 kJ/mol", "7000 J mol^{-1}"],
    ["9.8 m/s^2", r"9.8\,\text{m s}^{-2}"],
    [r"e^{2x}", "exp(2x)"],
    ["2x+3y=6", "3y + 2x - 6 = 0", "4x+6y=12"],
    ["2x-3y=6"],
    [r"3\pm2\sqrt2", r"3+2\sqrt{2}, 3-2\sqrt{2}", "x = 3 - 2√2 or x = 3 + 2√2"],
    ["{1, 11, 37}", r"\{37,1,11\}", "1, 11, and 37", r"n \in \{1, 11, 37\}"],
    ["(1, 2]", r"1 < x \le 2", r"x \in (1,2]", r"\left(1, 2\right]", "2 >= x > 1"],
    ["[1, 2]", "1 ≤ x ≤ 2"],
    ["(2, 1)", "x = 2, y = 1", "(x, y) = (2, 1)", r"\begin{pmatrix} 2 \\ 1 \end{pmatrix}"],
    ["(1, 2)"],
    ["(1,100)", "(1, 100)"],
    ["x > 3", r"\{x \mid x > 3\}", r"(3, \infty)", "3 < x", "(3, +∞)"],
    ["x ≥ 3"],
    [r"(-\infty, 0) \cup (1, \infty)", "x < 0 or x > 1"],
    [r"\begin{pmatrix}1&0\\0&-1\end{pmatrix}", r"\begin{bmatrix} 1 & 0 \\ 0 & -1 \end{bmatrix}"],
    [r"\emptyset", "no solution", r"\text{No real solutions}", "∅"],
    ["(1+2)*3", "(1 + 2) × 3"],
    ["9"],
    ["9^9^9^9", "9^9^9^9 "],
    ["2^{2024}", "2^(2024)"],
    ["2^{2023}"],
    ["5!"],
    ["5"],
    ["B", "(B)", "b", "Option B", r"\text{(B)}", "B)", "**B.**", "Ｂ"],
    ["A, C", "C and A", "(A), (C)"],
    ["Yes", "yes.", "TRUE", "Sí", "是", "はい", "Да"],
    ["No", "False", "Nein", "いいえ"],
    ["Paris", "paris.", "**Paris**", r"\text{Paris}", "It is Paris", '"PARIS"'],
    ["not spam", "Not-Spam", "not_spam"],
    ["spam"],
    ["C++"],
    ["C#"],
    ["H2O", "H₂O"],
    ["HO2"],
    ["ขาว"],
    ["ข่าว"],
    ["ข้าว"],
    ["25 December"],
    ["25 March"],
]


@pytest.mark.parametrize("row", EQUAL, ids=lambda row: row[0])
def test_one_value_is_equal_however_it_is_written(row):
    assert [pair for pair in combinations(row, 2) if not same_answer(*pair)] == []


def test_different_values_are_never_equal():
    pairs = [(a[-1], b[0]) for a, b in combinations(EQUAL, 2)]
    assert [pair for pair in pairs if same_answer(*pair)] == []


@pytest.mark.parametrize(
    ("full", "bare"),
    [
        ("50%", "50"),
        ("50%", "1/2"),
        ("$18", "18"),
        ("5 km", "5"),
        ("$18 per day", "18 dollars"),
        (r"4\pi \text{ cm}^2", "4π"),
        ("3,5", "3.5"),
    ],
)
def test_what_the_question_implies_may_be_left_out(full, bare):
    assert same_answer(full, bare)
    assert same_answer(bare, full)


@pytest.mark.parametrize(
    ("a", "b", "is_equal"),
    [
        ("1/3", "0.333", True),
        ("1/3", "33.3%", True),
        (r"\pi", "3.14", True),
        (r"\sqrt{2}", "1.414", True),
        ("35.5555555556", "35.56", True),
        ("1/3", "0.33", False),
        ("2/3", "0.666", False),
        ("3.14", "3.142", True),
        ("3.14", "3.149", False),
        ("100", "100.4", False),
        ("12345678901234567890", "12345678901234567891", False),
        ("1.125", "1125", False),
    ],
)
def test_three_digits_of_a_rounded_decimal_are_enough(a, b, is_equal):
    assert same_answer(a, b) is is_equal


@pytest.mark.parametrize(
    "prompt",
    [
        "Capital?\nA. Lyon\nB. Paris\nC. 0.5",
        "Capital?\nOptions:\n(A) Lyon\n(B) Paris\n(C) 0.5\nThink first.",
        "Capital? (a) Lyon (b) Paris (c) 0.5",
        "Capital? A) Lyon, B) Paris, C) 0.5",
        "Capital?\nA、Lyon\nB、Paris\nC、0.5",
        "Q: Largest?\nA. Paris\nB. Rome\nAnswer: A\n\nQ: Capital?\nA. Lyon\nB. Paris\nC. 0.5\nA:",
    ],
)
def test_an_option_equals_its_text(prompt):
    assert same_answer("B", "paris", prompt)
    assert same_answer("(C)", "1/2", prompt)
    assert not same_answer("A", "Paris", prompt)


def test_the_order_of_a_list_counts_when_the_prompt_asks_for_one():
    assert same_answer("1, 3, 2", "1, 2, 3", "Find all roots.")
    assert not same_answer("1, 3, 2", "1, 2, 3", "Sort these numbers.")


def test_an_equation_is_its_right_side_only_where_its_left_side_was_asked_for():
    assert same_answer("a+b=16", "16", "Find $a + b$.")
    assert not same_answer("a+b=16", "16", "Find the equation of the line.")
