import pytest
from django.contrib.auth.models import Permission, User
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.support.records import HOSTILE, collapsed, diverse

LIST = "/admin/batches/batch/"


def listed(client, url=LIST, **parameters):
    return [batch.source_id for batch in client.get(url, parameters).context["cl"].result_list]


def test_phase_responses_are_readable(api, project, superuser):
    api.send({"phase_responses": {"a": "one\ntwo", "b": HOSTILE}, "selected_student": "a"})
    page = superuser.get(f"{LIST}{project.batches.get().pk}/change/").text
    assert "a <em>★ Selected</em>" in page
    assert "<pre>one\ntwo</pre>" in page
    assert "&lt;think&gt;" in page
    assert "<think>" not in page


def test_every_phase_is_shown_in_full(api, project, superuser):
    phase = {
        "model": "large-2",
        "seed": 4711,
        "latency_ms": 812.5,
        "error": "e" * 3_000,
        "prompt": "p" * 30_000,
        "response": "r" * 200_000,
        "reasoning": "t" * 30_000,
    }
    blocks = {"style": "s" * 30_000}
    api.send({"prompt": "q" * 30_000, "phase_responses": ["x", phase | {"context_blocks": blocks}]})
    page = superuser.get(f"{LIST}{project.batches.get().pk}/change/").text
    for name, value in phase.items():
        assert f"<dt>{name}</dt><dd><pre>{value}</pre>" in page
    assert f"style: {blocks['style']}" in page
    assert "q" * 30_000 in page


def test_a_batch_without_ideas_yet_says_so(api, project, superuser):
    api.send(diverse())
    project.batches.update(compared_by=None, ideas=None, idea_of=None)
    assert "not been counted" in superuser.get(f"{LIST}{project.batches.get().pk}/change/").text


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ({}, ["new", "old"]),
        ({"verdict__exact": "collapsed"}, ["old"]),
        ({"domain": "sql", "project": "default"}, ["new"]),
        ({"q": "HASH set"}, ["new"]),
        ({"q": "old"}, ["old"]),
    ],
)
def test_the_list_is_filtered_and_searched(api, superuser, parameters, expected):
    api.send(diverse(id="new", domain="sql"), collapsed(id="old", timestamp="2026-01-01"))
    assert listed(superuser, **parameters) == expected


def test_the_list_pages_without_counting_or_skipping_rows(api, superuser):
    api.send(*(diverse(id=n) for n in range(52)))
    with CaptureQueriesContext(connection) as queries:
        older = superuser.get(LIST).context["cl"].older_url
        assert superuser.get(LIST + older).context["cl"].result_count == 2
    assert not [q for q in queries if "COUNT(" in q["sql"] or "OFFSET" in q["sql"]]


def test_a_batch_cannot_be_edited_and_deleting_keeps_the_totals_right(api, project, superuser):
    api.send(collapsed(), diverse(), diverse())
    first, second, _ = project.batches.order_by("pk").values_list("pk", flat=True)
    assert superuser.post(f"{LIST}{first}/change/", {"verdict": "diverse"}).status_code == 403
    superuser.post(f"{LIST}{first}/delete/", {"post": "yes"})
    superuser.post(LIST, {"action": "delete_selected", "_selected_action": second, "post": "yes"})
    assert (api.get("summary")["batches"], api.get("summary")["collapsed"]) == (1, 0)


def test_staff_see_only_the_batches_of_their_projects(api, other_api, member):
    api.send(diverse(id="ours"))
    other_api.send(diverse(id="theirs"))
    User.objects.update(is_staff=True)
    User.objects.get().user_permissions.add(Permission.objects.get(codename="view_batch"))
    assert listed(member) == ["ours"]
