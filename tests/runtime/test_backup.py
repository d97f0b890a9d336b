import os
import shutil
import sqlite3
import stat
import subprocess
import time
from contextlib import closing

import pytest

from dashboard.runtime import backups
from tests.support.installs import one_line
from tests.support.load import Load, Visitor, stored_ids
from tests.support.records import diverse
from tests.support.server import Server, free_port


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    """A data folder with a migrated database, which takes seconds to make."""
    install = Server(tmp_path_factory.mktemp("prepared"), DATABASE_URL="")
    install.manage("create_token")
    return install.folder / "data"


@pytest.fixture
def idle(prepared, tmp_path):
    """An install on SQLite that is not running."""
    shutil.copytree(prepared, tmp_path / "data")
    install = Server(tmp_path, DATABASE_URL="")
    install.file = tmp_path / "data" / "dashboard.sqlite3"
    return install


def sql(file, statement):
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        return database.execute(statement).fetchall()


def test_a_backup_taken_under_load_restores(idle, tmp_path):
    copy = tmp_path / "copy.sqlite3"
    with idle, Load(idle, senders=2) as load:
        load.wait_for_more()
        promised = {uid for uid, _ in load.acknowledged}
        idle.manage("backup", str(copy))
        load.wait_for_more()
    assert set(load.statuses) == {200}
    assert [file.name for file in tmp_path.glob("copy*")] == ["copy.sqlite3"]
    assert stat.S_IMODE(copy.stat().st_mode) == 0o600

    (tmp_path / "restored" / "data").mkdir(parents=True)
    shutil.copy(copy, tmp_path / "restored" / "data" / "dashboard.sqlite3")
    with Server(tmp_path / "restored", DATABASE_URL="") as restored:
        restored.token = idle.token
        found = set(stored_ids(restored, "q=pointers"))
        assert promised <= found < {uid for uid, _ in load.acknowledged}
        assert restored.api("summary")["batches"] == len(found)
        assert restored.manage("check_totals") == "The totals equal a recount."
        assert Visitor(restored.url).sign_in(idle.password).status == 302
        assert restored.api("batches", diverse())["created"] == 1


@pytest.mark.slow
def test_a_dump_of_postgresql_restores_for_a_user_without_special_rights(cluster, tmp_path):
    def run(program, *arguments):
        subprocess.run([cluster.programs / program, *arguments], check=True, cwd=tmp_path)

    server = ["--host=127.0.0.1", f"--port={cluster.port}", "--username=postgres"]
    run("createuser", *server, "diversity")
    for name in ("old", "new"):
        run("createdb", *server, "--owner=diversity", "--encoding=UTF8", "-T", "template0", name)
    old_url, new_url = (
        f"postgres://diversity@127.0.0.1:{cluster.port}/{n}" for n in ("old", "new")
    )
    with Server(tmp_path, DATABASE_URL=old_url) as old, Load(old, senders=2) as load:
        load.wait_for_more()
        promised = {uid for uid, _ in load.acknowledged}
        run("pg_dump", "--format", "custom", "--file", "dashboard.dump", old_url)
    run("pg_restore", "--no-owner", "--dbname", new_url, "dashboard.dump")
    with Server(tmp_path, DATABASE_URL=new_url) as restored:
        restored.token = old.token
        assert promised <= set(stored_ids(restored, "q=pointers"))
        assert restored.api("batches", diverse())["created"] == 1
        assert restored.manage("check_totals") == "The totals equal a recount."


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("data/dashboard.sqlite3", "it is a database in use"),
        ("data/secret_key", "not an earlier backup"),
        ("data", "it is not a file"),
        ("missing/copy", "No such file or directory"),
    ],
)
def test_a_backup_overwrites_nothing_else(idle, tmp_path, target, cause):
    before = {file: file.read_bytes() for file in (tmp_path / "data").iterdir()}
    assert cause in one_line(idle.run("backup", str(tmp_path / target)))
    assert {file: file.read_bytes() for file in (tmp_path / "data").iterdir()} == before


def test_a_wrong_data_folder_gives_no_empty_backup(tmp_path):
    done = Server(tmp_path, DATABASE_URL="").run("backup", str(tmp_path / "copy"))
    assert "There is no database at" in one_line(done)
    assert not (tmp_path / "copy").exists()


def test_an_upgrade_first_backs_the_old_database_up(idle):
    assert not list(idle.file.parent.glob("before-upgrade*"))
    sql(idle.file, "DROP TABLE django_admin_log")
    sql(idle.file, "DELETE FROM django_migrations WHERE app = 'admin'")
    idle.manage("check_totals")

    (copy,) = idle.file.parent.glob("before-upgrade*")
    tables = "SELECT name FROM sqlite_master WHERE name = 'django_admin_log'"
    assert (sql(copy, tables), sql(idle.file, tables)) == ([], [("django_admin_log",)])
    assert sql(copy, "SELECT slug FROM projects_project") == [("default",)]


def test_the_copy_from_before_an_upgrade_goes_after_a_week_and_backups_stay(settings, tmp_path):
    settings.DATA_DIR = tmp_path
    days_old = {
        "before-upgrade-31.sqlite3": 7.1,
        "before-upgrade-57.sqlite3": 6.9,
        "before-upgrade-2026-mine.sqlite3": 30,
        "dashboard.sqlite3": 30,
    }
    for name, days in days_old.items():
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (0, time.time() - days * 86_400))
    backups.delete_expired()
    assert set(days_old) - set(os.listdir(tmp_path)) == {"before-upgrade-31.sqlite3"}


@pytest.mark.parametrize("app", ["batches", "added_later"])
def test_a_database_from_a_newer_release_is_refused(idle, app):
    row = f"('{app}', '0099_next', '2030-01-01')"
    sql(idle.file, f"INSERT INTO django_migrations (app, name, applied) VALUES {row}")
    line = one_line(idle.run("serve", "--port", str(idle.port), timeout=60))
    assert f"newer release: it has the migration {app}.0099_next" in line


def test_a_damaged_database_gets_one_line(idle):
    idle.file.write_text("not a database " * 100)
    assert "file is not a database" in one_line(idle.run("serve", "--port", "0", timeout=60))


def test_an_unreachable_database_gets_one_line_without_its_password(tmp_path):
    pytest.importorskip("psycopg", reason="needs the postgres extra")
    install = Server(tmp_path, DATABASE_URL=f"postgres://me:hunter2@127.0.0.1:{free_port()}/db")
    line = one_line(install.run("serve", "--port", "0", timeout=60))
    assert "Cannot use the database" in line
    assert "Connection refused" in line
    assert "hunter2" not in line


def test_an_unwritable_folder_gets_one_line(tmp_path):
    (tmp_path / "data").write_text("a file in the folder's place")
    line = one_line(Server(tmp_path, DATABASE_URL="").run("serve", "--port", "0", timeout=60))
    assert f"Cannot write to the data folder {tmp_path / 'data'}" in line
