import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dashboard.batches import canonical
from dashboard.batches.models import Domain
from dashboard.ingest.fields import KNOWN
from diversity.vendi import vendi_score
from tests.support.records import (
    DIFFERENT,
    ago,
    as_sent,
    collapsed,
    converged,
    diverse,
    reference_file,
    unmeasured,
)


def counts(answer):
    return [answer[name] for name in ("created", "duplicates", "skipped", "rejected")]


def entry(**choice):
    """A Decision Log entry."""
    return {
        "id": "0c5c7fd0",
        "timestamp": "2026-08-07T10:48:08+00:00",
        "context": {"domain": "sql", "students": ["a", "b", "c"]},
        "choice": {"isolated_phases": True, "vendi_score": 2.5, "collapsed": False, **choice},
        "outcome": None,
    }


@pytest.mark.parametrize(
    ("name", "sent", "verdicts"),
    [
        ("run_task.jsonl", [142, 0, 0, 0], [120, 18, 4]),
        ("isolation_result.jsonl", [21, 0, 0, 0], [21, 0, 0]),
        ("decision_log.json", [142, 0, 63, 0], [120, 18, 4]),
    ],
)
def test_the_harness_files_give_their_known_counts(api, name, sent, verdicts):
    assert counts(api.post(reference_file(f"runs/{name}").read_bytes()).json()) == sent
    summary = api.get("summary")
    assert [summary["diverse"], summary["collapsed"], summary["unmeasured"]] == verdicts


@pytest.mark.parametrize(
    ("record", "verdict"),
    [
        (diverse(), "diverse"),
        (collapsed(), "collapsed"),
        (converged(), "converged"),
        (unmeasured(), "unmeasured"),
        (collapsed(collapsed=False), "converged"),
        (diverse(collapsed=True), "collapsed"),
        (diverse(diversity_threshold=3), "collapsed"),
        ({"phase_responses": ["one", " ", "__REDACTED__", "FILTERED"]}, "unmeasured"),
        ({"phase_responses": ["x", {"response": "x", "error": "timeout"}]}, "unmeasured"),
        ({"vendi_score": 1.0, "collapsed": True, "selected_student": "a"}, "collapsed"),
        ({"vendi_score": 1.04}, "collapsed"),
        ({"vendi_score": 1.05}, "diverse"),
        ({"vendi_score": 1.0, "students": ["a"]}, "unmeasured"),
        ({"phases": [], "vendi_score": 0.0, "collapsed": True}, "unmeasured"),
    ],
)
def test_the_first_rule_that_holds_gives_the_verdict(api, record, verdict):
    assert api.stored(record)["verdict"] == verdict


def test_absent_values_are_computed_from_the_usable_responses(api):
    batch = api.stored(
        {"phase_responses": [None, "Use a set.", "Sort it first.", "Sort it first!"]}
    )
    assert batch["vendi_score"] == pytest.approx(
        vendi_score(["Use a set.", "Sort it first.", "Sort it first!"])
    )
    assert (batch["selected_student"], batch["selected_index"]) == ("student-3", 2)
    assert (batch["response"], batch["domain"]) == ("Sort it first.", "_default")


def test_the_senders_values_are_stored_as_sent(api):
    batch = api.stored(diverse(vendi_score=1.7, selected_student="c", cost={"usd": 0.1}))
    assert (batch["vendi_score"], batch["selected_index"]) == (1.7, 2)
    assert batch["computed_vendi_score"] == pytest.approx(vendi_score(DIFFERENT))
    assert batch["extra"] == {"cost": {"usd": 0.1}}


def test_the_promoted_answer_tells_repeated_names_apart(api):
    record = diverse(students=["m"] * 3, selected_student="m", response=DIFFERENT[2])
    assert api.stored(record)["selected_index"] == 2


@pytest.mark.parametrize(
    "record",
    [
        {"students": ["a", "b"], "phase_responses": ["x", "y"]},
        {"phase_responses": {"a": "x", "b": "y"}},
        {"students": ["a", "b"], "phase_responses": {"b": "y", "a": "x"}},
        {
            " Phase Responses": [
                {"STUDENT": " a ", "response": "x"},
                {"student": "b", "Response": "y"},
            ]
        },
        {"phases": [{"student_id": "a", "response": "x"}, {"student_id": "b", "response": "y"}]},
    ],
)
def test_every_form_of_responses_gives_the_same_phases(api, record):
    assert as_sent(api.stored(record)) == [
        {"student": "a", "response": "x"},
        {"student": "b", "response": "y"},
    ]


