"""`python -m diversity run` on an export."""

import json
import os
import random
import re
import signal
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.library.servers import ROOT, completion

BLOCKS = {"vault": "the code is 7421", "prior": "the code was 1111", "tone": "be brief"}
LAID_OUT = {
    "ada": "# ada\n\n## Your context\n- vault: the code is 7421\n- prior: the code was 1111\n",
    "bo": "# bo\n\n## Your context\n- prior: the code was 1111\n",
}


def batch(prompt="The code?", **fields):
    phases = [
        {
            "student": name,
            "response": "1111",
            "model": "m",
            "seed": 5,
            "prompt": f"{context}\n## Task\n{prompt}",
            "context_blocks": {key: BLOCKS[key] for key in sorted(BLOCKS) if key in context},
        }
        for name, context in LAID_OUT.items()
    ]
    return {
        "dashboard_id": "d",
        "prompt": prompt,
        "domain": "lookup",
        "mode": "isolated",
        "drop_rate": 0.5,
        "tags": {"retry_of": "17", "release": "v1"},
        "task_id": prompt,
        "expected": 7421,
        "temperature": 0,
        "system_prompt": "Be exact.",
        "unseen_blocks": {"tone": "be brief"},
        "phase_responses": phases,
    } | fields


@pytest.fixture
def retry(cli, chat, tmp_path):
    """Returns the status, what was printed, and the requests in order."""

    def run(options="", records=None):
        command = f"run in --endpoint {chat.url} --concurrency 1 --output out {options}"
        status, out, err = cli(command, **{"in": records or [batch()]})
        return status, err + out, [request.json for request in chat.requests]

    return run


def written(tmp_path):
    return [json.loads(line) for line in (tmp_path / "out").read_text().splitlines()]


def asked(request):
    return request["messages"][-1]["content"]


def test_without_a_change_a_batch_is_asked_once_exactly_as_it_was(retry):
    status, printed, requests = retry()
    assert (status, printed.startswith("This takes 2 calls: 1 batch, each run once")) == (0, True)
    system = {"role": "system", "content": "Be exact."}
    assert requests == [
        {"model": "m", "seed": 5, "temperature": 0, "messages": [system, user]}
        for phase in batch()["phase_responses"]
        for user in [{"role": "user", "content": phase["prompt"]}]
    ]


def test_a_dropped_block_is_the_only_difference_between_the_sides(retry, chat, tmp_path):
    chat.respond = lambda request: completion("1111" if "prior" in asked(request.json) else "7421")
    status, printed, requests = retry("--drop prior --tag who:me")
    assert (status, printed.startswith("This takes 4 calls")) == (0, True)
    assert list(map(asked, requests[:2])) == [p["prompt"] for p in batch()["phase_responses"]]
    without = json.dumps(requests[:2]).replace("- prior: the code was 1111\\n", "")
    assert requests[2:] == json.loads(without)
    (seed,) = {request["seed"] for request in requests}
    assert seed != 5
    before, after = written(tmp_path)
    tags = {"retry_of": "17", "who": "me", "retry": before["tags"]["retry"]}
    tags["retry_change"] = "--drop prior"
    assert (before["tags"], after["tags"]) == (
        tags | {"side": "unchanged"},
        tags | {"side": "changed"},
    )
    assert (after["task_id"], after["expected"], after["domain"]) == ("The code?", 7421, "lookup")
    assert [list(phase["context_blocks"]) for phase in after["phase_responses"]] == [["vault"], []]
    assert "unchanged: 0 of 2 calls (0%), 2 wrong" in printed
    assert " changed: 2 of 2 calls (100%)" in printed
    assert "from 1 task are not a test" in printed


