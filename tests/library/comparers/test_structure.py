import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diversity.comparers.structure.grading import are_right_calls
from diversity.comparers.structure.grouping import group_by_structure
from tests.support.programs import json_figures, read_batches
from tests.support.records import reference_file

pytestmark = pytest.mark.filterwarnings("error")
quick = settings(max_examples=200, derandomize=True, deadline=None, database=None)

WHY = "The claim is well inside the limits of the policy."
OTHER_WHY = "Nothing in the file suggests that we should refuse it."


def group(*values, **options):
    texts = [value if isinstance(value, str) else json.dumps(value) for value in values]
    return group_by_structure(texts, **options)


def call(name, **arguments):
    return {"name": name, "arguments": arguments}


def test_one_field_of_five_makes_three_ideas():
    claim = {"id": 7, "amount": 120, "currency": "EUR", "urgent": False}
    ideas = group(*({**claim, "decision": word} for word in ("approve", "reject", "escalate")))
    assert (ideas.compared_by, ideas.count) == ("structure", 3)
    assert ideas.finals == ("approve", "reject", "escalate")


def test_reasons_key_order_and_fences_do_not_count_and_the_value_is_shown():
    fenced = "```json\n" + json.dumps({"reasoning": OTHER_WHY, "decision": "approve"}) + "\n```"
    ideas = group({"decision": "approve", "reasoning": WHY}, {"decision": "reject"}, fenced)
    assert (ideas.idea_of, ideas.finals) == ((0, 1, 0), ("approve", "reject", "approve"))


@pytest.mark.parametrize(
    "text",
    [
        'Here it is: {"a": [1, true], "b": "x"}. Anything else?',
        '\ufeff{"b":"x",\r\n"a":[1.0,true]}',
        '```json {"a": [1e0, true], "b": "\\u0078"}```',
        '```\n{"a": [1, true], "b": "x"}',
        '~~~json\n{"a": [1, true], "b": "x"}\n~~~',
        "{'a': [1, True], 'b': 'x'}",
        '{"a": [1, true,], // the list\n "b": "x",}',
        '{"a": [1, true], "b": "x", "reasoning": "Since \\(x\\) is\nsmall."}',
        '{"a": [1, true], "b": "x", "reasoning": "See ```py\\nf()\\n```"}',
        f'{WHY * 20}\n<answer>{{"a": [1, true], "b": "x"}}</answer>',
    ],
)
def test_json_is_read_however_it_is_written(text):
    assert group({"a": [1, True], "b": "x"}, text).count == 1


@pytest.mark.parametrize(
    "name",
    [
        *("rationale", "Chain-of-Thought", "reasonForDecision", "decision_reason", "steps"),
        *("explicacion", "explicación_breve", "Begründung", "理由", "обоснование", "my_musings"),
    ],
)
def test_reasoning_has_many_names(name):
    assert group({"answer": 3, name: WHY}, {"answer": 3, name: "Obvious"}).count == 1


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"answer": 1000}, {"final_answer": "$1,000.00"}),
        ({"answer": "(B)"}, {"answer": "b."}),
        ({"answer": True}, {"answer": "Yes"}),
        ({"answer": 0.5}, {"answer": "\\frac{1}{2}"}),
        ({"answer": "2/4"}, {"answer": 0.5}),
        ({"answer": WHY, "reasoning": "One"}, {"answer": WHY, "reasoning": "Two"}),
        ({"answer": 18, "steps": ["9*2"], "note": None}, {"answer": 18, "steps": ["2*9"]}),
        (["red", "green"], 'The colours:\n["red", "green"]'),
        ([call("ls")], 'I could run\n```sh\nls\n```\n[{"name": "ls", "arguments": {}}]'),
        ({"city": "Paris", "confidence": 0.9}, {"city": "paris", "confidence": "high"}),
        ({"spam": True, "notes": WHY}, {"spam": True, "notes": OTHER_WHY}),
        ({"steps": [{"text": WHY, "result": 2}], "answer": 3}, {"steps": [], "answer": 3}),
        ([{"label": "a", "why": WHY}], [{"label": "a", "why": OTHER_WHY}]),
    ],
)
def test_one_idea(one, other):
    assert group(one, other).count == 1


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"a": True}, {"a": 1}),
        ({"answer": "3/7"}, {"answer": "7/3"}),
        ({"label": "2024-01-02"}, {"label": "2024-02-01"}),
        ({"answer": "10-5"}, {"answer": "20-15"}),
        (call("file", priority=1, notes="Call Ada now"), call("file", priority=1, notes="No.")),
        tuple(call("save", text=f"if a {sign} b:\n  f()  # {WHY}") for sign in "<>"),
        ({"a": None}, {"a": "null"}),
        ({"a": []}, {"a": {}}),
        ([1, 2], [2, 1]),
        ({"approve": True}, {"reject": True}),
        ({"answer": -5}, {"answer": "5"}),
        ({"id": 2**70}, {"id": 2**70 + 1}),
        ({"postcode": "02134"}, {"postcode": 2134}),
        ({"version": "1.10"}, {"version": "1.1"}),
        ({"decision": "no", "reason": "spam"}, {"decision": "no", "reason": "fraud"}),
        ({"confidence": 0.1, "reasoning": WHY}, {"confidence": 0.9, "reasoning": WHY}),
        ({"event": "rain", "probability": 0.1}, {"event": "rain", "probability": 0.9}),
        ({"reasoning": {"text": WHY, "answer": 1}}, {"reasoning": {"text": WHY, "answer": 2}}),
        ({"sql": "select a from b where c is null"}, {"sql": "select a from b where d is null"}),
        (call("open", file="Makefile"), call("open", file="makefile")),
        (call("open", file="a"), call("delete", file="a")),
        ([call("cd"), call("ls")], [call("ls"), call("ls")]),
        ("[tax(years=2, n=4)]", "[tax(years=5, n=4)]"),
        ({"answer": "'a  b'"}, {"answer": "'a b'"}),
        ({"answer": "usAr"}, {"answer": "usaR"}),
        ('<function=open>{"a": 1}</function>', '<function=delete>{"a": 1}</function>'),
        ('Action: open\nAction Input: {"a": 1}', 'Action: delete\nAction Input: {"a": 1}'),
        ('{"a": 1}\n{"a": 2}', '{"a": 1}\n{"a": 3}'),
    ],
)
def test_two_ideas(one, other):
    assert group(one, other).count == 2


