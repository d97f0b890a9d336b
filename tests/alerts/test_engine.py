from datetime import timedelta

import pytest
from django.apps import apps
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from dashboard.alerts import engine, rules
from dashboard.alerts.models import Alert, AlertBatch
from dashboard.alerts.observations import observe
from dashboard.batches import drafts, store
from dashboard.batches.models import Batch
from dashboard.batches.records import OnConflict
from dashboard.batches.upkeep import project_deletion, retention
from dashboard.ingest import shapes
from dashboard.work.models import Due
from tests.support.meaning import give_meaning
from tests.support.queries import count_queries
from tests.support.records import ago, collapsed, converged, diverse, reference_file, unmeasured


def brief(alerts):
    return [(alert["domain"], alert["state"], alert["batches"]) for alert in alerts]


def stored_at(project, arrival, record, **fields):
    read = shapes.read(record)
    for name, value in fields.items():
        setattr(read, name, value)
    store.save(project, [drafts.draft(project, read, arrival)])


def later(**length):
    return timezone.now() + timedelta(**length)


def test_the_reference_run_opens_one_alert_with_its_18_collapsed_batches(api, feed):
    assert api.post(reference_file("runs/run_task.jsonl").read_bytes()).status_code == 200
    assert brief(feed()) == [("coding", "open", 18)]


@pytest.mark.usefixtures("each_collapse")
def test_later_collapses_join_and_three_measured_batches_in_a_row_resolve(feed):
    assert brief(feed(collapsed(), diverse(), diverse(), collapsed())) == [("_default", "open", 2)]
    assert brief(feed(diverse(), converged(), unmeasured())) == [("_default", "open", 2)]
    assert brief(feed(diverse())) == [("_default", "resolved", 2)]
    assert brief(feed(collapsed()))[1:] == [("_default", "open", 1)]


def test_each_domain_and_each_project_is_watched_by_itself(feed, other_api):
    other_api.send(collapsed(domain="c"))
    engine.evaluate_next()
    records = [collapsed(domain="a"), collapsed(domain="b"), *[diverse(domain="b")] * 3]
    assert brief(feed(*records)) == [("a", "open", 1), ("b", "resolved", 1)]
    assert brief(other_api.get("alerts")["results"]) == [("c", "open", 1)]


def test_failed_answers_flagged_as_collapsed_raise_no_alert(feed):
    assert feed(unmeasured(), collapsed(students=["a"], phase_responses=["x"])) == []


def test_a_bare_score_alerts_when_collapsed(feed):
    record = {"vendi_score": 1.0, "collapsed": True, "selected_student": "a"}
    assert brief(feed(record)) == [("_default", "open", 1)]


@pytest.mark.usefixtures("each_collapse")
def test_history_neither_opens_joins_nor_resolves(feed):
    assert feed(diverse(), collapsed(timestamp=ago(days=7))) == []
    old = [collapsed(timestamp=ago(hours=2)), *(diverse(timestamp=ago(days=n)) for n in (1, 2, 3))]
    assert brief(feed(collapsed(), *old)) == [("_default", "open", 1)]


def test_the_same_record_twice_counts_once(feed):
    feed(collapsed(id=1))
    assert brief(feed(collapsed(id=1))) == [("_default", "open", 1)]


def test_the_default_rule_does_not_come_back_once_deleted(project, feed):
    for rule in rules.rules_of(project):
        rules.delete(rule, "tests")
    assert feed(collapsed()) == []
    assert rules.rules_of(project) == []


def test_a_rule_for_one_domain_ignores_the_others(feed, only_rule):
    only_rule("count", domain="b")
    assert brief(feed(collapsed(domain="a"), collapsed(domain="b"))) == [("b", "open", 1)]


def test_a_rule_for_one_domain_stands_in_for_the_wider_one_there(project, feed, hook, deliver):
    chosen, other = hook(), hook()
    feed(collapsed(domain="before"))
    deliver()
    for domain in ("before", "after"):
        narrow = rules.new(project, "count")
        narrow.name, narrow.domain, narrow.channel_ids = "Narrow", domain, [chosen.channel.pk]
        rules.save(narrow, "tests")
    alerts = feed(collapsed(domain="after"), collapsed(domain="elsewhere"))
    deliver()
    assert [(each["domain"], each["rule"], each["state"]) for each in alerts] == [
        ("before", "Diversity collapse", "resolved"),
        ("after", "Narrow", "open"),
        ("elsewhere", "Diversity collapse", "open"),
    ]
    assert {each.json["data"]["domain"] for each in other.requests} == {"before", "elsewhere"}
    rules.delete(narrow, "tests")
    assert feed(*[collapsed(domain="after")] * 5)[-1]["rule"] == "Diversity collapse"


