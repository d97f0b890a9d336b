"""Responses and prompts in providers' forms, over HTTP and through the reporter."""

import base64
import json

import pytest
from google.genai import types as gemini
from hypothesis import given
from hypothesis import strategies as st

from dashboard.batches.identity import digest_of, uid_of_source
from dashboard.common.errors import BadValue
from dashboard.ingest import shapes
from diversity.records import json_line, snapshot
from tests.support.api_objects import (
    TOOL_CALL,
    chat,
    claude,
    google,
    interaction,
    on_the_wire,
    responses_api,
    text_completion,
)
from tests.support.records import DIFFERENT, diverse

PROVIDERS = {chat: "stop", responses_api: "completed", claude: "end_turn", google: "STOP"}
PROVIDERS[interaction] = "completed"


def as_sent(record):
    return json.loads(json.dumps(record, default=on_the_wire))


def as_reported(record):
    return json.loads(json_line(snapshot(record)))


@pytest.fixture(params=[as_sent, as_reported])
def read(request):
    return lambda record: shapes.read(request.param(record))


def phases_of(record):
    return [phase.fields for phase in record.phases]


def texts(record):
    return [phase["response"] for phase in phases_of(record)]


@pytest.mark.parametrize("make", PROVIDERS)
def test_a_whole_completion_gives_its_text_and_what_the_call_took(read, make):
    reply = make("Paris")
    identifier = {"response_id": reply.id} if hasattr(reply, "id") else {}
    assert phases_of(read({"phase_responses": {"a": reply}})) == [
        {"student": "a", "response": "Paris", "model": "m", "reasoning": "Hm."}
        | {"finish_reason": PROVIDERS[make], "input_tokens": 10, "output_tokens": 7}
        | identifier
    ]


def settings(read_of):
    return read_of.temperature, read_of.top_p, read_of.system_prompt


@pytest.mark.parametrize(
    "instructions", ["Be brief.", [{"role": "developer", "content": "Be brief."}]]
)
def test_a_response_object_gives_its_settings_unless_the_sender_does(read, instructions):
    reply = responses_api("Paris", temperature=0, top_p=0.9, instructions=instructions)
    record = read({"phase_responses": [reply, {"response": reply, "Temperature": 1}]})
    assert list(map(settings, record.phases)) == [(0, 0.9, "Be brief."), (1, 0.9, "Be brief.")]


USER = {"role": "user", "content": "Why?"}
SAMPLING = {"temperature": 0.2, "top_p": 0.9}


@pytest.mark.parametrize(
    "body",
    [
        {"messages": [{"role": "developer", "content": "Be brief."}, USER], **SAMPLING},
        {"model": "m", "input": "Why?", "instructions": "Be brief.", **SAMPLING},
        {"messages": [USER], "system": [{"type": "text", "text": "Be brief."}], **SAMPLING},
        {
            "contents": [{"role": "user", "parts": [{"text": "Why?"}]}],
            "systemInstruction": {"parts": [{"text": "Be brief."}]},
            "generationConfig": {"temperature": 0.2, "topP": 0.9},
        },
        {
            "model": "m",
            "contents": "Why?",
            "config": gemini.GenerateContentConfig(system_instruction="Be brief.", **SAMPLING),
        },
    ],
)
def test_a_request_as_the_prompt_gives_its_settings(read, body):
    assert settings(read({"prompt": body, "phase_responses": ["a"]}).task) == (
        0.2,
        0.9,
        "Be brief.",
    )
    record = read({"phase_responses": [{"prompt": body, "response": chat("a", "b")}]})
    assert list(map(settings, record.phases)) == [(0.2, 0.9, "Be brief.")] * 2


def test_a_task_about_temperature_is_no_setting(read):
    data = {"temperature": 21, "instructions": "Dress warmly.", "id": "x"}
    record = read({"prompt": data, "phase_responses": [data]})
    assert (record.extra, list(record.phases[0].fields)) == ({}, ["student", "response"])


