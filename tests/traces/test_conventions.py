import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dashboard.traces.conventions.values import parsed_repr
from tests.support.records import HOSTILE
from tests.traces.fixtures import PROTOBUF
from tests.traces.spans import TASK, A, B, as_protobuf, call, pairs, said, span

THOUGHT = {"type": "reasoning", "content": "Let me think."}
GENAI = {
    "gen_ai.input.messages": [said("system", "Be brief."), said("user", TASK)],
    "gen_ai.output.messages": [said("assistant", THOUGHT, A), said("assistant", B[:9], B[9:])],
}
OPENINFERENCE = {
    "openinference.span.kind": "LLM",
    "llm.input_messages.0.message.role": "user",
    "llm.input_messages.0.message.content": TASK,
}
PART = "llm.output_messages.{}.message.contents.{}.message_content.{}".format
TWO_CHOICES = {
    "genai, structured": GENAI,
    "genai, as JSON": {key: json.dumps(value) for key, value in GENAI.items()},
    "openllmetry": {
        "llm.request.type": "chat",
        "gen_ai.prompt.0.role": "user",
        "gen_ai.prompt.0.content": json.dumps([{"type": "text", "text": TASK}]),
        "gen_ai.completion.10.content": B,
        "gen_ai.completion.2.content": A,
    },
    "openinference": OPENINFERENCE
    | {"llm.output_messages.0.message.content": A, "llm.output_messages.1.message.content": B},
    "openinference, in parts": OPENINFERENCE
    | {
        PART(0, 0, "type"): "reasoning",
        PART(0, 0, "text"): "Let me think.",
        PART(0, 1, "type"): "text",
        PART(0, 1, "text"): A,
        PART(1, 0, "text"): B,
    },
    "openinference, completions": {
        "openinference.span.kind": "LLM",
        "llm.prompts.0.prompt.text": TASK,
        "llm.choices.0.completion.text": A,
        "llm.choices.1.completion.text": B,
    },
}


@pytest.mark.parametrize("attributes", TWO_CHOICES.values(), ids=TWO_CHOICES)
@pytest.mark.parametrize("protobuf", [False, True], ids=["json", "protobuf"])
def test_each_convention_gives_the_task_and_the_answers(otlp, attributes, protobuf):
    if protobuf:
        assert otlp.post(as_protobuf([span(attributes)]), PROTOBUF).status_code == 200
    else:
        otlp.send(span(attributes))
    (batch,) = otlp.batches()
    assert (batch["prompt"], [p["response"] for p in batch["phase_responses"]]) == (TASK, [A, B])


SAMPLING = {"temperature": 0, "top_p": 0.9}
ASKED = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": TASK}]
ANSWERED = {"id": "r1", "choices": [{"message": {"role": "assistant", "content": A}}]}
WITH_SETTINGS = {
    "genai": {
        "gen_ai.system_instructions": json.dumps([{"type": "text", "content": "Be brief."}]),
        "gen_ai.input.messages": json.dumps([said("user", TASK)]),
        "gen_ai.output.messages": json.dumps([said("assistant", A)]),
        "gen_ai.request.temperature": 0.0,
        "gen_ai.request.top_p": 0.9,
        "gen_ai.response.id": "r1",
    },
    "openinference": {
        "openinference.span.kind": "LLM",
        "llm.invocation_parameters": json.dumps(SAMPLING | {"temperature": 1}),
        "input.value": json.dumps({"messages": ASKED, "kwargs": {"temperature": 0}}),
        "output.value": json.dumps(ANSWERED),
    },
    "vercel": {
        "ai.prompt.messages": json.dumps(ASKED),
        "ai.response.text": A,
        "ai.response.id": "r1",
        "ai.settings.temperature": 0,
        "ai.settings.topP": 0.9,
    },
    "raw_gen_ai_request": {
        "llm.anthropic.messages": repr(ASKED[1:]),
        "llm.anthropic.system": repr([{"type": "text", "text": "Be brief."}]),
        "llm.anthropic.temperature": 0,
        "llm.anthropic.top_p": 0.9,
        "llm.anthropic.id": "r1",
        "llm.anthropic.role": "assistant",
        "llm.anthropic.content": repr([{"type": "text", "text": A}]),
    },
}


@pytest.mark.parametrize("name", WITH_SETTINGS)
def test_every_convention_gives_the_settings_and_a_late_span_loses_none(otlp, name):
    otlp.batches(*(span(WITH_SETTINGS[name], name=name) for _ in range(2)))
    (batch,) = otlp.batches(span(WITH_SETTINGS[name] | {"litellm.cache_hit": True}, name=name))
    names = ("temperature", "top_p", "system_prompt", "response_id", "cached")
    assert [tuple(map(phase.get, names)) for phase in batch["phase_responses"]] == [
        (0, 0.9, "Be brief.", "r1", cached) for cached in (None, None, True)
    ]


def test_messages_may_be_on_the_details_event(otlp):
    event = {"name": "gen_ai.client.inference.operation.details", "attributes": pairs(GENAI)}
    calls = [span() | {"events": [event]} for _ in range(2)]
    otlp.post(as_protobuf(calls[:1]), PROTOBUF)
    assert otlp.answers(calls[1]) == [[A, B], [A, B]]


