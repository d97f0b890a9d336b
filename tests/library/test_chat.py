import json
import threading
from types import SimpleNamespace

import pytest

from diversity.chat import ChatError, ChatModel, Student
from diversity.director import run_task
from diversity.isolated_reasoning import run_isolated_phases
from diversity.records import snapshot
from tests.library.servers import completion

KEY = "sk-test-0123456789"


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr("diversity.chat.time", SimpleNamespace(sleep=taken.append))
    return taken


def ask(server, **options):
    return ChatModel(server.url, {"a": Student("m")}, **options)("a", "- hi", 0)


def test_each_student_is_asked_its_own_way(chat, monkeypatch):
    monkeypatch.setenv("MY_KEY", f"{KEY}\n")
    students = {"a": Student("big", 0, "Be brief."), "b": Student("small")}
    model = ChatModel(f"{chat.url}/v1/?api-version=1", students, api_key_env="MY_KEY", max_tokens=9)
    assert model("a", "- é", 7) == "- é"
    model("b", "- x", 0)
    first, second = chat.requests
    assert first.path == "/v1/chat/completions?api-version=1"
    assert first.headers["Authorization"] == f"Bearer {KEY}"
    assert first.json == {
        "model": "big",
        "temperature": 0,
        "seed": 7,
        "max_tokens": 9,
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": "- é"},
        ],
    }
    assert second.json.keys() == {"model", "seed", "max_tokens", "messages"}


@pytest.mark.parametrize("status", [408, 409, 429, 500, 503])
def test_a_passing_fault_is_retried_twice(chat, status, pauses):
    chat.script = [(status, {"error": {"message": "busy"}})] * 3
    with pytest.raises(ChatError, match=f"HTTP {status} .*: busy"):
        ask(chat)
    assert len(chat.requests) == 3
    assert 0 < pauses[0] < pauses[1]


@pytest.mark.parametrize("fault", [None, (200, b'{"choi', {"Content-Length": 99})])
def test_a_lost_or_cut_reply_is_retried(chat, fault):
    chat.script = [fault]
    assert ask(chat) == "- hi"


@pytest.mark.parametrize(
    ("headers", "pause"),
    [
        ({"retry-after-ms": 1500, "Retry-After": 9}, 1.5),
        ({"Retry-After": 9}, 9),
        ({"Retry-After": 86400}, 60),
        ({"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}, 0),
    ],
)
def test_the_servers_wait_is_honoured(chat, pauses, headers, pause):
    chat.script = [(429, {}, headers)]
    assert ask(chat) == "- hi"
    assert pauses == [pause]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((429, {"error": {"message": "pay up", "code": "insufficient_quota"}}), "pay up"),
        ((404, {"error": "no such model"}), "no such model"),
        ((302, b"", {"Location": "/elsewhere"}), "redirected to /elsewhere"),
        ((200, b"<html>"), "a web page came back"),
        ((200, {"choices": []}), "HTTP 200"),
        (completion(None, refusal="I cannot"), "refused: I cannot"),
        (completion(None, "length", reasoning="hmm"), "raise max_tokens"),
        (completion("<think>hmm", "length"), "raise max_tokens"),
        (completion(""), "empty answer"),
    ],
)
def test_a_final_fault_is_named_and_not_retried(chat, reply, cause):
    chat.script = [reply]
    with pytest.raises(ChatError, match=cause):
        ask(chat)
    assert len(chat.requests) == 1


@pytest.mark.parametrize(
    ("content", "answer"),
    [
        ("<think>a\nb</think>\n\n42", "42"),
        ("<reasoning>a</reasoning>\n42\n", "<reasoning>a</reasoning>\n42\n"),
        ("Write <think>x</think> tags", "Write <think>x</think> tags"),
        ([{"type": "thinking"}, {"type": "text", "text": "42"}], "42"),
    ],
)
def test_reasoning_is_not_part_of_the_answer(chat, content, answer):
    chat.script = [completion(content)]
    assert ask(chat) == answer


def test_a_model_that_refuses_max_tokens_gets_the_newer_field_from_then_on(chat):
    chat.script = [(400, {"error": {"message": "Use 'max_completion_tokens' instead."}})]
    model = ChatModel(chat.url, {"a": Student("m")}, max_tokens=9)
    assert [model("a", "- x", 0), model("a", "- y", 0)] == ["- x", "- y"]
    limits = [request.json.get("max_completion_tokens") for request in chat.requests]
    assert limits == [None, 9, 9]


