import html
import json
import re
import shlex
import subprocess
from random import Random

import pytest

from dashboard.alerts import causes, retries
from dashboard.alerts.models import Alert
from dashboard.stats.causes import wording
from dashboard.stats.causes.traits import Trait
from diversity.cli.main import main
from tests.support.records import DIFFERENT, collapsed, converged, diverse

USUAL = {
    "model": ["a", "b", "c"],
    "seed": [1, 2, 3],
    "temperature": 0.7,
    "top_p": 0.9,
    "system_prompt": "Be bold.",
    "latency_ms": 900,
    "response_id": ["x", "y", "z"],
    "context_blocks": {"style": "Be brief."},
}


def asked(make, count, tags=None, **changes):
    """Batches of different tasks. A list gives each response its own value."""
    records = [make(prompt=f"Task {n}", tags=tags or {}) for n in range(count)]
    for record in records:
        record["phase_responses"] = [
            {"student": student, "response": text}
            | {key: v[at] if isinstance(v, list) else v for key, v in (USUAL | changes).items()}
            for at, (student, text) in enumerate(zip("abc", record["phase_responses"], strict=True))
        ]
    return records


def command_on(page):
    return shlex.split(html.unescape(re.search(r"<pre[^>]*>(python -m .*?)</pre>", page, re.S)[1]))


@pytest.mark.parametrize(
    ("change", "name", "options"),
    [
        ({"temperature": 0}, "sampling at temperature 0", "--temperature 0.7"),
        ({"seed": 4}, "the same seed for every student", "--seed 1"),
        ({"model": "a"}, "one model behind every name", "--model a --model b --model c"),
        ({"response_id": "x"}, "replies that came from a cache", "--no-cache"),
        ({"latency_ms": [900, 3, 4]}, "replies that came too fast", "--no-cache"),
        ({"top_p": 0.1}, "top_p 0.1", "--top-p 0.9"),
        ({"system_prompt": "Be safe."}, "the system prompt ", "--system-prompt 'Be bold.'"),
        ({"context_blocks": {"style": "", "hint": ""}}, "every student seeing", "--drop hint"),
        ({"tags": {"release": "v2"}}, "the tag “release:v2”", ""),
    ],
)
def test_each_kind_of_cause_is_named_with_its_remedy(
    feed, owner, listen, tmp_path, monkeypatch, capsys, change, name, options
):
    (alert,) = feed(*asked(diverse, 30), *asked(collapsed, 5, **change))
    assert alert["likely_cause"].startswith(f"Likeliest cause: {name}")
    assert "told apart" not in alert["likely_cause"]
    command = command_on(page := owner.get(alert["url"]).text)
    assert command[9:] == shlex.split(options)

    monkeypatch.chdir(tmp_path)
    (tmp_path / command[4]).write_bytes(b"".join(owner.get(f"{alert['url']}tasks/")))
    command[6] = listen().url
    assert main([*command[3:], "--dry-run"]) == 0
    assert f"takes {30 if options else 15} calls" in "".join(capsys.readouterr())
    assert "up to 30 calls" in page


@pytest.mark.parametrize(("kept", "options"), [({}, []), ({"style": "…"}, ["--pin", "style"])])
def test_a_block_that_went_can_be_pinned_if_its_text_was_kept(feed, owner, kept, options):
    without = [
        each | {"unseen_blocks": kept} for each in asked(collapsed, 5, context_blocks={"a": ""})
    ]
    (alert,) = feed(*asked(diverse, 30, context_blocks={"a": "", "style": ""}), *without)
    assert "cause: no student seeing the block “style”" in alert["likely_cause"]
    assert command_on(owner.get(alert["url"]).text)[9:] == options