@pytest.mark.parametrize(
    "items",
    [
        {PART(0, 0, "type"): "reasoning", PART(0, 0, "text"): "Hm.", PART(1, 0, "text"): A},
        {PART(0, 0, "text"): A, PART(1, 0, "text"): B, "output.value": '{"object":"response"}'},
    ],
)
def test_the_items_of_one_response_are_not_choices(otlp, items):
    assert otlp.answers(span(OPENINFERENCE | items)) == []


def test_a_choice_that_only_reasoned_has_no_answer(otlp):
    assert otlp.answers(call(A, THOUGHT, B)) == [[A, None, B]]


@pytest.mark.parametrize("marker", ["__REDACTED__", "FILTERED"])
def test_hidden_answers_are_unmeasured_not_collapsed(otlp, marker):
    assert [batch["verdict"] for batch in otlp.batches(call(marker, marker))] == ["unmeasured"]


def test_hidden_prompts_are_not_one_task(otlp):
    assert otlp.answers(call(A, task="__REDACTED__"), call(B, task="__REDACTED__")) == []


def test_a_loop_with_hidden_answers_is_no_batch(otlp):
    hidden = [said("assistant", "__REDACTED__"), said("tool", "Nothing.")]
    assert otlp.answers(*(call("__REDACTED__", after=hidden * n, at=n) for n in range(3))) == []


@pytest.mark.parametrize("kind", ["invoke_agent", "embeddings", "execute_tool"])
def test_other_operations_are_no_llm_calls(otlp, kind):
    assert otlp.answers(span(GENAI | {"gen_ai.operation.name": kind})) == []


@pytest.mark.parametrize(
    "attributes",
    [
        {"openinference.span.kind": "AGENT"},
        {"openinference.span.kind": "CHAIN", "agent.name": "critic"},
        {"traceloop.span.kind": "agent", "traceloop.entity.name": "critic"},
    ],
)
def test_each_convention_names_its_agents(otlp, attributes):
    parent = span(attributes, name="critic" if len(attributes) == 1 else "other")
    assert otlp.batches(parent, call(A, B, parent=parent))[0]["students"] == ["critic"] * 2


def test_text_is_exact_but_for_what_cannot_be_stored(otlp):
    (batch,) = otlp.batches(call(f" {HOSTILE}\r\n", "a\0b\ud83e", student="x\0", task="\ud83e"))
    assert [p["response"] for p in batch["phase_responses"]] == [
        f" {HOSTILE}\r\n",
        "a\ufffdb\ufffd",
    ]
    assert (batch["students"], batch["prompt"]) == (["x\ufffd"] * 2, "\ufffd")


def test_a_late_span_leaves_the_details_of_the_others(otlp):
    usage = {"gen_ai.usage.output_tokens": 9, "gen_ai.response.finish_reasons": ["length"]}
    first = span(GENAI | usage | {"gen_ai.output.messages": [said("assistant", THOUGHT, A)]})
    otlp.batches(first, span(GENAI | {"gen_ai.output.messages": [said("assistant", B)]}))
    otlp.wait(4000)
    (batch,) = otlp.batches(call(B, at=1))
    phase, *others = batch["phase_responses"]
    assert (phase["reasoning"], phase["finish_reason"]) == ("Let me think.", "length")
    assert (phase["output_tokens"], len(others)) == (9, 2)


def test_text_that_the_sender_hid_is_not_taken_from_the_whole_answer(otlp):
    whole = {"choices": [{"message": {"role": "assistant", "content": text}} for text in (A, B)]}
    hidden = {f"llm.output_messages.{n}.message.content": "__REDACTED__" for n in range(2)}
    attributes = OPENINFERENCE | hidden | {"output.value": json.dumps(whole)}
    assert otlp.answers(span(attributes)) == [["__REDACTED__"] * 2]


@pytest.mark.parametrize(
    ("sent", "returned", "answers"),
    [
        (TASK, A, [[A, A]]),
        (json.dumps({"messages": [{"role": "user", "content": TASK}]}), json.dumps([A]), [[A, A]]),
        (TASK, '{"label": "spam"}', [['{"label": "spam"}'] * 2]),
        (TASK, '["red", "blue"]', [['["red", "blue"]'] * 2]),
        (TASK, '{"id": "x1", "result": {"said": "Hi"}}', []),
        ('{"messages": [{"role": "system", "content": "Cut off he', A, []),
        ("__REDACTED__", A, []),
    ],
)
def test_payloads_are_read_only_where_their_meaning_is_plain(otlp, sent, returned, answers):
    attributes = {"openinference.span.kind": "LLM", "input.value": sent, "output.value": returned}
    assert otlp.answers(span(attributes), span(attributes)) == answers


@given(st.dictionaries(st.text(), st.lists(st.text() | st.integers() | st.booleans() | st.none())))
def test_what_python_printed_is_read_back(value):
    assert parsed_repr(repr(value)) == value
