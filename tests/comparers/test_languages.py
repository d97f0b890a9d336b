import logging
import subprocess
import sys
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dashboard.comparers.code import parse
from diversity.comparers.code import grouping
from diversity.comparers.code.syntaxes import ALIASES, LEXED
from diversity.comparers.structure.grouping import group_by_structure
from tests.support.programs import read_batches
from tests.support.records import reference_file

group_by_code = partial(grouping.group_by_code, parser=parse)
pytestmark = pytest.mark.filterwarnings("error")
quick = settings(max_examples=200, derandomize=True, deadline=None, database=None)


def count(*texts, **options):
    ideas = group_by_code(texts, **options)
    return ideas and ideas.count


def fenced(language, code):
    return f"Here it is:\n```{language}\n{code}\n```\nThat should do."


SAME = [
    ("sql", "SELECT u.name FROM users u", "-- who, when\nselect users.NAME\nfrom Users;"),
    (
        "sql",
        "SELECT a.x FROM t a INNER JOIN u b ON a.i != b.i ORDER BY a.x ASC",
        "SELECT p.x FROM t AS p JOIN u AS q ON p.i<>q.i ORDER BY p.x; -- done",
    ),
    ("sql", "WITH a AS (SELECT 1 x) SELECT a.x FROM a", "with b as (select 1 x) select b.x from b"),
    ("mysql", "SELECT `a` FROM t LIMIT 1", "select `a` from t  limit 1"),
    (
        "js",
        "function f(a) { const b = a + 'x'; return b.map(c => c * 2); }",
        'function f(x) {\n  // it\'s (doubled\n  const y = x+"x";\n  return y.map(z => z*2);\n}',
    ),
    ("js", "let a = f();\n  return a;\n}", "let b = f();\n  return b;\n}"),
    ("kotlin", "fun f(a: Int): Int { return a }", "fun f(b: Int): Int {\n  return b\n}"),
    ("ts", "const f = (a: number) => a + 1;", "const f = (b: number) =>\n  b + 1;"),
    (
        "java",
        "public int f(int[] a) { int s = 0; for (int x : a) s += x; return s; }",
        "/** Sum. */\npublic int f(int[] v)\n{\n int t=0;\n for (int e: v) t+=e;\n return t;\n}",
    ),
    (
        "cpp",
        "#include <vector>\nint f(vector<int>& a) { int n = a.size(); return n; }",
        "#include <vector>\n\nint f(vector<int> &v) {\n  int k = v.size(); // n\n  return k;\n}",
    ),
    ("c", "int f(int a) { return a; }", "int f(int b)\n{\n  return b; /* same */\n}"),
    (
        "go",
        "func f(a int) int {\n b := a\n return b\n}",
        "func f(x int) int {\n\ty := x\n\treturn y\n}",
    ),
    (
        "rust",
        "fn f(a: i32) -> i32 { let mut b = a; b }",
        "fn f(x: i32) -> i32 {\n let mut y = x;\n y\n}",
    ),
    ("ruby", "def f(a)\n  a + 1\nend", "# Add.\ndef f(a)\n\n    a+1 # one\nend"),
    ("bash", "#!/bin/sh\nls -l | wc", "#!/bin/sh\n# count\nls  -l|wc"),
]
DIFFERENT = [
    ("sql", "SELECT a FROM t WHERE a < 1", "SELECT a FROM t WHERE a <= 1"),
    ("sql", "SELECT a FROM t WHERE a = 'X'", "SELECT a FROM t WHERE a = 'x'"),
    ("sql", "SELECT a FROM t WHERE a = ''", "SELECT a FROM t WHERE a = 0"),
    ("sql", "SELECT x.a FROM t x", "SELECT x.a FROM u x"),
    ("sql", "SELECT x.a FROM t x, u y", "SELECT y.a FROM t x, u y"),
    ("sql", "SELECT a FROM t LEFT JOIN u ON b", "SELECT a FROM t JOIN u ON b"),
    ("sql", "SELECT a FROM t ORDER BY a NULLS LAST", "SELECT a FROM t ORDER BY a NULLS FIRST"),
    ("sql", "DELETE FROM t", "DELETE FROM u"),
    (
        "sql",
        "WITH t AS (SELECT * FROM t) SELECT * FROM t",
        "WITH u AS (SELECT * FROM u) SELECT * FROM u",
    ),
    ("js", "function f(a, b) { return a - b; }", "function f(a, b) { return b - a; }"),
    ("js", "function f(a) { return {a}; }", "function f(b) { return {b}; }"),
    ("js", "function f(a) { return o.a + a; }", "function f(b) { return o.b + b; }"),
    ("js", "function f() { let {a} = o; return a; }", "function f() { let {b} = o; return b; }"),
    ("js", "const x = (a + 1);", "const x = (b + 1);"),
    ("js", "const a = f();", "const b = f();"),
    ("js", "const s = 'a b';", "const s = 'a  b';"),
    ("js", "const s = 'http://a';", "const s = 'http://b';"),
    ("java", "public class P { int age; }", "public class P { int height; }"),
    ("cpp", "int f(const Foo& a) { return 1; }", "int f(const Bar& a) { return 1; }"),
    ("c", "#include <a.h>\nint x;", "#include <b.h>\nint x;"),
    ("c", "int f(int a) { return a - -a; }", "int f(int a) { return a--a; }"),
    ("go", "func (s *T) f(a Foo) {\n}", "func (s *T) f(a Bar) {\n}"),
    ("rust", "fn f() { g(&mut a); }", "fn f() { g(&mut b); }"),
    ("bash", "#!/bin/sh\nls / tmp", "#!/bin/sh\nls /tmp"),
    ("bash", "#!/bin/sh\necho a\nls", "#!/bin/sh\necho a ls"),
]