def test_a_tool_call_is_the_same_in_every_form():
    city = {"city": "Oslo"}
    openai = {
        "id": "1",
        "type": "function",
        "function": {"name": "w", "arguments": json.dumps(city)},
    }
    anthropic = {"type": "tool_use", "id": "toolu_2", "name": "w", "input": city}
    ideas = group(
        [call("w", **city)],
        "Let me look that up.\n" + json.dumps([call("w", **city, thought=WHY)]),
        openai,
        {"role": "assistant", "content": None, "tool_calls": [openai]},
        {"type": "function_call", "call_id": "3", "name": "w", "arguments": json.dumps(city)},
        {"role": "assistant", "content": [{"type": "text", "text": WHY}, anthropic]},
        {"parts": [{"functionCall": {"name": "w", "args": city}, "thoughtSignature": "Zm9v"}]},
        f"<tool_call>\n{json.dumps(call('w', **city))}\n</tool_call>",
        {"name": "w", "parameters": city},
    )
    assert (ideas.count, set(ideas.finals)) == (1, {"w(city: Oslo)"})


@pytest.mark.parametrize(
    "shape",
    [
        lambda prose: {"story": prose},
        lambda prose: {"answer": prose},
        lambda prose: {"reasoning": prose},
        lambda prose: {"language": "en", "summary": prose},
        lambda prose: {"success": True, "solution": prose},
        lambda prose: {"title": "Pancakes", "steps": [prose]},
        lambda prose: {"question": prose, "answer": "B"},
    ],
)
def test_json_that_differs_only_in_prose_is_left_to_meaning_unless_forced(shape):
    assert group(shape(WHY), shape(OTHER_WHY)) is None
    assert group(shape(WHY), shape(OTHER_WHY), force=True).count == 2


@pytest.mark.parametrize(
    "text",
    [
        *("42", '"Paris"', "true", "It lies in [1, 2].", "As shown [1]", r"\frac{1}{2}", "{1, 2}"),
        'def f():\n    """\n    >>> f()\n    {"a": 1}\n    """\n    return g()',
        'settings = {"a": 1}',
        'def f():\n    return {"a": 1}',
        '```python\nprint(f())\n```\nIt prints:\n```json\n{"a": 1}\n```',
        '{"outer": {"a": 1}, "cut": "of',
        f'{WHY * 8}\n{{"a": 1}}\n{WHY * 8}',
        *("{" * 10_000, "[" * 10_000 + "]" * 10_000, '{"a":' * 500 + "1" + "}" * 500),
        *('{"a": ' + "9" * 100_000 + "}", '{"a": 1e99999999999999999999}', '{"' * 100_000),
    ],
    ids=lambda text: text[:30],
)
def test_what_is_not_a_json_answer_is_declined(text):
    assert group(text, text) is None


def test_half_must_be_json_and_the_rest_join_only_their_copies():
    yes = {"answer": "yes"}
    ideas = group(yes, "No idea.", yes, "No idea.", yes, "Perhaps.")
    assert (ideas.idea_of, ideas.finals[:2]) == ((0, 1, 0, 1, 0, 2), ("yes", None))
    assert group(yes, "No idea.", "Perhaps.") is None
    assert group(yes, "No idea.", "Perhaps.", force=True).count == 3
    assert group("No idea.", force=True) is None
    assert group() is None


