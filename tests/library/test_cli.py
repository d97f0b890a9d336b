import json

import pytest

from tests.library.servers import bare_python, completion

ANSWERS = ["café", "thé vert", "thé vert", "xyz"]
TASK = {
    "prompt": "Sort it.",
    "Context Blocks": {"role": "coder", "style": "terse", "hint": "a set"},
}


@pytest.mark.parametrize(
    "content",
    [
        ANSWERS,
        {" Phase Responses ": ANSWERS},
        {"phases": [{"student_id": "s", "response": text} for text in ANSWERS]},
        [{"Response": text} for text in ANSWERS],
        "\n".join(map(json.dumps, ANSWERS)).encode(),
        json.dumps(ANSWERS, ensure_ascii=False, indent=1).encode("utf-16"),
        json.dumps(ANSWERS).encode("utf-16-be"),
        "\r\n\r\n".join(ANSWERS).encode("utf-8-sig"),
        "café \nthé vert\t\nthé vert\nxyz".encode(),
        "\r".join(ANSWERS).encode("utf-32"),
    ],
)
def test_score_reads_answers_however_they_were_saved(cli, content):
    line = "Vendi score 2.83 of 4: not collapsed. Medoid: answer 2, thé vert\n"
    assert cli("score answers", answers=content) == (0, line, "")


def test_score_leaves_out_failures_and_scores_each_record(cli):
    records = [{"phase_responses": texts} for texts in (["", "xxx", "xxx"], [None, "x"])]
    _, out, _ = cli("score runs.json --json", runs_json=records)
    first, second = map(json.loads, out.splitlines())
    assert (first["vendi_score"], first["collapsed"], first["selected_index"]) == (1, True, 1)
    assert (second["usable"], second["failed"], second["collapsed"]) == (1, 1, False)


def test_score_reads_standard_input_and_prints_no_control_codes():
    result = bare_python("-m", "diversity", "score", "-", input="\x1b[2Jhi\n\x1b[2Jhi\n")
    assert result.stdout == "Vendi score 1.00 of 2: collapsed. Medoid: answer 1, ?[2Jhi\n"


def test_score_reports_ideas_with_the_help_of_the_prompt(cli):
    answers = ["Paris", None, "The answer is (B).", "A", "<think>Lyon, or"]
    record = {"prompt": "Capital?\nA. Lyon\nB. Paris", "phase_responses": answers}
    result = json.loads(cli("score in --json", **{"in": record})[1])
    assert (result["ideas"], result["compared_by"]) == (2, "answer")
    assert result["idea_of"] == [0, None, 0, 1, None]
    assert result["final_answers"] == ["B", None, "B", "A", None]
    sentence = "2 ideas, by final answer (1 without an answer after the reasoning)."
    assert sentence in cli("score in", **{"in": record})[1]


def test_score_does_not_call_different_answers_collapsed(cli):
    working = " ".join(f"Step {n}: {n} * {n} = {n * n}." for n in range(200))
    answers = [working + r" \boxed{5}", working + r" \boxed{-5}"]
    result = json.loads(cli("score answers --json", answers=answers)[1])
    assert result["vendi_score"] < 1.05
    assert (result["collapsed"], result["ideas"]) == (False, 2)


@pytest.mark.parametrize(
    ("command", "content", "cause"),
    [
        ("", b"", "required"),
        ("score missing", b"", "missing: No such file"),
        ("score in", b" \n", "no answers"),
        ("score in", b'["a",\n', "line 2, column 1: not JSON"),
        pytest.param("score in", b"[" * 100_000, "nested too deeply", id="deep"),
        ("score in", "Париж\nЛион".encode("cp1251"), "save it as UTF-8"),
        ("score in", b"PK\x03\x04\x00\x00", "not a text file"),
        ("score in", ["a", 2], "answer 2 is not text"),
        ("score in", {"text": "a"}, "an object with phase_responses"),
        ("score in.xlsx", b"", "tables are not read"),
        ("score in --ngram-size 0", ["a"], "ngram_size"),
        ("RUN", [], "no tasks"),
        ("RUN", ["ok", {"domain": "x"}], "task 2: it has no prompt"),
        ("RUN", {"prompt": "x", "context": {}}, "unknown field 'context'"),
        ("RUN", {"prompt": "x", "context_blocks": ["a"]}, "context_blocks must map"),
        ("RUN --mode solo", ["x"], "invalid choice"),
        ("RUN --students 1", ["x"], "2 to 256"),
        ("RUN --drop-rate 2", ["x"], "drop_rate"),
        ("RUN --concurrency 0", ["x"], "max_concurrency"),
        ("RUN --timeout nan", ["x"], "timeout"),
        ("RUN --temperature -1", ["x"], "temperature"),
        ("RUN --tag release", ["x"], "KEY:VALUE"),
        ("RUN --api-key-env UNSET_KEY", ["x"], "--api-key-env"),
        ("RUN --url localhost", ["x"], "--url: the address"),
        ("RUN --output no/folder", ["x"], "no/folder: No such file"),
    ],
)
def test_bad_input_gets_one_line_and_costs_no_call(cli, chat, command, content, cause):
    command = command.replace("RUN", f"run in --endpoint {chat.url} --model m")
    status, out, err = cli(command, **{"in": content})
    assert (status, out, err.count("\n"), chat.requests) == (2, "", 1, [])
    assert cause in err


