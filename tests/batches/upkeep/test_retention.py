import hashlib
import random
from datetime import timedelta
from pathlib import Path

import pytest
from django.db import connection
from django.utils import timezone

from dashboard.batches import search, store
from dashboard.batches.models import Batch, BatchLabel, Content
from dashboard.batches.upkeep import recount, retention, scrubbing
from dashboard.common.db import chunked, is_sqlite, query
from dashboard.projects.models import Project
from tests.batches.upkeep.conftest import PAGE, settle
from tests.support.queries import count_queries
from tests.support.records import ago, collapsed, diverse
from tests.transfer.conftest import json_lines, load

pytestmark = pytest.mark.usefixtures("small_steps")


@pytest.fixture
def sqlite_only():
    if not is_sqlite():
        pytest.skip("looks into SQLite's files")


def with_texts():
    return set(Content.objects.values_list("batch__source_id", flat=True))


def test_nothing_is_removed_by_default(api):
    api.send(diverse(id="old", timestamp=ago(days=3000)))
    assert settle() == 0
    assert with_texts() == {"old"}


def test_old_texts_go_and_their_scores_stay(api, project, other_api):
    old = api.stored(diverse(id="old", timestamp=ago(days=9), prompt="zebra", note="private"))
    api.send(diverse(id="young", timestamp=ago(days=6, hours=23), prompt="zebra"))
    other_api.send(diverse(id="theirs", timestamp=ago(days=9)))
    search.catch_up(project)
    retention.configure(project, 7, None)
    settle()

    assert with_texts() == {"young", "theirs"}
    after = api.get(f"batches/{old['id']}")
    assert (after["prompt"], after["phase_responses"], after["extra"]) == (None, [], {})
    assert (after["vendi_score"], after["verdict"]) == (old["vendi_score"], "diverse")
    assert Batch.objects.get(uid=old["id"]).excerpt == ""
    assert [batch["source_id"] for batch in api.get("batches", q="zebra")["results"]] == ["young"]
    assert list(recount.wrong_days(project)) == []


def test_many_batches_with_one_time_all_lose_their_texts(api, project):
    api.send(*(diverse(id=n, timestamp="2020-02-02") for n in range(10)))
    api.send(diverse(id="later", timestamp="2020-02-03"))
    retention.configure(project, 7, None)
    assert settle() >= 4
    assert with_texts() == set()


def test_text_that_arrives_too_old_is_never_stored(api, project):
    retention.configure(project, 7, None)
    record = diverse(id="late", timestamp=ago(days=9), prompt="zebra")
    assert api.stored(record)["texts_dropped"]
    batch = Batch.objects.get()
    assert (batch.excerpt, batch.meaning_state) == ("", Batch.Meaning.NOT_POSSIBLE)
    assert api.send(record)[0]["status"] == "duplicate"
    assert with_texts() == set()
    assert list(recount.wrong_days(project)) == []


def test_a_longer_limit_admits_texts_again_and_they_age_out_in_turn(api, project, monkeypatch):
    api.send(diverse(id="first", timestamp=ago(days=9)))
    retention.configure(project, 7, None)
    settle()
    retention.configure(project, 30, None)
    api.send(diverse(id="behind the sweep", timestamp=ago(days=20)))
    settle()
    assert with_texts() == {"behind the sweep"}

    later = timezone.now() + timedelta(days=12)
    monkeypatch.setattr(timezone, "now", lambda: later)
    settle()
    assert with_texts() == set()


def test_trends_outlive_batches_and_nothing_enters_them_twice(api, project, member):
    old = [collapsed(id=n, timestamp=ago(days=40 + n), tags={"a": "b"}) for n in range(7)]
    api.send(*old, diverse(id="young", timestamp=ago(days=29, hours=23)))
    before = api.get("trend", bucket="day"), api.get("summary")
    retention.configure(project, None, 30)
    assert settle() >= 3

    assert [batch["source_id"] for batch in api.get("batches")["results"]] == ["young"]
    assert BatchLabel.objects.count() == 3
    assert api.post(old).json()["skipped"] == 7
    assert (api.get("trend", bucket="day"), api.get("summary")) == before
    project.refresh_from_db()
    assert project.pruned_before.isoformat() == f"{ago(days=30)[:10]}T00:00:00+00:00"
    assert list(recount.wrong_days(project, repair=True)) == []
    assert b"Retention removes the batches before" in member.get("/p/default/batches/").content

    retention.configure(project, None, None)
    assert api.post(old).json()["skipped"] == 7


def test_lifting_a_limit_that_pruned_nothing_admits_old_records_again(api, project):
    retention.configure(project, None, 30)
    settle()
    assert api.send(diverse(timestamp="2020-02-02"))[0]["status"] == "skipped"
    retention.configure(project, None, None)
    assert api.send(diverse(timestamp="2020-02-02"))[0]["status"] == "created"


def test_an_idle_step_writes_nothing_and_does_not_grow_with_the_data(api, project):
    def idle():
        assert not retention.advance_next()

    api.send(diverse(timestamp=ago(days=40)), diverse(timestamp=ago(days=9)), diverse())
    retention.configure(project, 7, 30)
    settle()
    few = count_queries(idle)
    api.send(*(diverse(domain=f"d{n}", timestamp=ago(days=n)) for n in range(30)))
    settle()
    revision = Project.objects.get().revision
    assert count_queries(idle) <= few
    assert Project.objects.get().revision == revision