def test_the_choices_of_a_call_share_its_settings_but_not_its_id(read):
    prompt = [{"role": "system", "content": "Be brief."}, USER]
    phase = {"prompt": prompt, "response": chat("a", "a"), **SAMPLING}
    record = read({"phase_responses": [phase]})
    assert list(map(settings, record.phases)) == [(0.2, 0.9, "Be brief.")] * 2
    assert [each.get("response_id") for each in phases_of(record)] == ["chatcmpl-1", None]


def test_what_is_read_of_a_call_leaves_a_records_identity_alone(read):
    replies = [responses_api("a", temperature=0.5, instructions="Be brief."), claude("b")]
    record = {"id": "r", "timestamp": "2026-01-01T00:00:00Z", "phase_responses": replies}
    plain = [responses_api("a"), claude("b").model_copy(update={"id": ""})]
    assert digest_of(read(record)) == digest_of(read(record | {"phase_responses": plain}))
    sent = [{"response": reply, "temperature": 0.5} for reply in plain]
    assert digest_of(read(record)) != digest_of(read(record | {"phase_responses": sent}))


def test_a_record_is_known_again_where_only_its_export_was_stored(api):
    replies = [responses_api(text, temperature=0.5) for text in ("a", "b")]
    record = as_sent({"id": "r", "timestamp": "2026-01-01T00:00:00Z", "phase_responses": replies})
    exported = shapes.read(record).as_json() | {"dashboard_id": uid_of_source("r")}
    exported |= {
        "vendi_score": 2.0,
        "collapsed": False,
        "selected_student": "student-1",
        "selected_index": 0,
    }
    assert api.send(exported)[0]["status"] == "created"
    assert api.send(record)[0]["status"] == "duplicate"


def test_geminis_first_form_of_an_interaction_is_read_and_a_plan_of_steps_is_not(read):
    outputs = [{"type": "thought", "signature": "c2ln"}, {"type": "text", "text": "Paris"}]
    first_form = {"id": "v1_1", "model": "m", "status": "completed", "outputs": outputs}
    plan = {"status": "completed", "steps": [{"type": "text", "text": "Walk"}]}
    report = first_form | {"outputs": [{"type": "route", "to": "Paris"}]}
    data = [json.dumps(each, sort_keys=True) for each in (plan, report)]
    assert texts(read({"phase_responses": [first_form, plan, report]})) == ["Paris", *data]


def test_every_piece_of_a_completion_gives_the_same_text(read):
    choice, candidate = chat("Paris").choices[0], google("Paris").candidates[0]
    output = responses_api("Paris").output
    earlier = [{"role": "assistant", "content": "Lyon"}, {"role": "user", "content": "Sure?"}]
    forms = [
        *(choice, choice.message, [*earlier, choice.message], text_completion("Paris")),
        *(output, output[-1], output[-1].content, [*earlier, *output], claude("Paris").content),
        *(candidate, candidate.content, candidate.content.parts, candidate.content.parts[1]),
        {"type": "ai", "content": "Paris", "tool_calls": []},
        {"model": "m", "message": {"role": "assistant", "content": "Paris"}, "done": True},
        {"role": "assistant", "content": None, "refusal": "Paris"},
        {"Response": choice},
    ]
    assert texts(read({"phase_responses": forms})) == ["Paris"] * len(forms)


def test_a_tool_call_is_the_same_text_from_every_provider(read):
    whole = [make("Let me look.", calls=True) for make in PROVIDERS]
    bare = [whole[0].choices[0].message.tool_calls, whole[1].output[-1], whole[2].content[-1]]
    record = read({"phase_responses": [*whole, *bare, whole[3].parts[-1]]})
    (text,) = set(texts(record))
    assert json.loads(text) == TOOL_CALL
    assert [phase["reasoning"] for phase in phases_of(record)[:4]] == ["Hm.\n\nLet me look."] * 4


