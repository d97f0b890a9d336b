"""Hard answers in the style of competition maths. The pairs are model-written."""

import random

import pytest

from diversity.finals import group_by_final_answer, is_correct

EQUAL = r"""
\binom{2n}{n} :: \frac{(2n)!}{(n!)^2}
(n+1)!-1 :: (n+1)\cdot n!-1
\left\lceil \frac{n+1}{2} \right\rceil+1 :: 1+\lceil (1+n)/2\rceil
\lfloor 10\pi \rfloor :: 31
\lceil -7/2 \rceil :: -3
|2x-6| :: 2|3-x|
\frac{1+i}{1-i} :: i
(-\infty,2)\cup(2,\infty) :: \mathbb{R}\setminus\{2\}
x>0, x\ne1 :: (0,1)\cup(1,\infty)
S = [0,1)\cup[1,4] :: [0,4]
\{0\}\cup[2,\infty) :: a=0 \text{ or } a\ge2
\{x\in\mathbb{R} : x>0\} :: (0,\infty)
\text{all real numbers} :: \mathbb{R}
0<f(x)<1 :: (0,1)
c>a>b :: b<a<c
x+2y\le 6 :: 6-x-2y\ge0
2x+1>5 :: x>2
x+1=0 :: x=-1
x=2 \text{ or } 3x+4y-10=0 :: 3x+4y=10 \text{or} x-2=0
(\pm1,\mp2) :: (1,-2),(-1,2)
x=1, y=2 \text{ or } x=3, y=4 :: (3,4)or(1,2)
y=2, x=1; y=4, x=3 :: (1,2), (3,4)
\begin{pmatrix}0&-1\\1&0\end{pmatrix} :: \left[\begin{array}{rr}0&-1\\1&0\end{array}\right]
4\sqrt3\approx6.9 :: 4\sqrt{3}
AB:CD=3:5 :: 3:5
|PQ|=7 :: 7
\\frac{\\pi}{3} :: \pi/3
0,125 :: 1/8
"""
DIFFERENT = r"""
\frac{1\pm\sqrt5}{2} :: \frac{1+\sqrt5}{2}
\pm3 :: 3
n! :: (n-1)!
\lfloor n/2\rfloor+1 :: \lfloor n/2\rfloor
\lfloor\sqrt{2024}\rfloor :: 45
x\ne 0 :: (0,\infty)
(0,1)\cup(1,4) :: (0,4)
[-1,3] :: \{-1,3\}
a<b<c :: b<a<c
x+2y\le6 :: x+2y<6
a_n=2^n :: a_n=3^n
x=1, y=2 \text{ or } x=3, y=4 :: x=1, y=4 \text{ or } x=3, y=2
"""
UNDECIDED = r"""
|x-5| :: 5-x
f(1)+f(2) :: f(3)
\lfloor n/100\rfloor :: \lfloor n/101\rfloor
(-1)^n :: \cos(n\pi)
\frac{\pi}{2}+k\pi :: k\pi-\frac{\pi}{2}
(\pm1,\pm1) :: (1,1),(1,-1),(-1,1),(-1,-1)
9.8\pm0.1 :: 9.8
x_1=-1,x_2=4 :: x_1=4,x_2=-1
1\le n\le3 :: 1,2,3
\{1,3\} :: (1,3)
x^2>4 :: x<-2 \text{ or } x>2
x>1 \text{ and } y<3 :: (1,3)
"""


@pytest.mark.parametrize(
    ("pair", "grade"),
    [
        (pair, grade)
        for pairs, grade in ((EQUAL, True), (DIFFERENT, False), (UNDECIDED, None))
        for pair in pairs.strip().splitlines()
    ],
)
def test_formulas_are_equal_or_different_only_where_that_is_shown(pair, grade):
    a, b = pair.split(" :: ")
    assert is_correct("", a, given=b) is grade
    assert is_correct("", b, given=a) is grade


def test_unions_are_equal_when_they_hold_the_same_numbers():
    choose = random.Random(0)

    def union():
        texts, halves = [], set()
        for _ in range(choose.randint(2, 3)):
            low, high = sorted(choose.sample(range(4), 2))
            opener, closer = choose.choice("[("), choose.choice(")]")
            texts.append(f"{opener}{low}, {high}{closer}")
            halves |= {*range(2 * low + (opener == "("), 2 * high + (closer == "]"))}
        return r" \cup ".join(texts), halves

    for _ in range(300):
        (a, in_a), (b, in_b) = union(), union()
        grade = is_correct("", a, given=b)
        assert grade is True if in_a == in_b else grade is not True


@pytest.mark.parametrize(
    ("text", "expected", "prompt", "grade"),
    [
        ("The answer is 18.", "# 18", "", True),
        ("The answer is 17.", "#### 18", "", False),
        ('{"reasoning": "It is not 17.", "answer": "18"}', 18, "", True),
        ('{"reasoning": "It is not 18.", "answer": "17"}', 18, "", False),
        ('{"answer": "18"}', '{"answer": "18"}', "", None),
        ("3.1", "3.10", "Which Python version added match?", False),
        ("Version 3.10", "3.10", "Which version added match?", True),
        ("3.1", "3.10", "In this version of the game, what is the price?", True),
        ("Port 7920.", 7920, "Which port does it listen on?", True),
        ("the port 6540", 7920, "Which port does it listen on?", False),
        ("Hall 3", "Room 3", "Which room is free?", None),
        ("y = 3", "x = 3", "Find the equation of the asymptote.", None),
        (r"So \boxed{4} pens and \boxed{7} pads.", "4, 7", "", True),
        (r"\boxed{4}\boxed{7}", "4, 7", "", True),
        ("[asy]\nreal f(real x) {\nreturn x;\n}\n[/asy]\nSo $\\boxed{4}$.", 4, "", True),
        ("It comes to 2,75 km.", "2.75", "", True),
    ],
)
def test_an_answer_is_read_in_the_terms_of_its_question(text, expected, prompt, grade):
    assert is_correct(text, expected, prompt) is grade


def test_versions_that_are_one_number_are_two_ideas():
    ideas = group_by_final_answer(["3.10", "3.1", "3.10"], "What is the latest version?")
    assert ideas.idea_of == (0, 1, 0)
