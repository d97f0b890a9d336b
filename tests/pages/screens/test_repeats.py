import html
import re

from django.utils.html import strip_tags

from dashboard.runtime import indexing
from tests.repeats.conftest import GIVING_UP, record


def read(client, query=""):
    response = client.get(f"/p/default/repeats/{query}")
    assert response.status_code == 200
    page = response.content.decode()
    return page, " ".join(html.unescape(strip_tags(page)).split())


def test_an_empty_project_says_so(member):
    assert "No batches yet" in read(member)[1]


def test_it_opens_with_its_finding_whose_link_keeps_the_run(api, project, member):
    answer = f'{GIVING_UP} </script> <b hx-get="/">'
    api.send(*(record(n, answer, run="a" if n < 3 else "b") for n in range(5)))
    waiting = read(member, "?run=a")[1]
    assert "3 batches are still to be looked at" in waiting
    assert "No answer recurs" not in waiting
    indexing.step(project)
    page, text = read(member, "?run=a")
    assert (
        "given 3 times, in 3 batches, to 3 different tasks. That is 50.0% of 6 responses." in text
    )
    assert answer in text
    assert "<b hx-get" not in page
    link = html.unescape(re.search(r'<a href="([^"]+)">3 batches', page)[1])
    assert [batch.run for batch in member.get(link).context["batches"]] == ["a"] * 3


def test_a_retry_is_not_waited_for(api, project, member):
    api.send(record(1, GIVING_UP) | {"tags": {"retry": "r1", "side": "changed"}})
    indexing.step(project)
    assert "still to be looked at" not in read(member)[1]


def test_a_task_that_ran_again_is_no_finding(api, project, member):
    api.send(record(1, GIVING_UP), record(1, GIVING_UP))
    indexing.step(project)
    text = read(member)[1]
    assert "No answer recurs across different tasks in 4 responses." in text
    assert "The same task, answered the same way again" in text