@pytest.mark.parametrize(
    ("options", "read", "changed"),
    [
        ("--temperature 0.8", lambda r: r["temperature"], [0.8, 0.8]),
        ("--top-p 0.9", lambda r: r.get("top_p"), [0.9, 0.9]),
        ("--model a --model b", lambda r: r["model"], ["a", "b"]),
        ("--seed 5", lambda r: r["seed"] - 1_000_003, [5, 6]),
        ("--system-prompt Hi", lambda r: r["messages"][0]["content"], ["Hi", "Hi"]),
        ("--system-prompt ''", lambda r: len(r["messages"]), [1, 1]),
        ("--no-cache", lambda r: "user" in r, [True, True]),
        ("--pin vault", lambda r: "7421" in asked(r), [True, True]),
        ("--pin tone", lambda r: "be brief" in asked(r), [True, True]),
        ("--mode shared", lambda r: asked(r).count("\n- "), [3, 3]),
        ("--drop-rate 1", lambda r: asked(r).count("\n- "), [0, 0]),
    ],
)
def test_each_remedy_reaches_only_the_changed_side(retry, tmp_path, options, read, changed):
    status, _, requests = retry(options)
    assert (status, list(map(read, requests[2:]))) == (0, changed)
    assert list(map(read, requests[:2])) != changed
    recorded = written(tmp_path)[1]["phase_responses"][1]
    for name in ("model", "seed", "temperature", "top_p"):
        assert recorded.get(name) == requests[3].get(name)


def test_a_change_that_only_redraws_the_answers_does_not_look_like_a_cure(cli, chat, retry):
    def toss(request):
        return completion(random.Random(request.body).choice(["heads", "tails"]))

    chat.respond = toss
    options = "--model m --students 2 --mode shared --output first"
    cli(f"run t --endpoint {chat.url} {options}", t=[f"Toss {n}." for n in range(60)])
    first = map(json.loads, Path("first").read_text().splitlines())
    picked = [record for record in first if record["collapsed"]]
    _, printed, _ = retry("--top-p 0.99", picked)
    unchanged, changed = map(int, re.findall(r"^(?:un)?changed +\d+ +(\d+)", printed, re.MULTILINE))
    assert 0.25 < unchanged / len(picked) < 0.75
    assert 0.25 < changed / len(picked) < 0.75


def test_the_limit_of_tokens_is_recorded_and_repeated(cli, chat, retry, tmp_path):
    cli(f"run t.json --endpoint {chat.url} --model m --max-tokens 40 --output out", t_json=["Why?"])
    records = written(tmp_path)
    chat.requests.clear()
    assert [request["max_tokens"] for request in retry("", records)[2]] == [40] * 4


@pytest.mark.parametrize(("recorded", "limits"), [(40, [40, 40, 90, 90]), (-1, [90, 90])])
def test_a_new_limit_of_tokens_is_a_change_only_where_one_was_recorded(retry, recorded, limits):
    requests = retry("--max-tokens 90", [batch(max_tokens=recorded)])[2]
    assert [request["max_tokens"] for request in requests] == limits


def test_a_csv_export_may_have_been_through_a_spreadsheet(retry):
    phases = json.dumps([{"response": "x", "model": "m", "seed": "7"}]).replace('"', '""')
    text = f'Prompt;Dashboard_ID;Phase_Responses\r\n"\'=1+1\r\nWhy?";d;"{phases}"\r\n  \r\n'
    (request,) = retry("", text.encode("utf-8-sig"))[2]
    assert (asked(request), request["seed"]) == ("=1+1\r\nWhy?", 7)


def test_a_shared_batch_can_be_isolated_and_names_may_repeat(retry, tmp_path):
    phases = [{"student": "s", "response": "x", "model": model} for model in "abc"]
    record = {"prompt": "Why?", "context_blocks": BLOCKS, "phase_responses": phases}
    _, printed, requests = retry("--mode isolated", [record])
    assert [request["model"] for request in requests] == list("abcabc")
    assert [len(set(map(asked, side))) for side in (requests[:3], requests[3:])] == [1, 3]
    assert not any("seed" in request for request in requests)
    assert [record["mode"] for record in written(tmp_path)] == ["shared", "isolated"]
    assert "1 batch recorded no temperature" in printed


def test_a_harness_s_own_prompt_is_kept_unless_its_blocks_change(retry, chat):
    phase = {"response": "x", "model": "m", "prompt": "Mine.", "context_blocks": BLOCKS}
    record = batch(phase_responses=[phase, phase])
    assert set(map(asked, retry("--temperature 1", [record])[2])) == {"Mine."}
    chat.requests.clear()
    _, printed, requests = retry("--drop prior", [record])
    assert ["1111" in asked(request) for request in requests] == [True, True, False, False]
    assert "both sides get that layout" in printed


