from dashboard.alerts import engine
from dashboard.batches.upkeep import recompare
from dashboard.projects import heartbeats
from dashboard.work import queue
from dashboard.work.models import Job
from tests.pages.support import words
from tests.support.records import ago, diverse

PAGE = "/p/default/settings/status/"


def gauges(api, name):
    lines = api.client.get("/metrics").text.splitlines()
    own = [line for line in lines if line.startswith(f"diversity_{name}{{")]
    return {line.split('queue="')[1].split('"')[0]: float(line.split()[-1]) for line in own}


def test_each_queue_shows_its_length_and_age(api, other_api, member, project, settings, skip_time):
    settings.MEANING_ENABLED = True
    heartbeats.beat("alerts")
    assert "No work is waiting." in words(member.get(PAGE))
    api.send(diverse(), diverse(timestamp=ago(days=9)))
    other_api.send(diverse())
    engine.evaluate(project)
    skip_time(minutes=5)
    assert "Background work The worker is not running." in words(member.get(PAGE))
    heartbeats.beat("alerts")

    lengths, ages = gauges(api, "queue_length"), gauges(api, "queue_age_seconds")
    assert (lengths["meaning"], lengths["search"], lengths["alerts"]) == (2, 2, 0)
    assert (round(ages["meaning"] / 60), ages["alerts"]) == (5, 0)
    page = words(member.get(PAGE))
    assert "Some work has waited since" in page
    assert "Meaning 2 " in page
    assert "other" not in page.partition("Background work")[2]


def test_work_on_all_stored_batches_counts_down(api, member, project, monkeypatch):
    monkeypatch.setattr(recompare, "STEP", 2)
    api.send(*(diverse(timestamp=ago(days=n)) for n in range(5)))
    queue.add(Job.REINDEX, project)
    assert "Stored batches: search and repeats 5 " in words(member.get(PAGE))
    left = []
    while recompare.advance_next():
        left.append(gauges(api, "queue_length")["reindex"])
    assert left == [3, 1, 0]
