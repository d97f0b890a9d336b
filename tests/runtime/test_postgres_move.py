import json
import re
import sqlite3
from contextlib import closing

import pytest

from tests.support.installs import one_line
from tests.support.load import Visitor, stored_ids
from tests.support.records import HOSTILE, ago, collapsed, diverse
from tests.support.server import Server, eventually

pytestmark = pytest.mark.slow

FILL = """
from dashboard.batches import store
from tests.support import rows
rows.add_rows(Project.objects.get(), each=2)
store.delete(Project.objects.get(), [Batch.objects.latest('pk').pk])
User.objects.get().user_permissions.add(Permission.objects.get(codename='view_batch'))
"""
DUMP = "import json; from tests.support import rows; print(json.dumps(rows.everything()))"


def shell(server, code):
    return server.manage("shell", "-v0", "-c", code)


@pytest.fixture
def old(tmp_path):
    """An install on SQLite with some history, stopped."""
    with Server(tmp_path, DATABASE_URL="") as server:
        odd = diverse(prompt=f"zebra {HOSTILE}\t\\N\r\n", tags={"n": 1.5}, timestamp=ago(days=90))
        server.api("batches", [odd, collapsed(id=1), {"vendi_score": 2}, diverse(domain="last")])
        server.alerts = eventually(lambda: server.api("alerts")["results"])
        server.summary, server.trend = server.api("summary"), server.api("trend?bucket=day")
    return server


@pytest.fixture
def new(cluster, tmp_path):
    return Server(tmp_path, DATABASE_URL=cluster.new_database())


def test_every_row_of_every_table_arrives_as_it_was(old, new):
    shell(old, FILL)
    new.manage("move_to_postgres")
    before, after = json.loads(shell(old, DUMP)), json.loads(shell(new, DUMP))
    # The search index is built anew, which empties its queue.
    before["work.Due"] = [row for row in before["work.Due"] if "search" not in row]
    assert after == before
    assert shell(new, "print(Batch.objects.count())") == "3"

    # The id of the deleted batch is not given again.
    add = "b = Batch.objects.first(); b.pk, b.uid = None, 'x'; b.save(); print(b.pk)"
    assert shell(new, add) == "5"


def test_people_and_harnesses_carry_on_after_a_move(old, new):
    assert "4 batches_batch\n" in new.manage("move_to_postgres")
    new.token = old.token
    with new:
        assert Visitor(new.url).sign_in(old.password).status == 302
        assert (new.api("summary"), new.api("trend?bucket=day")) == (old.summary, old.trend)
        assert len(stored_ids(new, "q=zebra")) == 1
        answer = new.api("batches", [collapsed(id=1), collapsed(id=2), diverse(domain="new")])
        assert (answer["duplicates"], answer["created"]) == (1, 2)
        joined = [(old.alerts[0]["id"], 2)]
        eventually(
            lambda: [(a["id"], a["batches"]) for a in new.api("alerts")["results"]] == joined
        )
    assert new.manage("check_totals") == "The totals equal a recount."


def test_a_move_that_is_refused_or_fails_copies_nothing(old, new):
    assert "Set DATABASE_URL" in one_line(old.run("move_to_postgres"))
    with old:
        assert "is in use. Stop the server" in one_line(new.run("move_to_postgres"))

    file = old.folder / "data" / "dashboard.sqlite3"
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.execute("UPDATE projects_token SET name = ?", ["too long " * 20])
    assert 'Cannot copy "projects_token": value too long' in one_line(new.run("move_to_postgres"))
    assert shell(new, "print(Batch.objects.count(), Project.objects.count())") == "0 0"

    new.manage("create_token")
    assert re.search(
        "already holds data, in .*projects_project", one_line(new.run("move_to_postgres"))
    )
    assert "pg_dump" in one_line(new.run("backup", str(old.folder / "copy")))