def test_a_collapse_that_waited_in_a_spool_alerts_and_says_that_it_is_late(feed, mailbox, deliver):
    box = mailbox()
    backlog = [collapsed(timestamp=ago(minutes=130)), collapsed(timestamp=ago(minutes=120))]
    (alert,) = feed(diverse(timestamp=ago(hours=3)), *backlog)
    deliver()
    assert alert["summary"] == "2 batches collapsed (arrived late)"
    assert "This alert is late" in box.mails[0].get_content()


@pytest.mark.parametrize(
    ("before", "hours", "after"),
    [([], 25, []), ([0], 2, []), ([1.5], 2, []), ([], 2, [0]), ([], 2, [1.9, 1.8, 1.7])],
)
@pytest.mark.parametrize("is_one_request", [True, False])
def test_a_late_collapse_alerts_nobody_if_it_is_old_or_overtaken(
    feed, before, hours, after, is_one_request
):
    earlier, later = ([diverse(timestamp=ago(hours=h)) for h in part] for part in (before, after))
    if not is_one_request:
        earlier = feed(*earlier)
    assert feed(*earlier, collapsed(timestamp=ago(hours=hours)), *later) == []


def test_batches_found_converged_later_raise_one_alert_and_count_once(project, feed, only_rule):
    only_rule("count", at_least=3, of_last=5, converged_too=True)
    assert feed(diverse(), diverse()) == []
    for similarity in (0.99, 0.1, 0.99):
        give_meaning(project, similarity)
        assert feed() == []
    feed(diverse())
    for similarity, state in ((0.99, "open"), (0.1, "resolved"), (0.99, "resolved")):
        give_meaning(project, similarity)
        assert brief(feed()) == [("_default", state, 3)]


def test_a_batch_judged_anew_is_not_a_second_step_towards_recovery(project, feed):
    feed(collapsed(), diverse())
    for similarity in (0.99, 0.1, 0.99):
        give_meaning(project, similarity)
        assert brief(feed()) == [("_default", "open", 1)]


def test_a_batch_that_a_late_answer_makes_measurable_alerts(project, feed):
    one_answer = collapsed(id="t", students=["a"], phase_responses=["x"])
    stored_at(project, timezone.now(), one_answer, on_conflict=OnConflict.REPLACE)
    assert feed(diverse()) == []
    stored_at(project, timezone.now(), collapsed(id="t"), on_conflict=OnConflict.REPLACE)
    assert brief(feed()) == [("_default", "open", 1)]


def test_a_new_threshold_raises_no_alert_about_old_batches(project, feed, only_rule):
    only_rule("count", converged_too=True)
    stored_at(project, later(days=-2), diverse())
    feed()
    give_meaning(project, 0.99)
    assert feed() == []


def test_recovery_waits_for_meaning_scores_but_not_for_ever(project, feed, only_rule, settings):
    settings.MEANING_ENABLED = True
    only_rule("count", converged_too=True)
    assert brief(feed(converged(), diverse(), diverse(), diverse())) == [("_default", "open", 1)]
    give_meaning(project, 0.99)
    assert brief(feed(diverse(), diverse(), diverse())) == [("_default", "open", 4)]
    engine.evaluate(project, later(seconds=31))
    assert brief(feed()) == [("_default", "resolved", 4)]


def test_a_replay_takes_its_times_from_the_batches(project):
    start = later(days=-20).replace(microsecond=0)
    for hours, record in enumerate([collapsed(), diverse(), diverse(), diverse()]):
        stored_at(project, start + timedelta(hours=hours), record)
    engine.evaluate(project, start + timedelta(hours=2))
    assert Alert.objects.values_list("opened_at", "resolved_at").get() == (start, None)
    engine.evaluate(project, start + timedelta(hours=9))
    assert Alert.objects.get().resolved_at == start + timedelta(hours=3)


def test_silence_fires_once_for_each_active_domain_and_a_batch_ends_it(project, feed, only_rule):
    feed(diverse(domain="a"), diverse(domain="retired", timestamp=ago(days=9)))
    only_rule("silence", minutes=10)
    feed(diverse(domain="b"))
    engine.evaluate(project, later(minutes=9))
    assert feed() == []
    for minutes in (11, 30):
        engine.evaluate(project, later(minutes=minutes))
    assert brief(feed()) == [("a", "open", 0), ("b", "open", 0)]
    stored_at(project, later(minutes=31), unmeasured(domain="a"))
    engine.evaluate(project, later(minutes=32))
    assert brief(feed()) == [("a", "resolved", 0), ("b", "open", 0)]


