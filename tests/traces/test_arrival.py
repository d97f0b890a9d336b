"""Spans come late, twice and in any order, and do not stay for ever."""

import re
from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from dashboard.alerts import engine
from dashboard.batches import store
from dashboard.batches.models import Batch
from dashboard.traces import batching, inbox, planning
from dashboard.traces.models import Inbox, Link, Span, Trace
from tests.support.records import diverse
from tests.traces.fixtures import Otlp
from tests.traces.spans import TASK, A, B, C, D, agent, call, new_trace, span, tool_loop

HOUR, DAY = 3_601, 86_401


def a_busy_run():
    root = span(domain="algorithms")
    agents = [agent(name, parent=root) for name in "abc"]
    spans = [root, *agents]
    for own, answer, steps in zip(agents, (A, A, B), (1, 2, 3), strict=True):
        spans += tool_loop(answer, steps, parent=own)
    wrapper = call(C, D, task="Wrapped.", parent=root, at=5)
    spans += [wrapper, call(C, D, task="Wrapped.", parent=wrapper, at=5)]
    for at, answer in ((7, A), (8, D)):
        labelled = span(trace=new_trace(), batch_id="across")
        spans += [labelled, call(answer, parent=labelled, at=at)]
    alone = new_trace()
    return [*spans, call(error="busy", trace=alone), *tool_loop(A, 3, at=2, trace=alone)]


RUN = a_busy_run()


@settings(max_examples=20)
@given(data=st.data())
def test_shuffled_split_and_repeated_spans_give_the_same_batches(otlp, data):
    repeats = data.draw(st.lists(st.sampled_from(RUN), max_size=6))
    spans = data.draw(st.permutations(RUN + repeats))
    with transaction.atomic():
        expected = otlp.batches(*RUN), otlp.api.get("summary")
        transaction.set_rollback(True)
    assert [b["students"] for b in expected[0]] == [list("abc"), ["small"] * 2, ["small"] * 2]
    with transaction.atomic():
        while spans:
            size = data.draw(st.integers(1, 6))
            otlp.send(*spans[:size])
            otlp.wait(data.draw(st.sampled_from([0, 7, 100])))
            spans = spans[size:]
        found = otlp.batches(), otlp.api.get("summary")
        counts = Inbox.objects.values_list("spans", "batches", "calls_in_batches").get()
        transaction.set_rollback(True)
    for batch in found[0] + expected[0]:
        batch.pop("received_at", None)
    assert (found, counts) == (expected, (len(RUN), 3, 6))


def test_a_batch_closes_once_its_trace_is_quiet(otlp):
    otlp.send(call(A), call(B))
    otlp.wait(4)
    otlp.send(call(C))
    otlp.wait(4)
    assert not Batch.objects.exists()
    otlp.wait(3)
    assert Batch.objects.get().size == 3


def test_a_trace_that_is_never_quiet_still_gives_its_batches(otlp):
    otlp.send(call(A, B))
    for _ in range(8):
        otlp.wait(4)
        otlp.send(span())
    assert Batch.objects.count() == 1


@pytest.mark.parametrize("delay", [60, HOUR], ids=["texts kept", "texts dropped"])
@pytest.mark.parametrize("across_traces", [False, True])
def test_a_late_span_joins_its_batch_and_corrects_the_totals(otlp, delay, across_traces):
    def student(answer, at):
        where = {"batch_id": "b", "trace": new_trace()} if across_traces else {}
        return call(answer, task=f"# {at}\n## Task\n{TASK}", at=at, **where)

    (before,) = otlp.batches(student(A, 0), student(A, 1))
    otlp.wait(delay)
    assert Span.objects.exclude(texts=None).exists() == (delay < HOUR)
    (after,) = otlp.batches(student(B, 2))
    assert (before["verdict"], after["id"], after["prompt"]) == ("collapsed", before["id"], TASK)
    assert after["phase_responses"][:2] == before["phase_responses"]
    assert after["phase_responses"][2]["response"] == B
    summary = otlp.api.get("summary")
    assert (summary["batches"], summary["collapsed"], summary["diverse"]) == (1, 0, 1)


def test_students_that_finish_minutes_apart_are_one_batch(otlp):
    for step in [*tool_loop(A, 3, ids="a"), *tool_loop(B, 3, ids="b", at=9)]:
        otlp.send(step)
        otlp.wait(50 * 60)
    assert otlp.answers() == [[A, B]]


def test_a_late_span_can_show_that_there_was_no_batch(otlp):
    wrapper = call(A)
    between = span(parent=wrapper)
    assert otlp.answers(wrapper, call(A, parent=between)) == [[A, A]]
    assert otlp.answers(between) == []
    assert (otlp.api.get("summary")["batches"], Inbox.objects.get().batches) == (0, 0)


@pytest.mark.parametrize("labels", [{}, {"batch_id": "b"}])
def test_once_its_spans_are_forgotten_a_batch_neither_shrinks_nor_doubles(otlp, labels):
    calls = [call(answer, **labels) for answer in (A, B, C)]
    before = otlp.batches(*calls)
    otlp.wait(HOUR)
    otlp.wait(DAY)
    assert not any(table.objects.exists() for table in (Span, Trace, Link))
    assert otlp.batches(calls[0]) == before
    assert otlp.batches(call(D, **labels), call(D, **labels)) == before