def test_run_shows_progress_sums_up_and_reports(cli, chat, dashboard, monkeypatch, tmp_path):
    monkeypatch.setenv("DIVERSITY_URL", dashboard.url)
    monkeypatch.setenv("DIVERSITY_TOKEN", "token")
    status, out, err = cli(
        f"run tasks --endpoint {chat.url} --model m --students class --tag v:12 --output out "
        "--seed 7",
        tasks=[TASK, TASK],
        **{"class": [{"name": "ada", "model": "big", "temperature": "0.5"}, {"name": "bo"}]},
    )
    assert status == 0
    assert "[2/2] Sort it. | shared Vendi 1.00 of 2 collapsed, then isolated" in err
    assert out.splitlines()[1].split() == ["shared", "2", "2", "0", "0", "1.00", "1.00"]
    assert "Reported 4 record(s)" in out
    asked = {(request.json["model"], request.json.get("temperature")) for request in chat.requests}
    assert asked == {("big", 0.5), ("m", None)}
    assert {request.json["seed"] for request in chat.requests} == {7, 8}
    assert dashboard.received[0]["tags"] == {"v": "12"}
    saved = [json.loads(line)["id"] for line in (tmp_path / "out").read_text().splitlines()]
    assert sorted(saved) == dashboard.ids


def test_run_fails_and_says_why_when_no_student_answers(cli, chat):
    chat.script = [(404, {"error": "no such model"})] * 4
    status, out, err = cli(f"run tasks --endpoint {chat.url} --model m", tasks=[TASK])
    assert status == 1
    assert "no such model" in err
    assert out.splitlines()[1].split() == ["shared", "1", "0", "0", "1", "-", "-"]


def test_run_says_when_answers_were_cut_off(cli, chat):
    chat.script = [completion("First we", "length")]
    _, out, _ = cli(f"run tasks --endpoint {chat.url} --model m --mode shared", tasks=[TASK])
    assert "1 of 4 answers were cut off" in out


def test_run_can_leave_out_text_and_says_when_records_wait(cli, chat, offline, spool, monkeypatch):
    monkeypatch.setenv("DIVERSITY_TOKEN", "token")
    options = f"--url {offline.url} --spool-dir spool --no-text --mode shared"
    status, out, _ = cli(f"run tasks --endpoint {chat.url} --model m {options}", tasks=[TASK])
    (path,) = (spool / "pending").iterdir()
    assert status == 0
    assert "1 wait in" in out
    assert "Sort it" not in path.read_text()


def test_run_pins_pairs_votes_and_stops_early(cli, chat, tmp_path):
    chat.respond = lambda request: completion("The answer is 4.")
    task = TASK | {"expected": 4, "pinned": "role", "Task ID": 7}
    status, out, err = cli(
        f"run tasks.json --endpoint {chat.url} --model m --mode paired --pin hint --fresh-slices "
        "--select majority --stop-early --confidence 0.9 --students 9 --output out.jsonl",
        tasks_json=[task],
    )
    assert status == 0
    assert "isolated Vendi 1.00 of 3 stopped early | The answer is 4." in err
    assert "Promoted answers, isolated: 1 of 1 batch (100%)." in out
    assert "saved 12 of 18 calls" in out
    _, isolated = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    names = ("pinned", "task_id", "selected_by")
    assert [isolated[name] for name in names] == [["role", "hint"], "7", "majority"]


@pytest.mark.parametrize(
    ("task", "options", "cause"),
    [
        (TASK, "--pin hnit", "--pin hnit: no task has"),
        (TASK, "--drop hnit", "the blocks are: hint, role, style"),
        (TASK, "--drop hint --pin hint", "both pinned and dropped"),
        (TASK | {"pinned": [["role"]]}, "", "task 1: pinned names ['role']"),
        (TASK, "--ask-all-share 0.1", "need --stop-early"),
        (TASK, "--stop-early --confidence 95", "confidence must be"),
    ],
)
def test_run_refuses_a_bad_pin_or_stop_before_any_call(cli, chat, task, options, cause):
    status, _, err = cli(f"run t.json --endpoint {chat.url} --model m {options}", t_json=[task])
    assert (status, chat.requests) == (2, [])
    assert cause in err