def test_an_owner_sets_and_lifts_the_limits(owner, member, project):
    assert member.post(f"{PAGE}retention/", {"texts_days": 7}).status_code == 403
    owner.post(f"{PAGE}retention/", {"texts_days": " 7 ", "batches_days": "90"})
    assert b"kept for 90 days, and their texts for 7 days" in member.get(PAGE).content
    owner.post(f"{PAGE}retention/", {"texts_days": "", "batches_days": ""})
    assert b"kept for good, with their texts" in member.get(PAGE).content


@pytest.mark.parametrize("days", ["0", "-1", "1.5", "week", "9" * 30])
def test_a_bad_number_of_days_changes_nothing(owner, project, days):
    response = owner.post(f"{PAGE}retention/", {"texts_days": 7, "batches_days": days})
    assert b"errorlist" in response.content
    assert Project.objects.get().keep_texts_days is None


def word(number):
    return hashlib.sha256(str(number).encode()).hexdigest()[:40]


def words_in_files(numbers):
    name = Path(connection.settings_dict["NAME"])
    content = b"".join(file.read_bytes() for file in name.parent.glob(f"{name.name}*"))
    # The index shares the start of a word with its neighbour, so look for the end.
    return {number for number in numbers if word(number)[10:].encode() in content}


def marked(number, days):
    answers = [f"{word(number)} one", f"two {word(number)} " + "long " * 1500]
    return {"id": number, "timestamp": ago(days=days), "phase_responses": answers}


@pytest.mark.django_db(transaction=True)
def test_no_word_of_a_removed_text_stays_in_the_files(sqlite_only, api, project, monkeypatch):
    monkeypatch.setattr(retention, "BATCHES_A_STEP", 50)
    monkeypatch.setattr(scrubbing, "PAGES_A_STEP", 1)
    for first in range(0, 300, 30):
        api.send(*(marked(n, [40, 10, 0][n % 3]) for n in range(first, first + 30)))
        search.catch_up(project)
    assert words_in_files(range(300)) == set(range(300))

    retention.configure(project, 7, 30)
    settle()
    assert words_in_files(range(300)) == set(range(2, 300, 3))

    store.delete(project, [Batch.objects.get(source_id="2").pk])
    settle()
    assert words_in_files(range(300)) == set(range(5, 300, 3))
    assert len(api.get("batches", q=word(5))["results"]) == 1
    query("INSERT INTO batches_search (batches_search) VALUES ('delete-all')")


@pytest.mark.django_db(transaction=True)
def test_no_copy_stays_where_sqlite_has_moved_a_row(sqlite_only, api, project):
    chance = random.Random(3)
    texts = [word(n) + " x" * chance.randrange(200) for n in range(1200)]
    api.send(*({"id": n, "phase_responses": [text, "b"]} for n, text in enumerate(texts)))
    ids = list(Batch.objects.order_by("pk").values_list("pk", flat=True))
    gone = chance.sample(range(1200), 900)
    for some in chunked(gone, 25):
        store.drop_texts(project, [ids[n] for n in some])
    settle()
    assert words_in_files(range(1200)) == set(range(1200)) - set(gone)


def test_the_space_of_dropped_texts_is_used_again(sqlite_only, api, project, monkeypatch):
    def pages_in_use():
        return query("PRAGMA page_count")[0][0] - query("PRAGMA freelist_count")[0][0]

    monkeypatch.setattr(retention, "BATCHES_A_STEP", 50)
    empty = pages_in_use()
    api.send(*(marked(n, 10) for n in range(200)))
    taken, size = pages_in_use() - empty, query("PRAGMA page_count")[0][0]
    retention.configure(project, 7, None)
    settle()
    api.send(*(marked(n, 0) for n in range(200, 400)))
    assert query("PRAGMA page_count")[0][0] - size < taken * 0.2


def test_the_index_survives_years_of_daily_scrubs(sqlite_only, api, project):
    api.send(diverse(prompt="zebra"))
    search.catch_up(project)
    for day in range(2100):
        query("INSERT INTO batches_search (rowid, words) VALUES (%s, 'other')", [10**9 + day])
        scrubbing._start()
    assert len(api.get("batches", q="zebra")["results"]) == 1


def test_a_pruned_record_without_a_time_is_not_counted_again(api, project, monkeypatch):
    file = json_lines(collapsed(), collapsed(), diverse(id=1))
    load(project, file)
    later = timezone.now() + timedelta(days=40)
    monkeypatch.setattr(timezone, "now", lambda: later)
    retention.configure(project, None, 30)
    settle()
    assert load(project, file + json_lines(diverse())).counts == {"skipped": 3, "created": 1}
    assert api.get("summary")["batches"] == 4


def test_a_long_running_import_sees_a_limit_lifted(project):
    retention.configure(project, None, 30)
    settle()
    followers = Project.objects.get()
    retention.configure(Project.objects.get(), None, None)
    assert load(followers, json_lines(diverse(timestamp=ago(days=99)))).counts == {"created": 1}


@pytest.mark.parametrize(("texts_days", "batches_days"), [(30, None), (None, 30)])
def test_a_step_ends_once_it_has_removed_enough_text(
    api, project, monkeypatch, texts_days, batches_days
):
    monkeypatch.setattr("dashboard.batches.upkeep.steps.CHARACTERS", 15_000)
    api.send(*(diverse(prompt="word " * 2_000, timestamp=ago(days=40 + n)) for n in range(5)))
    retention.configure(project, texts_days, batches_days)
    left = []
    for _ in range(3):
        retention.advance_next()
        left.append(Content.objects.count())
    assert left == [3, 1, 0]
