"""A page asks the database the same few questions, however much the project holds."""

import pytest

from dashboard.alerts import engine
from tests.support.queries import count_queries
from tests.support.records import ago, collapsed, diverse

URLS = [
    "/p/default/?range=7d",
    "/p/default/batches/",
    "/p/default/batches/?student=a&domain=d0",
    "/p/default/batches/BATCH/",
    "/p/default/alerts/",
    "/admin/batches/batch/",
]


@pytest.mark.parametrize("url", URLS)
def test_more_data_takes_no_more_queries(api, project, superuser, url):
    def queries_with(domains):
        names = [f"d{n}" for n in range(domains)]
        api.send(*(diverse(domain=d, timestamp=ago(hours=h)) for d in names for h in range(2, 22)))
        uid = api.send(*(collapsed(domain=name) for name in names))[1]["id"]
        engine.evaluate(project)

        def visit():
            assert superuser.get(url.replace("BATCH", uid)).status_code == 200

        visit()  # The first visit may fill a cache.
        return count_queries(visit)

    few = queries_with(4)
    # A second page of domains costs the overview one more query, however many they are.
    assert queries_with(30) <= few + url.endswith("?range=7d")
