"""Formatting makes an answer easier to read, and never changes what it says."""

import json
import re
from collections import Counter
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dashboard.pages.answer_display.passages import Passage
from dashboard.pages.answer_display.time_budget import TimeBudget
from tests.support.records import HOSTILE, reference_file

OUR_ATTRIBUTES = {"class", "dir", "tabindex", "value", "start", "style", "display"}
OUR_TAGS = {
    *("div", "p", "span", "pre", "code", "strong", "ul", "ol", "li", "blockquote", "hr"),
    *("table", "thead", "tbody", "tr", "th", "td"),
}


class Shown(HTMLParser):
    def __init__(self, text, seconds=60, **options):
        super().__init__()
        self.text, self.tags, self.attributes = "", [], set()
        self.html = Passage(text, "", TimeBudget(seconds), None, **options).start
        self.feed(self.html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}
        self.text += dict(attributes).get("value", "")

    def handle_data(self, data):
        self.text += data


def test_markdown_is_rendered():
    shown = Shown("## Plan\n\n* **Sort** it\n* then `walk`\n\n| a | b |\n|---|--:|\n| 1 | **2** |")
    assert {"ul", "strong", "code", "table"} <= set(shown.tags)
    assert shown.text.split() == ["Plan", "Sort", "it", "then", "walk", "a", "b", "1", "2"]


@pytest.mark.parametrize(
    "text",
    [
        HOSTILE,
        "<img src=x onerror=alert(1)>\n<script>alert(1)</script>\n<!-- gone? -->",
        "![a](https://example.com/a.png) [b](javascript:alert(1)) <https://example.com>\nx",
        "[1]: https://example.com\n[1] and &lt; &#65;",
        "2*3*4 = 24, (a+b)*c*(d), π*r*r and 2**3**2",
        "It costs $5 and sells for $8, or $ 9 with $ 1 tax.",
        "She pays $20/2=$<<20/2=10>>10, then $5+$6, then 5$+6$=11$.",
        "Between $5-$10, or $5 \\times 3 = $15; echo $HOME/$USER",
        "Call __init__ with a_b_c in C:\\new\\\\share, or match \\d+\\.\\{2\\}",
        'Match "*.py" and "*.txt", then rm *tmp* and src/**/*.c or docs/**',
        "Open C:\\temp\\_new\\#1\\$x or C:\\*\\a\\*, and echo \\$1 100\\%",
        "Use [a-z._-]+@[a-z._-]+ or .*foo.* on _private_ names",
        'SELECT COUNT(*), MAX(*); char *p, char* q; "**" or "**"; **.js and a**',
        "18.",
        "- 5",
        "> 5",
        "18\n==",
        "first\n      indented",
        "\ue0000\ue001 $x$",
        "$\\nosuchcommand{x}$ $\\phantom{not} x$ $\\def\\a{\\a\\a}\\a$ \\(\\href{//a.b}{c}\\)",
        ">" * 40 + " deep\nx",
    ],
)
def test_what_only_looks_like_markup_stays_as_it_is(text):
    shown = Shown(text)
    assert shown.text.strip() == text
    assert set(shown.tags) <= {"div", "p"}


def test_a_list_keeps_its_numbers_and_a_table_its_cells():
    assert Shown("3. x\n7. y").text.split() == ["3", "x", "7", "y"]
    assert "lost" in Shown("| a |\n|---|\n| 1 |\n| 2 | lost |").text


@pytest.mark.parametrize(
    "formula",
    [
        "$\\frac{a_1}{b_2}$",
        "$ \\frac{a_1}{b_2} $",
        "\\(\\frac{a_1}{b_2}\\)",
        "\\[\n\\frac{a_1}{b_2}\n\\]",
        "$$\\frac{a_1}{b_2}$$",
        "\\boxed{\\frac{a_1}{b_2}}",
        "\\begin{aligned}\n&\\frac{a_1}{b_2}\n\\end{aligned}",
    ],
)
def test_a_formula_is_drawn_beside_money_but_not_in_code(formula):
    shown = Shown(f"For $5, get {formula} now")
    assert "mfrac" in shown.tags
    assert "".join(shown.text.split()) == "For$5,geta1b2now"
    assert formula in Shown(f"```\n{formula}\n```").text