def test_silence_fires_for_a_named_domain_that_never_sent(project, feed, only_rule):
    only_rule("silence", domain="nightly", minutes=10)
    engine.evaluate(project, later(minutes=11))
    assert brief(feed()) == [("nightly", "open", 0)]


def test_a_backlog_is_not_taken_for_silence(project, feed, only_rule, monkeypatch):
    monkeypatch.setattr(engine, "STEP", 2)
    only_rule("silence", minutes=10)
    feed(diverse())
    give_meaning(project, 0.99)
    for minutes in range(0, 60, 5):
        stored_at(project, later(minutes=minutes), diverse())
    engine.evaluate(project, later(minutes=58))
    assert feed() == []


def test_a_new_baseline_rule_learns_from_imported_history(feed, only_rule):
    def scored(score, **fields):
        return {"vendi_score": score, "students": list("abcde"), **fields}

    feed(*(scored(4.2, timestamp=ago(days=2, minutes=-n)) for n in range(100)))
    only_rule("baseline")
    (alert,) = feed(*[scored(3.4)] * 25)
    assert alert["summary"] == "Normalised diversity fell 25%, from 0.80 to 0.60"
    assert alert["batches"] == 25


@pytest.mark.usefixtures("each_collapse")
def test_changing_a_condition_resolves_its_alert_and_renaming_does_not(project, feed):
    feed(collapsed())
    rule = rules.rules_of(project)[0]
    rule.name = "Renamed"
    rules.save(rule, "tests")
    assert [(alert["rule"], alert["state"]) for alert in feed()] == [("Renamed", "open")]
    rule.parameters |= {"at_least": 2, "of_last": 2}
    rules.save(rule, "tests")
    assert brief(feed(collapsed())) == [("_default", "resolved", 1)]
    assert brief(feed(collapsed()))[1:] == [("_default", "open", 2)]


def test_an_alert_outlives_its_batches(api, project, feed):
    (alert,) = feed(collapsed())
    api.send(collapsed())
    store.delete(project, list(project.batches.values_list("pk", flat=True)))
    assert brief(feed()) == [("_default", "open", 1)]
    assert api.get(f"alerts/{alert['id']}")["latest_batches"] == []


def test_an_idle_worker_only_reads_and_refreshes_no_page(feed):
    feed(collapsed())
    with CaptureQueriesContext(connection) as queries:
        assert engine.evaluate_next() is False
    assert {query["sql"].lstrip("(").split()[0] for query in queries} == {"SELECT"}


@pytest.mark.usefixtures("each_collapse")
def test_neither_batches_nor_alerts_cost_a_query_each(api, project, feed):
    feed(diverse())
    counts = []
    for alerts in (2, 40):
        api.send(*[collapsed(domain=str(alerts)), *[diverse(domain=str(alerts))] * 3] * alerts)
        counts.append(count_queries(lambda: engine.evaluate(project)))
    assert counts[0] == counts[1]
    assert Alert.objects.count() == 4
    assert not Due.objects.filter(job="alerts").exists()


@pytest.mark.parametrize(
    "record",
    [
        diverse(),
        {"vendi_score": 2.0},
        diverse(phase_responses=["one answer", None, "another"]),
        diverse(phase_responses=["one answer", None, "another"], vendi_score=2.6),
    ],
)
def test_rules_see_the_normalised_score_that_the_charts_use(api, record):
    api.send(record)
    ((_, observation),) = observe(Batch.objects.all())
    assert observation.normalised == Batch.objects.get().normalised


@pytest.mark.django_db(transaction=True)
def test_links_to_pruned_batches_go_and_the_alert_stays(project, feed):
    for days in (9, 0):
        stored_at(project, later(days=-days), collapsed())
    feed()
    retention.configure(project, None, 5)
    while retention.advance_next() or engine.prune_next():
        pass
    assert brief(feed()) == [("_default", "open", 2)]
    assert [member.batch for member in AlertBatch.objects.all()] == [project.batches.get()]


@pytest.mark.django_db(transaction=True)
def test_deleting_a_project_leaves_nothing_of_its_alerts(api, project, feed, hook):
    hook()
    feed(collapsed())
    api.send(collapsed(domain="still due"))
    project_deletion.delete_project(project)
    while engine.evaluate_next() or retention.advance_next():
        pass
    assert [m for m in apps.get_app_config("alerts").get_models() if m.objects.exists()] == []