def test_spans_in_no_batch_are_dropped(otlp):
    otlp.batches(call(A), call(B, batch_id="alone", trace=new_trace()), span(trace=new_trace()))
    otlp.wait(601)
    assert Span.objects.count() == 2
    otlp.wait(HOUR)
    assert not any(table.objects.exists() for table in (Span, Trace, Link))


def test_a_trace_that_never_ends_stays_bounded_and_keeps_its_batches(otlp, monkeypatch):
    monkeypatch.setattr(inbox, "SPANS_A_TRACE", 4)
    otlp.batches(call(A), call(B), call(C))
    for _ in range(6):
        assert otlp.answers(span()) == [[A, B, C]]
    assert Span.objects.count() == 4


def test_a_late_span_does_not_undo_a_deletion(otlp, project):
    otlp.batches(call(A), call(B))
    store.delete(project, [Batch.objects.get().pk])
    assert otlp.answers(call(C)) == otlp.answers(call(D)) == []


def test_a_late_span_does_not_bring_dropped_texts_back(otlp, project):
    otlp.batches(call(A), call(B))
    store.drop_texts(project, [Batch.objects.get().pk])
    otlp.batches(call(C))
    assert Batch.objects.values_list("size", "content").get() == (2, None)


def test_a_batch_that_was_also_reported_as_a_record_counts_once(otlp):
    record = otlp.api.stored(diverse(id="b"))
    assert otlp.batches(call(A, D, batch_id="b")) == [record]


def test_projects_do_not_share_traces(otlp, other_api):
    Otlp(other_api, otlp.clock).send(call(A, batch_id="b"), call(A))
    assert otlp.answers(call(B, batch_id="b"), call(B)) == []


def test_deleting_a_project_deletes_its_spans(otlp, project):
    otlp.batches(call(A, batch_id="alone"))
    project.delete()
    assert not any(table.objects.exists() for table in (Span, Trace, Link, Inbox))


def test_a_trace_that_cannot_be_settled_holds_up_no_other(otlp):
    otlp.send(call(C, D))
    Span.objects.update(facts="damaged")
    assert otlp.answers(*(call(A, B, trace=new_trace()) for _ in range(3))) == [[A, B]] * 3
    assert "set aside" in Inbox.objects.get().problem
    otlp.wait(HOUR)
    assert not Span.objects.filter(facts="damaged").exists()


def test_a_batch_past_the_limit_of_students_says_so_and_stays_as_it_was(otlp):
    otlp.batches(call(A), call(B))
    assert otlp.answers(*(call(f"No. {n}") for n in range(255))) == [[A, B]]
    assert "257 students is past the limit of 256" in Inbox.objects.get().problem


@pytest.mark.parametrize("rival_settles", [False, True])
def test_a_span_that_comes_while_a_worker_is_scoring_is_not_lost(otlp, monkeypatch, rival_settles):
    plans = planning.plans

    def interrupted(*arguments):
        monkeypatch.setattr(planning, "plans", plans)
        stale = list(plans(*arguments))
        otlp.send(call(C, at=1))
        if rival_settles:
            otlp.clock.ahead += 7
            assert batching.settle_next()
        return stale

    monkeypatch.setattr(planning, "plans", interrupted)
    otlp.batches(call(A), call(B))
    assert otlp.answers() == [[A, B, C]]
    assert Inbox.objects.values_list("batches", "calls_in_batches").get() == (1, 3)


def alerts(api, project):
    engine.evaluate(project)
    return [(a["domain"], a["state"], a["batches"]) for a in api.get("alerts")["results"]]


def test_an_alert_follows_a_batch_that_a_late_span_moves_to_another_domain(otlp, api, project):
    root = span(domain="coding")
    otlp.batches(call(A, parent=root, model="a"), call(A, parent=root, model="b"))
    assert alerts(api, project) == [("harness", "open", 1)]
    otlp.batches(root)
    assert sorted(alerts(api, project)) == [("coding", "open", 1), ("harness", "resolved", 0)]


def test_a_worker_that_is_over_an_hour_late_still_alerts(otlp, api, project, monkeypatch):
    otlp.send(call(A, A, A))
    later = timezone.now() + timedelta(minutes=70)
    monkeypatch.setattr(timezone, "now", lambda: later)
    otlp.wait(70 * 60)
    assert alerts(api, project) == [("harness", "open", 1)]


def test_the_histogram_counts_a_batch_once_however_it_grows(otlp, api):
    root = span()
    (first,) = otlp.batches(call(A, parent=root, model="a"), call(B, parent=root, model="b"))
    otlp.batches(call(C, parent=root, model="c"), call(D, parent=root, model="d"))
    found = re.findall(r"score_(?:count|sum)\S* (\S+)", api.client.get("/metrics").text)
    assert list(map(float, found)) == pytest.approx([1, first["vendi_score"]])