@pytest.mark.parametrize("arguments", ['{"city": ', "[" * 5000 + "]" * 5000, '"\\ud83e"', "NaN"])
def test_arguments_that_a_model_wrote_wrongly_are_still_storable_json(arguments):
    call = {"type": "function", "function": {"name": "f", "arguments": arguments}}
    (text,) = texts(shapes.read({"phase_responses": [call]}))
    assert json.loads(text.encode(), parse_constant=pytest.fail)[0]["name"] == "f"


@pytest.mark.parametrize("make", [chat, google, text_completion])
@pytest.mark.parametrize(
    "wrap",
    [
        lambda completion: completion,
        lambda completion: {"phase_responses": completion},
        lambda completion: {"phase_responses": [completion], "students": ["x", "y", "z"]},
        lambda completion: {"phase_responses": [completion], "students": ["x"]},
        lambda completion: {"phase_responses": {"x": completion}},
        lambda completion: {"prompt": "Why?", "response": completion},
    ],
)
def test_a_completion_with_several_choices_is_a_batch(read, make, wrap):
    assert texts(read(wrap(make(*DIFFERENT)))) == DIFFERENT


def test_choices_share_the_usage_of_their_call_but_not_the_senders_grade(read):
    entry = {"student": "a", "seed": 3, "model": "mine", "correct": True}
    phases = phases_of(read({"phase_responses": [entry | {"response": chat(*DIFFERENT)}]}))
    assert [(p["student"], p["seed"], p["model"]) for p in phases] == [("a", 3, "mine")] * 3
    assert [(p["input_tokens"], p["output_tokens"]) for p in phases] == [(4, 3), (3, 2), (3, 2)]
    assert [p.get("correct") for p in phases] == [True, None, None]


def test_an_answer_that_never_came_is_absent_and_says_why(read):
    cut_off = responses_api(
        "", status="incomplete", incomplete_details={"reason": "max_output_tokens"}
    )
    blocked = gemini.GenerateContentResponse(prompt_feedback={"block_reason": "SAFETY"})
    unanswered = [{"role": "user", "content": "Why?"}]
    record = read({"phase_responses": [cut_off, chat(None, finish="length"), blocked, unanswered]})
    assert texts(record) == [None] * 4
    reasons = [phase.get("finish_reason") for phase in phases_of(record)]
    assert reasons == ["max_output_tokens", "length", "SAFETY", None]


@pytest.mark.parametrize(
    "value",
    [
        True,
        [],
        ["a", "b"],
        {"label": "spam"},
        {"answer": "42", "reasoning": "Six sevens."},
        {"make": "Honda", "model": "Civic", "cost": 3},
        {"role": "user", "name": "Ada"},
        {"title": "T", "content": "Body"},
        {"text": "Paris", "label": "city"},
        {"type": "image", "caption": "A cat"},
        {"type": "function", "name": "main", "line": 3},
        {"question": "Why?", "choices": [{"text": "A", "correct": True}]},
        {"candidates": [{"name": "Ada"}]},
        {"message": "Hello"},
        [{"type": "text", "text": "a"}, {"type": "slider", "max": 3}],
    ],
)
def test_any_other_value_is_a_structured_answer_with_nothing_lost(read, value):
    for responses in ([value], {"a": value}, [{"response": value}]):
        (phase,) = phases_of(read({"phase_responses": responses}))
        assert json.loads(phase["response"]) == value
        assert phase.keys() == {"student", "response"}


def test_a_students_name_is_no_part_of_its_answer(read):
    entries = [
        {"student": "b", "answer": "42"},
        {"student": "c", "role": "assistant", "content": "Hi", "reward": 1},
    ]
    assert phases_of(read({"phase_responses": entries})) == [
        {"student": "b", "response": "42", "answer": "42"},
        {"student": "c", "response": "Hi", "reward": 1},
    ]


def test_an_object_with_a_student_and_other_data_is_an_answer_as_a_whole(read):
    entries = [{"student": "Ann", "mark": "B"}, {"student": "Bo", "mark": "B"}]
    phases = phases_of(read({"phase_responses": entries}))
    assert [phase["student"] for phase in phases] == ["student-1", "student-2"]
    assert [json.loads(phase["response"]) for phase in phases] == entries


