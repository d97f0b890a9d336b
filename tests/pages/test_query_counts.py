"""A page asks the database the same few questions, however much the project holds."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from dashboard.alerts import engine
from tests.support.records import ago, collapsed, diverse

QUERIES = {
    "/p/default/?range=7d": 18,
    "/p/default/batches/": 16,
    "/p/default/batches/?student=a&domain=d0": 16,
    "/p/default/batches/BATCH/": 18,
    "/p/default/alerts/": 11,
    "/admin/batches/batch/": 7,
}


@pytest.mark.parametrize(("url", "expected"), QUERIES.items())
@pytest.mark.parametrize("domains", [4, 30])
def test_the_number_of_queries_is_fixed(api, project, superuser, url, expected, domains):
    names = [f"d{n}" for n in range(domains)]
    api.send(*(diverse(domain=d, timestamp=ago(hours=h)) for d in names for h in range(2, 22)))
    uid = api.send(*(collapsed(domain=name) for name in names))[1]["id"]
    engine.evaluate(project)
    with CaptureQueriesContext(connection) as queries:
        assert superuser.get(url.replace("BATCH", uid)).status_code == 200
    assert len(queries) == expected
