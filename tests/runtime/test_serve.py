import gzip
import json
import re
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version

import pytest

from tests.support.records import collapsed, diverse
from tests.support.server import Server, eventually


def test_the_printed_curl_line_works_and_a_restart_keeps_its_secrets(server):
    line = re.search(r"curl .*", server.log)[0]
    answer = subprocess.run(line, shell=True, capture_output=True, check=True).stdout
    assert json.loads(answer)["results"][0]["verdict"] == "collapsed"
    server.kill()
    server.start()
    assert server.api("summary")["collapsed"] == 1
    assert server.log.count("Password:") == 1


def test_chunked_bodies_are_stored_and_large_ones_refused(server):
    body = json.dumps(diverse()).encode()
    for data, headers in ((body, {}), (gzip.compress(body), {"Content-Encoding": "gzip"})):
        chunks = iter([data[:20], data[20:]])
        answer = server.request("POST", "/api/v1/batches", chunks, headers, chunked=True)
        assert answer.json()["created"] == 1
    for size in (2**25 + 1, 40 * 2**20):
        answer = server.request("POST", "/api/v1/batches", b" " * size)
        assert (answer.status, "32 MiB" in answer.json()["error"]) == (413, True)


def test_the_same_request_in_parallel_gives_one_batch_and_one_alert(server):
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda _: server.api("batches", collapsed(id="x")), range(16)))
    assert sum(answer["created"] for answer in answers) == 1
    alerts = eventually(lambda: server.api("alerts")["results"])
    assert [alert["batches"] for alert in alerts] == [1]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DIVERSITY_SEMANTIC", "of"),
        ("DIVERSITY_BASE_URL", "example.com"),
        ("DATABASE_URL", "mysql://user:hunter2@localhost/db"),
        ("DIVERSITY_DATA_DIR", "/dev/null/data"),
    ],
)
def test_a_bad_setting_stops_the_start_with_one_line_that_names_it(tmp_path, name, value):
    done = Server(tmp_path, **{"DATABASE_URL": "", name: value}).run("serve")
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert name in done.stderr
    assert "hunter2" not in done.stderr


def test_a_port_in_use_gets_one_line(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = Server(tmp_path, DATABASE_URL="").run("serve", "--port", str(taken.getsockname()[1]))
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert "in use" in done.stderr


def test_the_program_gives_its_own_version_and_commands(tmp_path):
    install = Server(tmp_path, DATABASE_URL="")
    assert install.manage("--version") == f"diversity-dashboard {version('diversity-dashboard')}"
    listed = install.manage("--help")
    assert "  serve             Migrates" in listed
    assert "startproject" not in listed