@pytest.mark.parametrize(
    ("language", "one", "other", "ideas"),
    [(*case, 1) for case in SAME] + [(*case, 2) for case in DIFFERENT],
)
def test_programs_are_grouped_with_a_fence_or_without(language, one, other, ideas):
    assert count(fenced(language, one), fenced(language, other)) == ideas
    assert count(fenced("", one), fenced("", other)) == ideas
    assert count(fenced(language, one), other) == ideas
    assert count(one, other) == ideas


def test_layout_counts_where_it_has_meaning():
    assert count(fenced("yaml", "a:\n  b: 1\n  c: 2"), fenced("yaml", "a:\n  b: 1\nc: 2")) == 2
    assert count(fenced("css", "a .b { top: 0 }"), fenced("css", "a.b { top: 0 }")) == 2
    assert count(fenced("css", "a.b{top:0}"), fenced("css", "a.b {\n  top: 0\n}")) == 1


def test_one_batch_may_hold_several_languages():
    python = ["def f(a): return a", "def f(b): return b"]
    assert group_by_code([fenced("sql", "SELECT 1"), *python]).idea_of == (1, 0, 0)


def test_a_query_that_reads_as_english_needs_a_prompt_that_asks_for_one():
    texts = "Select one from each", "select one from each"
    assert count(*texts) is None
    assert count("select name from users", "Select name from users", prompt="Write SQL.") == 1


@pytest.mark.parametrize(
    "text",
    [
        *("Select option (A)", "With luck (and care), yes.", "Create table settings; then eat."),
        *("let x = 5 be the number of eggs", "for example;", "public opinion is split (mostly)"),
        *(fenced("text", "Roses are red;"), fenced("", "Roses are red"), fenced("klingon", "a;")),
        *(fenced("js", "{" * 10_000), fenced("c", "int f( {\n" * 25_000)),
        *(fenced("c", "a" * 10_000), fenced("sql", "SELECT " + "(" * 5_000)),
    ],
    ids=lambda text: text[:30],
)
def test_prose_and_hostile_code_are_declined(text):
    assert count(text, text) is None


def test_a_query_too_deep_to_parse_is_declined():
    # The parser is compiled, so too deep a recursion could end the process.
    for nested in ("NOT " * 4_000, "~" * 19_000, "CASE " * 3_900):
        assert count(*(fenced("sql", f"SELECT {nested}{end}") for end in "ab")) is None


def test_every_listed_language_has_a_lexer():
    assert set(ALIASES.values()) <= LEXED
    for language in LEXED:
        assert count(fenced(language, "a"), fenced(language, "b")) in (2, None)


def test_unknown_statements_are_not_logged(caplog):
    caplog.set_level(logging.DEBUG)
    assert count(fenced("sql", "VACUUM a b c"), fenced("sql", "SHOW all the things")) == 2
    assert not caplog.records


def test_the_parsers_are_not_loaded_for_prose_or_python():
    program = (
        "import sys; from dashboard.comparers import compare;"
        "from diversity.comparers.base import Answers;"
        "group = lambda texts: compare(Answers('', texts));"
        "group(['Paris', 'Lyon']); group(['return a + 1', 'return a+1']);"
        "print({'sqlglot', 'pygments'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


PIECES = st.sampled_from(
    [
        *"(){}[];,.'\"`\n=<>*a1",
        *("SELECT", "FROM", "WITH", "AS", "JOIN", "let", "int", "function", "return", "=>", "/*"),
    ]
)


@quick
@given(
    st.lists(PIECES, max_size=12).map(" ".join),
    st.sampled_from(["sql", "js", "c", "go", "bash", "yaml", ""]),
)
def test_any_text_is_grouped_or_declined(code, language):
    ideas = group_by_code([fenced(language, code), fenced(language, f"{code} b")], force=True)
    assert ideas is None or None not in ideas.idea_of


@pytest.mark.parametrize("name", ["gsm8k", "mmlu-pro", "debate", "reasoning", "novelty"])
def test_real_prose_maths_and_choices_are_declined(name):
    for prompt, responses in read_batches(reference_file(f"answers/{name}.jsonl")):
        texts = [response["response"].rpartition("</think>")[2] for response in responses]
        assert group_by_structure(texts) is None
        assert group_by_code(texts, prompt) is None