@pytest.mark.parametrize(
    "refusal",
    [
        (400, [{"error": {"message": 'Unknown name "seed": Cannot find field.'}}]),
        (422, {"detail": [{"type": "extra_forbidden", "loc": ["body", "seed"], "input": 0}]}),
    ],
)
def test_a_model_that_refuses_a_seed_gets_none_from_then_on(chat, refusal):
    chat.script = [refusal]
    model = ChatModel(chat.url, {"a": Student("m")})
    assert [model("a", "- x", 0), model("a", "- y", 0)] == ["- x", "- y"]
    assert ["seed" in request.json for request in chat.requests] == [True, False, False]


def test_a_refusal_that_only_echoes_the_seed_is_final(chat):
    chat.script = [(400, {"error": "too long", "input": {"seed": 0}})]
    with pytest.raises(ChatError, match="too long"):
        ask(chat)


@pytest.mark.parametrize(("code", "calls"), [(502, 3), ("429", 3), (402, 1), ("bad", 1)])
@pytest.mark.parametrize("in_choice", [False, True])
def test_an_error_inside_a_200_fails_the_student(chat, code, calls, in_choice):
    body = {"error": {"code": code, "message": "the provider fell over"}}
    if in_choice:
        body = {"choices": [{"message": {"content": "Half an ans"}, **body}]}
    chat.script = [(200, body)] * 3
    with pytest.raises(ChatError, match="the provider fell over"):
        ask(chat)
    assert len(chat.requests) == calls


def test_tokens_and_finish_reasons_reach_the_record_also_of_a_failed_call(chat, reported):
    usage = {"usage": {"prompt_tokens": 7, "completion_tokens": 9, "cost": 0.5}}
    chat.script = [(200, completion("42")[1] | usage), (200, completion("", "length")[1] | usage)]
    model = ChatModel(chat.url, {"a": Student("m"), "b": Student("m")})
    run_task(
        "t", call_model=model, isolated_phases=True, phase_students=["a", "b"], reporter=reported
    )
    names = ("response", "input_tokens", "output_tokens", "cost", "finish_reason")
    assert [[phase[name] for name in names] for phase in reported[0]["phase_responses"]] == [
        ["42", 7, 9, 0.5, "stop"],
        [None, 7, 9, 0.5, "length"],
    ]


def test_a_silent_server_times_out(chat):
    release = threading.Event()
    chat.script = [lambda request: release.wait(30) and None]
    with pytest.raises(ChatError, match="timed out"):
        ask(chat, timeout=0.05, retries=0)
    release.set()


def test_an_echoed_key_reaches_no_record(chat, monkeypatch, reported):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", chat.url)
    chat.script = [(401, {"error": {"message": f"Bad key {KEY}"}}), completion(f"It is {KEY}")]
    model = ChatModel(chat.url, {"a": Student("big"), "b": Student("small")})
    run_task(
        "t", call_model=model, isolated_phases=True, phase_students=["a", "b"], reporter=reported
    )
    first, second = reported[0]["phase_responses"]
    assert first["error"].endswith("Bad key [secret]")
    assert (first["model"], second["model"]) == ("big", "small")
    assert KEY not in json.dumps(reported)


def test_a_key_that_cannot_be_sent_is_refused_without_being_shown(chat, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\nmore")
    monkeypatch.setenv("OPENAI_BASE_URL", chat.url)
    with pytest.raises(ValueError, match="cannot be sent") as refusal:
        ask(chat)
    assert KEY not in str(refusal.value)


@pytest.mark.parametrize("url", ["", "localhost:8080", "http://", "http://localhost:port"])
def test_a_malformed_address_is_refused_at_once(url):
    with pytest.raises(ValueError, match="must look like"):
        ChatModel(url, {})


def test_a_reported_result_says_how_each_student_was_asked(chat):
    status, body = completion("Yes.")
    chat.script = [(status, body | {"id": "r1"}), (404, {"error": "gone"})]
    model = ChatModel(chat.url, {"a": Student("m", 0, "Be brief.", 0.9)})
    answered, failed = snapshot(run_isolated_phases("t", ["a", "a"], {}, model))["phase_responses"]
    asked = {"model": "m", "temperature": 0, "top_p": 0.9, "system_prompt": "Be brief."}
    assert answered.items() > (asked | {"response_id": "r1"}).items()
    assert failed.items() > asked.items()