def test_each_number_opens_a_list_of_that_many(feed, owner):
    cold = {"temperature": 0, "tags": {"release": "v2"}}
    rise = [*asked(collapsed, 5, **cold), *asked(diverse, 1, **cold), *asked(collapsed, 1)]
    (alert,) = feed(*asked(diverse, 40), *rise)
    assert "It came with the tag “release:v2”, so they cannot" in alert["likely_cause"]
    links = re.findall(r'href="([^"]*/evidence/[^"]*)">(\d+)', owner.get(alert["url"]).text)
    assert [int(count) for _, count in links] == [5, 6, 1, 41]
    for url, count in links:
        assert f"{count} batch" in owner.get(url).text
        assert b"".join(owner.get(f"{url}&format=jsonl")).count(b"\n") == int(count)


def test_it_says_when_nothing_stands_out_or_can_be_compared(feed):
    early = diverse(students=["a", "b"], phase_responses=DIFFERENT[:2], tags=["stopped_early"])
    feed(*[early] * 30, *[diverse()] * 5, *[collapsed()] * 20, collapsed(domain="new"))
    alerts = feed(*[each | {"domain": "cold"} for each in asked(collapsed, 2, temperature=0)])
    alone = "There are no healthy batches to compare with, so no cause can be shown."
    assert [each["likely_cause"] for each in alerts] == [
        "No cause stands out.",
        alone,
        f"{alone} One suspect is sampling at temperature 0. Try temperature 0.8.",
    ]


def test_an_earlier_alert_with_another_cause_does_not_hide_this_one(feed, each_collapse):
    feed(*asked(diverse, 60), *asked(collapsed, 30, seed=1), *asked(diverse, 30))
    first, second = feed(*asked(collapsed, 4, top_p=0.1))
    assert "the same seed" in first["likely_cause"]
    assert "top_p 0.1" in second["likely_cause"]


def failed(**fields):
    return diverse(phase_responses=[*DIFFERENT[:2], None], **fields)


@pytest.mark.parametrize(
    ("kind", "bad", "cause"),
    [
        ("converged", converged, "the same seed"),
        ("baseline", collapsed, "the same seed"),
        ("failures", failed, "the tag “release:v2”"),
    ],
)
def test_other_kinds_of_alert_have_causes_that_fit_them(feed, only_rule, owner, kind, bad, cause):
    only_rule(kind)
    (alert,) = feed(*asked(diverse, 80), *asked(bad, 25, {"release": "v2"}, seed=1))
    assert alert["likely_cause"].startswith(f"Likeliest cause: {cause}")
    assert ("Download" in owner.get(alert["url"]).text) == (kind != "failures")


def experiments(**fields):
    """Isolated batches in which the students who see the block `x` answer 7."""
    draw = Random(1)

    def phase(student):
        seen = {name: "…" for name in "xyz" if draw.random() < 0.6}
        answer = 7 if "x" in seen else draw.randrange(999)
        return {"student": student, "response": f"The answer is {answer}.", "context_blocks": seen}

    return [
        {"prompt": f"Task {n}", "mode": "isolated", "phase_responses": [*map(phase, "abc")]}
        | fields
        for n in range(90)
    ]


def all_seeing(count, tags=None, **fields):
    nothing_else = dict.fromkeys(USUAL) | {"context_blocks": {"x": "…", "y": "…"}}
    return [each | fields for each in asked(collapsed, count, tags, **nothing_else)]


@pytest.mark.parametrize(
    ("count", "tags", "also"),
    [(1, {}, ""), (8, {"release": "v2"}, "The trouble also goes with the tag “release:v2”. ")],
)
def test_a_block_that_anchors_is_named_before_a_mere_label(feed, count, tags, also):
    (alert,) = feed(*experiments(collapsed=False), *all_seeing(count, tags))
    assert alert["likely_cause"] == (
        "Likeliest cause: the block “x”, since students who see it agree more. "
        f"{also}Try it without that block."
    )


def test_a_needed_block_is_never_to_be_dropped(feed, each_collapse):
    feed(*experiments(expected=7), *all_seeing(8, mode="shared"))
    advice = causes.of(Alert.objects.get()).advice
    assert advice.options == (("--mode", "isolated"), ("--pin", "x"))
    assert wording.advice(Trait("block", "x"), None, {"x"}).options == ()


