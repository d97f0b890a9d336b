import ast
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diversity.comparers.code.grouping import group_by_code
from tests.support.programs import program_figures, read_batches
from tests.support.records import reference_file

quick = settings(max_examples=300, derandomize=True, deadline=None, database=None)

PROMPT = 'from typing import List\n\ndef below(xs: List[int], top):\n    """Count them."""\n'
BODY = "n = 0\nfor x in xs:\n    if x < top:\n        n += 1\nreturn n"
INDENTED = "    " + BODY.replace("\n", "\n    ")
WHOLE = f"def below(xs: List[int], top):\n{INDENTED}"


def count(*texts, **options):
    ideas = group_by_code(texts, **options)
    return ideas and ideas.count


def test_one_operator_makes_another_idea():
    ideas = group_by_code([WHOLE.replace("<", "<="), WHOLE, WHOLE])
    assert (ideas.compared_by, ideas.idea_of) == ("code", (1, 0, 0))


@pytest.mark.parametrize(
    "text",
    [
        BODY,
        INDENTED,
        INDENTED.strip(),
        INDENTED.replace("    ", "\t").strip(),
        f"# It's a count: n <- n + 1\n{INDENTED}",
        f"# We return the count.\n{WHOLE}",
        f"{INDENTED}\n```",
        WHOLE.replace("\n", "\r\n"),
        f"from typing import List\n\n{WHOLE}",
        f"Here you go:\n\n{WHOLE}\n\nThis function counts them.",
        f"```py\n{WHOLE}\n```\n```py\n>>> below([], 1)\n0\n```\nThe answer is an int.",
        f"Sure!\n```Python\n{WHOLE}\n```\nIt prints:\n```\n3\n```\nRun:\n```sh\npython a.py\n```",
        "1. Write this:\n   ```\n   " + WHOLE.replace("\n", "\n   ") + "\n   ```",
        'def below(\n  values: List[int],\n  limit,\n):\n  """Is a < b?"""\n  seen=0  # none\n'
        "  for v in values:\n\n    if (v<limit): seen+=0x1\n  return(seen)",
    ],
)
def test_a_function_is_the_same_however_it_is_given(text):
    assert count(WHOLE, text, prompt=PROMPT) == 1


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("return [a for a in xs]", "return [b for b in xs]"),
        ("return sorted(xs, key=lambda a: -a)", "return sorted(xs, key=lambda xs: -xs)"),
        ("a = g()\nreturn f'{a}!'", 'b = g()\nreturn f"{b}!"'),
        ("return r'\\d' + '\\w'", "return '\\\\d' + r'\\w'"),
        ("return 1if a else 2", "return 1 if a else 2"),
        (
            "def f(a):\n def g():\n  nonlocal a\n  a = 1",
            "def f(b):\n def h():\n  nonlocal b\n  b = 1",
        ),
        ("try: f()\nexcept E as a: return a", "try: f()\nexcept E as b: return b"),
        ("return [a := 1 for _ in xs], a", "return [b := 1 for _ in xs], b"),
    ],
)
def test_one_idea(one, other):
    assert count(one, other) == 1


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("def f(a, b): return a - b", "def f(a, b): return b - a"),
        ("def f(a): return min(a)", "def f(a): return max(a)"),
        ("def f(a): return a.left", "def f(a): return a.right"),
        ("def f(a): return g(a=a)", "def f(b): return g(b=b)"),
        ("def f(a): return a", "def g(a): return a"),
        ("def f(*, a): return a", "def f(*, b): return b"),
        ("def f(a=a): return a", "def f(b=b): return b"),
        ("def f(a, b): return a\nf(a=1, b=2)", "def f(b, a): return b\nf(a=1, b=2)"),
        ("def f():\n global a\n a = 1", "def f():\n global b\n b = 1"),
        ("def f(a): return eval('a')", "def f(b): return eval('a')"),
        ("def f(): return [a for a in a]", "def f(): return [b for b in b]"),
        ("def f(): return [a for a in c], a", "def f(): return [b for b in c], b"),
        ("def f(a): pass\ndef g(): return a", "def f(b): pass\ndef g(): return b"),
        ("def f():\n class C: a = 1", "def f():\n class C: b = 1"),
        ("def f():\n import a\n return a", "def f():\n import b\n return b"),
        ("a = a + 1\nreturn a", "b = b + 1\nreturn b"),
        ("a += 1\nreturn a", "b += 1\nreturn b"),
        ("return 1", "return 1.0"),
        ("return 1", "return True"),
        ("return f('a b')", "return f('a  b')"),
        ("return f('\\n')", "return f(r'\\n')"),
        ("for a in b:\n f()\n g()", "for a in b:\n f()\ng()"),
    ],
)
def test_two_ideas(one, other):
    assert count(one, other) == 2


def test_a_body_that_assigns_to_a_parameter_is_not_one_that_assigns_to_a_local():
    assert count("if xs: top = 0\nreturn top", "if xs: t = 0\nreturn t", prompt=PROMPT) == 2