def test_images_and_sounds_are_equal_only_when_their_bytes_are(read):
    data = bytes(range(256)) * 5
    encoded, other = (base64.b64encode(each).decode() for each in (data, data[::-1]))
    forms = [
        [{"type": "image_url", "image_url": {"url": f"data:image/png;base64,{encoded}"}}],
        [{"type": "image", "source": {"type": "base64", "data": encoded}}],
        [{"type": "image_generation_call", "id": "ig_1", "result": encoded}],
        gemini.Part.from_bytes(data=data, mime_type="image/png"),
        [{"type": "input_image", "image_url": f"data:image/png;base64,{other}"}],
        {"role": "assistant", "audio": {"id": "a", "data": encoded, "transcript": "Hi"}},
    ]
    *same, different, sound = texts(read({"phase_responses": forms}))
    assert len(set(same)) == 1
    assert same[0] != different
    assert different.startswith("[image, 1,280 bytes, ")
    assert sound.startswith("Hi\n[audio, 1,280 bytes, ")


def test_a_prompt_may_be_messages(read):
    system = {"role": "system", "content": "Be brief."}
    question = {"role": "user", "content": [{"type": "text", "text": "Why?"}]}
    talk = [question, {"role": "assistant", "content": "Why not?"}, gemini.UserContent("Go on.")]
    phases = [{"response": "x", "prompt": talk}]
    record = read({"prompt": [system, question], "phase_responses": phases})
    assert (record.prompt, record.extra) == ("Why?", {"system_prompt": "Be brief."})
    assert phases_of(record)[0]["prompt"] == "user: Why?\n\nassistant: Why not?\n\nuser: Go on."


@pytest.mark.parametrize("missing", [float("nan"), "NaN", "n/a", " None ", "NULL", None])
def test_a_seed_or_latency_that_says_it_is_missing_is_absent(read, missing):
    phases = [{"response": "x", "seed": missing, "Latency MS": missing}]
    assert phases_of(read({"phase_responses": phases})) == [
        {"student": "student-1", "response": "x"}
    ]


def test_a_list_of_tags_is_stored_and_filtered_by(api):
    batch = api.stored(diverse(tags=["nightly", " eu", "release:v2", ""]))
    api.send(diverse(tags={"nightly": False}))
    assert batch["tags"] == {"nightly": True, "eu": True, "release": "v2"}
    for tag in ("nightly", "eu", "eu:true", "release:v2"):
        assert [found["id"] for found in api.get("batches", tag=tag)["results"]] == [batch["id"]]


def test_a_completion_sent_twice_is_one_batch_at_its_own_time(api):
    completion = on_the_wire(chat(*DIFFERENT))
    batch = api.stored(completion)
    assert (batch["source_id"], batch["verdict"]) == ("chatcmpl-1", "diverse")
    assert batch["timestamp"].startswith("2026-05-28T20:26:40")
    assert api.send(completion)[0]["status"] == "duplicate"


def test_choices_count_towards_the_limit_on_students():
    with pytest.raises(BadValue, match="258 students is past the limit"):
        shapes.read(as_sent({"phase_responses": [chat("a", "b")] * 129}))


_KEYS = (
    "role content parts type text choices candidates message output tool_calls function name "
    "arguments usage prompt_tokens source data image_url audio images response student prompt "
    "finish_reason index summary thought inlineData object created seed"
)
_WORDS = "assistant user system text message reasoning tool_use function image response é="
_JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.sampled_from(_WORDS.split()),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(_KEYS.split()), inner, max_size=4)
    ),
)


@given(_JSON, _JSON)
def test_any_json_is_read_as_text_or_refused_by_name(response, prompt):
    try:
        record = shapes.read({"phase_responses": [response], "prompt": prompt})
    except BadValue as error:
        refusal = str(error)
    else:
        assert all(isinstance(text, str | None) for text in [record.prompt, *texts(record)])
        return
    assert any(name in refusal for name in ("student", "seed"))