@pytest.mark.parametrize(
    ("option", "sent"), [("", None), ("--api-key-env OPENAI_API_KEY", "Bearer k")]
)
def test_run_sends_another_host_only_a_key_that_is_named(cli, chat, monkeypatch, option, sent):
    monkeypatch.setenv("OPENAI_API_KEY", "k")
    cli(f"run tasks --endpoint {chat.url} --model m {option}", tasks=[TASK])
    assert {request.headers["Authorization"] for request in chat.requests} == {sent}


def test_run_keeps_one_dashboards_token_from_another(cli, chat, dashboard, monkeypatch):
    monkeypatch.setenv("DIVERSITY_URL", dashboard.url)
    monkeypatch.setenv("DIVERSITY_TOKEN", "token")
    status, _, err = cli(
        f"run tasks --endpoint {chat.url} --model m --url {chat.url}", tasks=[TASK]
    )
    assert (status, chat.requests) == (2, [])
    assert "belongs to the dashboard in DIVERSITY_URL" in err


def test_run_without_text_prints_and_writes_none(cli, chat, offline, monkeypatch, tmp_path):
    monkeypatch.setenv("DIVERSITY_TOKEN", "token")
    chat.script = [(422, {"detail": "cannot read: zebra"})]
    task = {"prompt": "zebra", "context_blocks": {"zebra": "zebra"}, "expected": "zebra"}
    _, out, err = cli(
        f"run tasks --endpoint {chat.url} --model m --no-text --url {offline.url} --pin zebra "
        "--spool-dir spool --decision-log log --output out",
        tasks=[task],
    )
    files = [path for path in tmp_path.rglob("*") if path.is_file() and path.name != "tasks"]
    written = "".join(path.read_text() for path in files)
    assert written.count("vendi_score") == 6
    assert "1 failed: ChatError: HTTP 422" in err
    assert "zebra" not in out + err + written


def test_run_pays_for_no_rerun_that_isolates_nothing(cli, chat):
    chat.respond = lambda request: completion("Yes.")
    _, _, err = cli(f"run tasks --endpoint {chat.url} --model m", tasks=["One?", "Two?", TASK])
    assert err.splitlines()[:2] == [
        "Without context_blocks, 2 tasks cannot be isolated, so a collapse is not run again.",
        "This takes up to 16 calls.",
    ]
    assert len(chat.requests) == 16


def test_run_counts_agreement_in_other_words_and_every_call(cli, chat):
    chat.script = [
        completion("Two and two make four. The answer is 4."),
        completion("Answer: 4"),
        completion("First we take", "length"),
        (404, {"error": "gone"}),
    ]
    task = {"prompt": "What is 2 + 2?", "expected": 4}
    _, out, _ = cli(f"run tasks --endpoint {chat.url} --model m", tasks=[task])
    assert out.splitlines()[1].split()[:5] == ["shared", "1", "0", "1", "0"]
    assert "Right answers, shared: 2 of 4 calls (50%), 1 failed, 1 cut off." in out


def test_run_drops_a_block_and_deals_the_rest_afresh(cli, chat):
    tasks = [TASK | {"prompt": f"Sort {n}.", "pinned": "hint"} for n in range(8)]
    cli(f"run tasks --endpoint {chat.url} --model m --mode isolated --drop hint", tasks=tasks)
    prompts = [request.json["messages"][-1]["content"] for request in chat.requests]
    assert not any("hint" in prompt for prompt in prompts)
    assert {"role" in prompt for prompt in prompts if "student-1" in prompt} == {True, False}


def test_a_response_cut_off_before_its_answer_does_not_hide_a_collapse(cli, chat):
    chat.script = [completion("Translated: what colour", "length"), *[completion("orange")] * 3]
    _, out, _ = cli(f"run tasks --endpoint {chat.url} --model m --mode shared", tasks=[TASK])
    assert out.splitlines()[1].split() == ["shared", "1", "1", "0", "0", "1.00", "1.00"]


def test_each_task_has_seeds_of_its_own_which_the_next_run_repeats(cli, chat):
    for _ in range(2):
        cli(
            f"run tasks --endpoint {chat.url} --model m --mode shared",
            tasks=[{"prompt": n} for n in "ab"],
        )
    seeds = [request.json["seed"] for request in chat.requests]
    assert len(set(seeds[:8])) == 8
    assert set(seeds[8:]) == set(seeds[:8])


@pytest.mark.parametrize(("last", "is_told"), [("Pink.", True), ("pink", False)])
def test_run_says_when_auto_has_isolated_nothing(cli, chat, last, is_told):
    chat.script = [*[completion("pink")] * 3, completion(last)]
    _, out, _ = cli(f"run tasks --endpoint {chat.url} --model m", tasks=[TASK])
    assert ("use --mode isolated" in out) == is_told