def test_a_formula_keeps_its_percentages_and_its_text_stays_text():
    assert Shown("\\(50% + 7\\)").text == "50%+7"
    shown = Shown("$\\text{<img/src=x>}$")
    assert (shown.text, "img" in shown.tags) == ("<img/src=x>", False)


@pytest.mark.parametrize(
    ("text", "options", "keyword"),
    [
        ("Use:\n```py\nreturn a < b\n```", {}, "return"),
        ("```sql\nSELECT 1\n```", {}, "SELECT"),
        ("if a:\n        return __b__ * 2", {"is_code": True}, "if"),
        ("def f(a):\n    # twice\n    return a", {}, "def"),
    ],
)
def test_code_is_highlighted(text, options, keyword):
    shown = Shown(text, **options)
    assert f'<span class="keyword">{keyword}</span>' in shown.html
    assert "```" in text or shown.text == text


def test_json_is_indented_with_its_numbers_and_order_kept():
    text = '{"z":1.10,"a":[12345678901234567890123,1e400,{}],"z":"x, {y}: \\"q\\""}'
    assert Shown(text).text == (
        '{\n  "z": 1.10,\n  "a": [\n    12345678901234567890123,\n    1e400,\n    {}\n  ],\n'
        '  "z": "x, {y}: \\"q\\""\n}'
    )
    assert Shown(text, is_typed=True).text == text


@pytest.mark.parametrize("text", ["**a** $x$\nb", "- a\n- b", "def f(): return 1"])
def test_once_the_time_is_spent_a_text_is_shown_as_typed(text):
    shown = Shown(text, seconds=0)
    assert (shown.text, "span" in shown.tags) == (text, False)


@pytest.mark.parametrize("unit", ["[", "{", "$", "\\[", "\\boxed{", "*a ", "`", "|-|\n", "- "])
def test_a_long_run_of_one_sign_is_shown(unit):
    assert Shown(unit * 10_000 + "\nend").text.strip().endswith("end")


def test_a_long_text_shows_both_its_ends():
    passage = Passage("First. " + "word " * 9_000 + "So **42**.", "", TimeBudget(60), 12_000)
    assert "First." in passage.start
    assert "<strong>42</strong>" in passage.end
    assert len(passage.start + passage.end) < 2_500


def test_a_text_of_many_short_lines_counts_as_long():
    passage = Passage("1\n" * 5_000 + "last", "", TimeBudget(60), 12_000)
    assert (passage.start + passage.end).count("\n") < 60
    assert "last" in passage.end


SIGNS = [*'*_`$#>|-\\<&"[]()\n {}^7', "```", "\n\n", "\\[", "\\]", "q", "<b x>", "\\text{", "|-|"]


@given(st.lists(st.sampled_from(SIGNS), max_size=40).map("".join))
def test_no_text_makes_markup_of_its_own_or_loses_a_letter(text):
    shown = Shown(text)
    assert all(tag in OUR_TAGS or tag.startswith("m") for tag in shown.tags)
    assert "math" in shown.tags or shown.attributes <= OUR_ATTRIBUTES
    assert shown.text.count("q") == text.count("q")


@pytest.mark.parametrize("name", ["gsm8k", "mmlu-pro", "debate", "novelty"])
def test_real_answers_keep_every_digit(name):
    lines = reference_file(f"answers/{name}.jsonl").read_text().splitlines()
    for line in lines[:: len(lines) // 10]:
        text = json.loads(line)["phase_responses"][0]["response"]
        assert not Counter(re.findall(r"\d", text)) - Counter(Shown(text).text), text