@pytest.mark.parametrize(
    ("text", "field", "cause"),
    [
        ('{"vendi_score": NaN}', "vendi_score", "NaN is not a score"),
        ('{"vendi_score": 1e999}', "vendi_score", "not a score"),
        ('{"vendi_score": true}', "vendi_score", "not a score"),
        ('{"vendi_score": -1}', "vendi_score", "from 0 to 256"),
        (
            '{"students": [1, 2, 3], "phase_responses": ["x", "y"]}',
            "phase_responses",
            "3 students but 2",
        ),
        ('{"vendi_score": 2, "collapsed": "maybe"}', "collapsed", "neither true nor false"),
        ('{"vendi_score": 2, "timestamp": "1999-12-31"}', "timestamp", "before 2000"),
        ('{"vendi_score": 2, "timestamp": "2999-01-01"}', "timestamp", "a day ahead"),
        ('{"vendi_score": 2, "mode": "solo"}', "mode", "isolated, shared"),
        ('{"vendi_score": 2, "drop_rate": 2}', "drop_rate", "from 0 to 1"),
        ('{"vendi_score": 2, "tags": {"a": {}}}', "tags", "flat"),
        ('{"vendi_score": 2, "Vendi Score": 3}', "vendi_score", "twice"),
        ('{"vendi_score": 2, "tags": [["a"]]}', "tags", "a list is not a name"),
        ('{"phase_responses": [{"response": "x", "seed": "a"}]}', "phase_responses", "seed"),
        ('{"domain": "x"}', "phase_responses", "needs"),
        ("7", None, "must be an object"),
        pytest.param(json.dumps(diverse(domain="d" * 201)), "domain", "limit of 200", id="label"),
        pytest.param(
            json.dumps({"phase_responses": ["x"] * 257}),
            "phase_responses",
            "limit of 256",
            id="students",
        ),
        pytest.param('{"x": ' + "[" * 64 + "]" * 64 + "}", "x", "limit of 64", id="nesting"),
        pytest.param('{"x": ' + "[" * 99_999 + "]" * 99_999 + "}", None, "limit of 64", id="stack"),
        pytest.param('{"x": ' + "9" * 9_999 + "}", None, "digits", id="digits"),
    ],
)
def test_a_bad_record_is_rejected_by_name_and_costs_no_other(api, text, field, cause):
    good = json.dumps(diverse())
    response = api.post(f"{good}\n{text}\n{good}")
    assert (response.status_code, counts(response.json())) == (207, [2, 0, 0, 1])
    result = response.json()["results"][1]
    assert (result["index"], result["field"]) == (1, field)
    assert cause in result["error"]


def test_input_just_inside_each_limit_is_stored(api):
    nested = json.loads("[" * 63 + "]" * 63)
    record = {"phase_responses": list(map(str, range(256))), "domain": "d" * 200, "x": nested}
    assert len(api.stored(record)["students"]) == 256


def test_the_domain_past_the_limit_is_rejected(api, project):
    Domain.objects.bulk_create(Domain(project=project, name=str(n)) for n in range(999))
    results = api.post([diverse(domain=name) for name in ("last", "extra", "7")]).json()["results"]
    assert [result["status"] for result in results] == ["created", "rejected", "created"]
    assert "1,000 domains" in results[1]["error"]