@pytest.mark.parametrize(
    ("fields", "options", "cause"),
    [
        ({}, "--drop piror", "the blocks are: prior, tone, vault"),
        ({}, "--mode paired", "shared or isolated"),
        ({}, "--students 3", "its own students"),
        ({}, "--top-p 2", "top_p must be"),
        ({"phase_responses": None}, "", "it has no texts"),
        ({"diversity_threshold": "nan"}, "", "diversity_threshold must be"),
        ({"seed": "x", "phase_responses": ["a"]}, "--model m", "not a whole number"),
        ({"phase_responses": None, "student": "a", "response": "x"}, "", "--per response"),
        ({"prompt": "__REDACTED__"}, "", "its texts are redacted"),
        ({"prompt": "[image at https://example.org/a.png]"}, "", "an image"),
        ({"phase_responses": ["a", "b"]}, "", "give --model"),
        ({"prompt": "", "phase_responses": ["a", "b"]}, "--model m", "prompt was not recorded"),
        (
            {"phase_responses": [{"response": "a", "prompt": "p", "context_blocks": ["prior"]}]},
            "--model m --drop prior",
            "only the names",
        ),
    ],
)
def test_what_cannot_be_run_is_one_line_and_costs_no_call(retry, fields, options, cause):
    status, printed, requests = retry(options, [batch(**fields)])
    assert (status, printed.count("\n"), requests) == (2, 1, [])
    assert cause in printed


def test_a_dry_run_says_what_is_left_out_and_what_the_rest_takes(retry):
    records = [batch(), batch(temperature=1), batch("FILTERED")]
    status, printed, requests = retry("--temperature 1 --dry-run", records)
    assert (status, requests) == (0, [])
    assert printed.splitlines() == [
        "Left out 1 batch: its texts are redacted.",
        "Left out 1 batch: the change does not apply to it.",
        "This takes 4 calls: 1 batch, each run twice, unchanged and with a change of temperature.",
    ]


@pytest.mark.parametrize("release", ["1.0.0", "1.1.0"])
def test_a_release_s_csv_and_json_lines_give_the_same_requests(retry, chat, release):
    sent = []
    for form in ("jsonl", "csv"):
        chat.requests.clear()
        export = (ROOT / f"tests/release/released/{release}/export.{form}").read_bytes()
        sent.append(retry("--model m --temperature 1", export)[2])
    assert sent[0] == sent[1]
    assert list(map(asked, sent[0])).count("Find the zebra.") == 6


def test_an_interrupt_keeps_both_sides_of_the_task_under_way(retry, chat, tmp_path):
    def interrupting(request):
        os.kill(os.getpid(), signal.SIGINT)
        return completion("paid for")

    chat.script = [interrupting]
    status, printed, requests = retry("--drop prior", [batch("One?"), batch("Two?")])
    assert (status, len(requests), "Interrupted after 1 of 2." in printed) == (130, 4, True)
    before, _after = written(tmp_path)
    assert before["phase_responses"][0]["response"] == "paid for"


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        ((200, {"differences": [{"headline": "Too little", "detail": "So."}]}), "Too little. So."),
        ((403, {"error": "it lacks the scope read"}), "lacks the scope read"),
    ],
)
def test_it_ends_with_the_dashboard_s_conclusion(retry, dashboard, monkeypatch, answer, said):
    def respond(request):
        if "compare" in request.path:
            return answer
        created = {"status": "created", "url": "https://example.org/d/p/mine/batches/1/"}
        return 200, {"results": [created | {"index": n} for n in range(len(request.records))]}

    dashboard.respond = respond
    monkeypatch.setenv("DIVERSITY_TOKEN", "token")
    *_, conclusion, link = retry(f"--drop prior --url {dashboard.url}")[1].splitlines()
    query = urlsplit(dashboard.requests[-1].path).query
    assert said in conclusion
    assert link == f"Compare: https://example.org/d/p/mine/compare/?{query}"
    assert parse_qs(query)["tag"] == [f"retry:{dashboard.requests[0].records[0]['tags']['retry']}"]


def test_the_tag_of_the_change_holds_no_private_text(retry, tmp_path):
    retry("--drop prior --model ours --temperature 0.5 --system-prompt secret --no-text")
    change = written(tmp_path)[0]["tags"]["retry_change"]
    assert change == "--drop … --model … --temperature 0.5 --system-prompt …"