def test_named_fields_alone_count():
    one = {"id": 1, "order": {"items": [{"sku": "a"}, {"sku": "b"}]}, "reasoning": WHY}
    other = {"id": 2, "order": {"items": [{"sku": "a"}, {"sku": "c"}]}, "reasoning": OTHER_WHY}
    assert group(one, other, fields=["order.items.0.sku"]).finals == ("a", "a")
    assert group(one, other, fields=["order.items.0.sku"]).count == 1
    assert group(one, other, fields=["order.items.sku"]).count == 2
    assert group(one, other, fields=["reasoning"]).count == 2
    assert group(one, other, fields=["absent"]) is None
    calls = call("w", city="Oslo", days=1), call("w", city="Oslo", days=2)
    counts = [group(*calls, fields=[path]).count for path in ("name", "city", "arguments.days")]
    assert counts == [1, 1, 2]


def test_a_shown_value_can_be_stored():
    assert group('{"a": "x\\ud800\\u0000y"}').finals == ("x? y",)


NAMES = st.sampled_from(
    ["a", "answer", "reasoning", "confidence", "name", "arguments", "function", "content", "type"]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | st.just(WHY),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=8,
)
PIECES = st.sampled_from([*"{}[]\"':,\\\n 1e-", '{"a":', "```", "json", "//", "True", "\ud800"])


@quick
@given(st.dictionaries(NAMES, VALUES, min_size=1, max_size=4))
def test_layout_and_key_order_never_count(value):
    other = f"Sure:\n```json\n{json.dumps(value, indent=2, sort_keys=True)}\n```"
    ideas = group(value, other)
    assert ideas is None or ideas.count == 1


@quick
@given(
    st.lists(st.lists(PIECES, max_size=20).map("".join) | VALUES, max_size=3),
    st.sampled_from([(), ("a.0",), ("name", "")]),
    st.booleans(),
)
def test_any_text_is_grouped_or_declined(texts, fields, force):
    ideas = group(*texts, fields=fields, force=force)
    assert ideas is None or (len(ideas.idea_of) == len(texts) and None not in ideas.idea_of)


@pytest.mark.parametrize("name", ["gsm8k", "mmlu-pro"])
def test_real_working_and_labels_in_json(name):
    batches = read_batches(reference_file(f"answers/{name}.jsonl"))
    (flagged, disagreeing), (caught, unanimous) = json_figures(batches, group_by_structure)
    assert flagged <= 0.01 * disagreeing
    assert caught >= 0.97 * unanimous > 0


def test_real_programs_are_declined():
    for prompt, responses in read_batches(reference_file("answers/humaneval.jsonl")):
        bodies = [response["response"] for response in responses]
        assert group(*bodies) is None
        assert group(*(f"{prompt}    {body}" for body in bodies)) is None


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ([call("cd"), call("ls")], [call("ls"), call("cd")]),
        ("```python\n[a.b(x=1.0, on=true)]\n```", [call("a.b", x=1, on=True)]),
        ("go(to='Oslo')\ngo(to='Rome')", '[go(to="Rome"), go(to="Oslo")]'),
        ("Here it is:\n[go(n=1)]\nThat should do.", [call("go", n=1)]),
        ({"answer": "'go'"}, {"answer": "go"}),
        (r'"{\"label\": \"billing\"}"', {"label": "billing"}),
    ],
)
def test_the_way_in_which_calls_and_values_are_written_does_not_count(one, other):
    assert group(one, other).count == 1


def test_calls_that_differ_only_in_prose_are_in_doubt():
    ideas = group([call("send", body=WHY)], [call("send", body=OTHER_WHY)])
    assert (ideas.count, ideas.is_in_doubt) == (2, True)


@pytest.mark.parametrize(
    ("text", "grade"),
    [
        ('{"name": "go", "arguments": {"n": 2, "to": "Oslo"}}', True),
        ("[go(to='Oslo', n=3)]", False),
        ("[stay(to='Oslo', n=2)]", False),
        ("[go(to='Oslo, Norway', n=2)]", None),
        ("[go(to='Oslo', n=2, fast=False)]", None),
        ("I would go to Oslo.", None),
    ],
)
def test_calls_are_wrong_only_where_that_is_shown(text, grade):
    assert are_right_calls(text, "[go(to='Oslo', n=2)]") is grade


@pytest.mark.parametrize(
    ("stops", "grade"),
    [(["Rome", "Oslo"], None), (["Oslo", "RM"], None), (["Oslo", "Lima"], False)],
)
def test_a_list_in_a_call_may_be_in_any_order(stops, grade):
    assert are_right_calls(f"[go(via={stops})]", "[go(via=['Oslo', 'Rome'])]") is grade