@pytest.mark.parametrize(
    "text",
    [
        *("Paris", "x+3", "42", "yes", "pass", "x = 5", "y = sqrt(2)", "f(x)", "[1, 2]", "(B)"),
        *("return home", "import taxes", "# Title", "x = 3\ny = 4", "```\n42\n```", "1 if odd"),
        f"Let us count.\n```python\n{WHOLE}\n```\n```output\n18\n```\nThe answer is 18.",
        f"```python\n{WHOLE}\n```\nSo she has $\\boxed{{18}}$ eggs.",
        f"```python\n{WHOLE}\n```\nTherefore, she makes 18 dollars.",
        f"{'A loop repeats its body. ' * 60}\n```python\nprint(1)\n```",
        '{"story": "He waited for hours in the rain."}',
    ],
    ids=lambda text: text[-30:],
)
def test_what_is_not_a_python_answer_is_declined(text):
    assert count(text, text) is None


def test_the_prompt_says_whether_the_code_is_the_answer():
    with_example = f"```python\n{WHOLE}\n```\nFor example, the count of [1, 2] is 2."
    assert count(with_example, WHOLE, prompt="Write a function that counts.") == 1
    assert count(with_example, with_example, prompt="A function f has f(1) = 3. Find f(2).") is None
    quoted = [f"```python\n{WHOLE}\n```\nIt is {word}." for word in ("right", "wrong")]
    assert count(*quoted, prompt=f"Is this right?\n{WHOLE}") is None
    advice = f"{'Use Flask, for it is small. ' * 10}\n```python\n{WHOLE}\n```"
    assert count(advice, advice, prompt="Choose a web framework.") is None


def test_half_must_be_code_and_the_rest_join_only_their_copies():
    broken = WHOLE.replace(":\n", "\n")
    assert group_by_code([WHOLE, WHOLE, WHOLE, broken, "No.", "No."]).idea_of == (0, 0, 0, 2, 1, 1)
    assert count(WHOLE, "No.", "Never.") is None
    assert count(WHOLE, "I cannot.", "I will not.", force=True) == 3
    assert count("x+3", "x + 3", force=True) == 1
    assert count() is None


@pytest.mark.parametrize(
    "code",
    [
        *("{" * 10_000, "(" * 150 + ")" * 150, "def f(:\n" * 25_000, "9" * 10_000, "-" * 40_000),
        *("1+" * 20_000 + "1", "a" + ".a" * 20_000, "lambda:" * 5_000 + "1", "'\0'", "'\ud800'"),
    ],
    ids=lambda code: ascii(code[:10]),
)
@pytest.mark.parametrize("force", [False, True])
def test_hostile_code_is_declined(code, force):
    assert count(f"```python\nreturn {code}\n```", f"return ({code})", force=force) is None


def test_threads_agree():
    texts = [WHOLE, WHOLE.replace("xs", "ys"), WHOLE.replace("0", "1")]
    with ThreadPoolExecutor(8) as pool:
        results = set(pool.map(group_by_code, [texts] * 200))
    assert [ideas.idea_of for ideas in results] == [(0, 0, 1)]


PIECES = st.sampled_from(
    [
        *"()[]{}'\"\\\n\r\t\f :,.#01789_abdefjxNu",
        *("if", "in", "or", "else", "def f(a):", "lambda ", "```", "b'", "f'", "0x", "\\777"),
    ]
)


@quick
@given(st.lists(PIECES, max_size=10).map("".join), st.sampled_from(["", "'", "b'", "f'"]))
def test_any_text_is_read_without_a_warning(code, quote):
    source = f"return {quote}{code}{quote[-1:]}"
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        ideas = group_by_code([source, f"{source} # again", code], force=True)
    assert not caught
    assert ideas is None or None not in ideas.idea_of


def test_real_programs_that_pass_and_fail_are_kept_apart():
    batches = read_batches(reference_file("answers/humaneval.jsonl"))
    declined, flagged, merged = program_figures(batches, group_by_code)
    assert declined[0] == 0
    assert flagged[0] <= 0.01 * flagged[1]
    assert merged[0] <= 0.005 * merged[1]


def test_real_programs_are_the_same_once_python_has_laid_them_out_again():
    counts = []
    for prompt, responses in read_batches(reference_file("answers/humaneval.jsonl")):
        body = next((r["response"] for r in responses if r["correct"]), None)
        if body:
            with warnings.catch_warnings(action="ignore"):
                statements = ast.parse(f"{prompt}\n    {body}").body
            start = len(ast.parse(prompt).body) - 1
            counts.append(count(body, ast.unparse(statements[start:]), prompt=prompt))
    assert set(counts) == {1}


def test_other_languages_are_counted_only_where_no_parser_is_needed():
    def script(*bodies):
        return [f"```js\nlet a = {body};\n```" for body in bodies]

    assert count(*script("b + 1", "b + 1", "b - 1")) == 2
    assert count(*script("b + 1", "b+1", "b - 1")) is None


@pytest.mark.parametrize(
    ("text", "prompt"),
    [
        ("```python\ndef top(v):\n    return v[0]\n```\nFixed:\n```python\n{}\n```", ""),
        ("```python\n{}\n```\nFor example:\n```python\nprint(top([1]))\n```", ""),
        ("{}\n```\nThe built-in does the work.", "Write top.\n```python\n"),
    ],
)
def test_drafts_examples_and_remarks_are_not_the_program(text, prompt):
    program = "def top(v):\n    return max(v)"
    assert group_by_code([text.format(program), program], prompt).count == 1
