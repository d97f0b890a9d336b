import subprocess
import sys

import pytest

from tests.support.records import collapsed, diverse
from tests.support.routes import all_routes

CHECKS = (
    "not_a_server_error,status_code_conformance,"
    "content_type_conformance,response_schema_conformance"
)


def test_every_api_route_is_described(api):
    described = {
        path.replace("{", "<").replace("}", ">") for path in api.get("openapi.json")["paths"]
    }
    pages = ("/", ".js", ".json")
    routes = {r for r in all_routes() if not (r.endswith(pages) or r.startswith("/manual/"))}
    assert described == routes


@pytest.mark.parametrize("examples", [8, pytest.param(300, marks=pytest.mark.slow)])
def test_generated_requests_get_the_answers_that_the_document_promises(server, tmp_path, examples):
    server.api("batches", [diverse(), collapsed()])
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/api/v1/openapi.json"]
    command += ["--header", f"Authorization: Bearer {server.token}", "--checks", CHECKS]
    command += ["--seed", "1", "--max-examples", str(examples), "--request-timeout", "30"]
    command += ["--phases", "fuzzing" if examples < 100 else "coverage,fuzzing"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr
    assert " passed" in done.stdout