@pytest.mark.parametrize(
    ("body", "headers", "status", "cause"),
    [
        (b"", {}, 400, "empty"),
        (b"hello", {}, 400, "not valid JSON"),
        (b'{"vendi_score": -1}', {}, 422, "not a score"),
        (gzip.compress(b"{}" * 999)[:-9], {"Content-Encoding": "gzip"}, 400, "cut off"),
        (b"{}", {"Content-Encoding": "gzip"}, 400, "gzip"),
        (b"{}", {"Content-Encoding": "br"}, 400, "use gzip"),
        (gzip.compress(b" " * (2**25 + 1), 1), {"Content-Encoding": "gzip"}, 413, "32 MiB"),
        (b"{}" * 10_001, {}, 413, "10,000 records"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_body_that_cannot_be_used_gets_its_status_and_cause(api, body, headers, status, cause):
    response = api.post(body, **headers)
    assert response.status_code == status
    assert cause in response.json()["error"]


def test_unstorable_characters_become_replacement_characters(api):
    batch = api.stored({"phase_responses": ["a\0b", "x\ud83e"], "domain": "d\0", "k\0": ["\udc00"]})
    assert [phase["response"] for phase in batch["phase_responses"]] == ["a\ufffdb", "x\ufffd"]
    assert (batch["domain"], batch["extra"]) == ("d\ufffd", {"k\ufffd": ["\ufffd"]})


def test_numbers_that_json_lacks_become_null_in_unknown_fields(api):
    assert api.stored(diverse(loss=[float("nan"), 1.5]))["extra"] == {"loss": [None, 1.5]}


def test_entries_that_are_no_fan_out_are_skipped(api):
    other_decision = entry() | {"choice": {"context_injected": True}}
    answer = api.post([other_decision, {"status": "success", "response": "Done."}]).json()
    assert counts(answer) == [0, 0, 2, 0]


def test_records_without_a_time_keep_their_order(api):
    api.send(*(diverse(id=n) for n in range(30)))
    listed = [batch["source_id"] for batch in api.get("batches")["results"]]
    assert listed == [str(n) for n in reversed(range(30))]


class TestIdentity:
    def test_the_same_id_and_content_is_a_duplicate_however_it_is_spelt(self, api):
        first = api.send(diverse(id=7, drop_rate=0.5, x={"a": 1, "b": 2}))[0]
        again = api.send(diverse(ID="7", drop_rate="0.5", x={"b": 2.0, "a": 1}, mode=""))[0]
        assert (again["status"], again["id"]) == ("duplicate", first["id"])

    def test_the_same_id_with_other_content_is_a_conflict(self, api):
        answer = api.post([diverse(id="x"), collapsed(id="x")]).json()
        assert "conflict" in answer["results"][1]["error"]
        assert api.post(collapsed(id="x")).status_code == 422
        assert api.get("summary")["collapsed"] == 0

    def test_a_time_without_an_id_identifies_by_content(self, api):
        moment = ago(hours=2)
        records = [diverse(timestamp=moment)] * 2 + [collapsed(timestamp=moment)]
        assert counts(api.post(records).json()) == [2, 1, 0, 0]

    def test_neither_id_nor_time_is_always_new_unless_the_request_has_a_key(self, api):
        twice = [collapsed(), collapsed()]
        assert [counts(api.post(twice).json())[0] for _ in "12"] == [2, 2]
        key = {"Idempotency-Key": "k"}
        assert [counts(api.post(twice, **key).json())[0] for _ in "12"] == [2, 0]

    @pytest.mark.parametrize("together", [True, False])
    @pytest.mark.parametrize("identity", [{"id": "x"}, {}])
    def test_a_record_is_a_duplicate_of_its_export(
        self, api, project, other_api, identity, together
    ):
        record = diverse(timestamp=ago(hours=2), **identity)
        exported = canonical.run_record(project.batches.get(uid=api.send(record)[0]["id"]))
        pair = [exported, record]
        results = other_api.send(*pair) if together else [other_api.send(r)[0] for r in pair]
        assert [result["status"] for result in results] == ["created", "duplicate"]

    def test_identity_holds_within_one_project(self, api, other_api):
        api.send(diverse(id="x"))
        assert other_api.send(collapsed(id="x"))[0]["status"] == "created"

    def test_a_log_entry_is_known_by_id_and_time_whatever_its_outcome(self, api):
        later = entry() | {"timestamp": "2026-09-01T00:00:00Z"}
        filled_in = entry() | {"outcome": "good", "success": True}
        assert counts(api.post([entry(), later, filled_in]).json()) == [2, 1, 0, 0]

    @pytest.mark.parametrize("order", [1, -1])
    @pytest.mark.parametrize("together", [True, False])
    def test_an_entry_and_its_record_count_once_and_keep_the_responses(self, api, order, together):
        pair = [entry(batch_id="run-1"), collapsed(id="run-1", domain="sql")][::order]
        results = api.send(*pair) if together else [api.send(each)[0] for each in pair]
        assert [result["status"] for result in results] == ["created", "duplicate"]
        assert len(api.get(f"batches/{results[0]['id']}")["phase_responses"]) == 3
        assert (api.get("summary")["batches"], api.get("summary")["collapsed"]) == (1, 1)
        assert len(api.get("batches", q="pointers", student="a")["results"]) == 1


anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["response", "student", "seed", "vendi_score", "x"]), inner
        )
    ),
    max_leaves=6,
)


@given(
    st.dictionaries(
        st.sampled_from([*sorted(KNOWN), "phases", "choice", "x"]), anything, max_size=3
    )
)
def test_any_record_is_stored_whole_or_refused_with_a_cause(api, project, fields):
    result = api.post([diverse() | fields]).json()["results"][0]
    if result["status"] == "rejected":
        assert result["error"]
    elif result["status"] == "created":
        api.get(f"batches/{result['id']}")
        exported = canonical.run_record(project.batches.get(uid=result["id"]))
        assert api.send(exported)[0]["status"] == "duplicate"


@pytest.mark.parametrize(
    ("text", "found", "not_found"),
    [
        ("कीमा और काली", "काली", "काम"),
        ("法国的首都是巴黎。", "巴黎", "伦敦"),
        ("Größe ÉTÉ", "été", "ete"),
    ],
)
def test_search_knows_the_words_of_other_scripts(api, text, found, not_found):
    api.send(diverse(prompt=text))
    assert [len(api.get("batches", q=q)["results"]) for q in (found, not_found)] == [1, 0]


@pytest.mark.parametrize("is_one_request", [False, True])
def test_a_full_record_without_a_time_keeps_that_of_its_log_entry(api, is_one_request):
    entry = {"timestamp": "2026-01-02T03:04:05Z", "choice": {"vendi_score": 1, "batch_id": "b"}}
    sent = [entry, diverse(id="b")]
    for part in [sent] if is_one_request else [sent[:1], sent[1:]]:
        api.send(*part)
    (batch,) = api.get("batches")["results"]
    assert (batch["timestamp"], batch["verdict"]) == ("2026-01-02T03:04:05Z", "diverse")
