import random
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diversity.finals import final_answer, group_by_final_answer, is_correct, same_answer
from diversity.reasoning import split_reasoning

PIECES = r"""
    \boxed{ \frac \sqrt \text{ \left( \begin{pmatrix} \end{pmatrix} \\ \[ \] \pm \pi \infty { } ( )
    [ ] | ^ _ $ $$ ** = < > ≤ , . : ; ! % + - * / & 0 1 2 9 0.5 1,000 1e99 ½ ² ٣ 十 分之 万 x e i
    A B sin log km million dollars per one half and or is So Answer: #### <answer> </answer> <think>
    </think> [THINK] <|channel|> <|message|> ``` İ 答案是 A. B. (C) yes pm overline √ ? Wait
    ' " <|im_end|> Q: binom cos ° K mol ^-1 【答案】 Thinking: ∞ 1e-99 increased by
    ∪ ∩ ∖ ≠ ∈ R ≈ ∓ ⌊ ⌋ y f(x) [asy] [/asy]
""".split()  # noqa: SIM905
soup = st.lists(st.sampled_from([*PIECES, " ", " ", " ", "\n"]), max_size=14).map("".join)
texts = st.one_of(soup, soup.map("The answer is {}".format), st.text(max_size=30))
prompts = st.one_of(soup, st.sampled_from(["", "How many?", "Which?\nA. 1\nB. x", "Is it?"]))
seeded = settings(derandomize=True, deadline=None, max_examples=200)


@seeded
@given(st.lists(texts, max_size=4), prompts, st.booleans())
def test_any_batch_is_grouped_or_declined(batch, prompt, force):
    ideas = group_by_final_answer([*batch, *batch], prompt, force=force)
    assert ideas is None or ideas.idea_of[: len(batch)] == ideas.idea_of[len(batch) :]


@seeded
@given(texts, texts, prompts)
def test_equality_is_symmetric_and_reflexive(a, b, prompt):
    assert same_answer(a, b, prompt) == same_answer(b, a, prompt)
    assert same_answer(a, a, prompt) == bool(a.strip())


@seeded
@given(texts, prompts)
def test_a_response_without_an_answer_has_no_final_and_no_grade(text, prompt):
    final, grade = final_answer(text, prompt), is_correct(text, 1, prompt)
    assert final != ""
    assert not split_reasoning(text).is_cut_off or (final, grade) == (None, None)


@seeded
@given(*[st.integers(-30, 30), st.integers(1, 30)] * 2)
def test_fractions_are_equal_as_in_arithmetic(a, b, c, d):
    assert same_answer(rf"\frac{{{a}}}{{{b}}}", f"{c}/{d}") == (Fraction(a, b) == Fraction(c, d))


@pytest.mark.parametrize("piece", ["{", "(", "9^", "9", "minus ", r"\frac", r"\boxed{", "1,", "√"])
@pytest.mark.parametrize("count", [70, 10_000])
def test_hostile_answers_are_only_equal_to_themselves(piece, count):
    hostile = piece * count + "9"
    assert same_answer(hostile, hostile)
    assert not same_answer(hostile, "1")
    assert is_correct(f"The answer is {hostile}", 1) is not True


def polynomial(factors):
    """Multiply (x + n) out in whole numbers, with the constant term first."""
    terms = [1]
    for n in factors:
        terms = [a * n + b for a, b in zip([*terms, 0], [0, *terms], strict=True)]
    return terms


def test_a_product_equals_its_expansion_and_nothing_near_it():
    choose = random.Random(0)
    for _ in range(100):
        factors = [choose.randint(-9, 9) for _ in range(choose.randint(2, 5))]
        product, terms = "".join(f"(x{n:+})" for n in factors), polynomial(factors)
        for grade in True, False:
            expansion = "".join(f"{term:+}x^{power}" for power, term in enumerate(terms))
            assert is_correct(rf"\boxed{{{product}}}", expansion) is grade
            terms[choose.randrange(len(terms))] += 1