@pytest.mark.parametrize("kind", ["webhook", "slack", "discord", "teams", "pagerduty"])
def test_a_message_carries_the_sentence_and_says_the_same_when_sent_again(
    feed, hook, deliver, skip_time, kind
):
    receiver = hook(503, kind=kind)
    feed(*asked(diverse, 30), *asked(collapsed, 3, temperature=0))
    deliver()
    feed(*asked(collapsed, 9, top_p=0.1))
    skip_time(seconds=10)
    deliver()
    first, second = (json.dumps(each.json) for each in receiver.requests)
    assert "Likeliest cause: sampling at temperature 0" in first
    assert "Try temperature" in first
    assert first == second


@pytest.mark.parametrize("text", ["it's $HOME `id` $(id) !! \\", "--help", "a\nb  *", ""])
def test_a_shell_hands_on_any_name_unchanged(text):
    advice = wording.Advice("", (("--drop", text),))
    line = retries.command(Alert(pk=1), advice, "http://here")
    script = f"python() {{ printf '%s\\0' \"$@\"; }}; {line}"
    words = subprocess.check_output(["sh", "-c", script], text=True).split("\0")[8:-1]
    assert "=".join(words) == f"--drop={text}"
    assert not words[-1].startswith("--help")


def tried(alert, side, make, count=12):
    tags = {"retry_of": str(alert["id"]), "retry": "r1", "retry_change": "--seed 1", "side": side}
    return asked(make, count, tags)


def test_a_retry_is_a_result_on_the_timeline_and_nothing_to_the_rules(feed, owner):
    (alert,) = feed(*asked(diverse, 30), *asked(collapsed, 12), *asked(collapsed, 2))
    assert "Download 12 tasks" in (page := owner.get(alert["url"]).text)
    assert "up to 72 calls" in page
    tasks = [json.loads(line) for line in b"".join(owner.get(f"{alert['url']}tasks/")).splitlines()]
    assert [task["tags"] for task in tasks] == [{"retry_of": str(alert["id"])}] * 12

    assert feed(*tried(alert, "unchanged", collapsed), *tried(alert, "changed", diverse)) == [alert]
    timeline = owner.get(alert["url"]).text.partition('class="timeline"')[2]
    assert "more diversity" in timeline
    assert "+2.00 ideas a batch" in timeline
    assert "Retry with <code>--seed 1</code>" in timeline
    link = html.unescape(re.search(r'href="([^"]*)">See the comparison', timeline)[1])
    assert "more diversity" in owner.get(link).text


def test_a_retry_whose_gain_may_come_from_undecided_answers_says_so(feed, owner):
    def answering(text):
        return lambda **fields: fields | {"phase_responses": [text] * 3, "expected": "teal"}

    (alert,) = feed(*asked(diverse, 30), *asked(collapsed, 12))
    feed(*tried(alert, "unchanged", answering("pink")), *tried(alert, "changed", answering("teal")))
    timeline = owner.get(alert["url"]).text.partition('class="timeline"')[2]
    assert "more right answers" in timeline
    assert "Undecided answers alone could explain this" in timeline


def test_a_retry_opens_no_alert_but_a_tag_of_that_name_hides_none(feed):
    assert feed(*tried({"id": 9}, "unchanged", collapsed)) == []
    assert len(feed(collapsed(tags={"retry": 2}))) == 1


def test_an_alert_shows_what_was_agreed_on_as_text(feed, owner):
    answers = ["<think>5?</think>The answer is 26.", "26"]
    (alert,) = feed({"prompt": "<i>6 * 3</i>?", "phase_responses": answers, "expected": 18})
    said = "<q>&lt;i&gt;6 * 3&lt;/i&gt;?</q>, they said <q><b>26</b></q> where 18 was expected."
    assert said in owner.get(alert["url"]).text
