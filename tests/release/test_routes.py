"""Every address of release 1.0.0 still leads somewhere, those of its forms included."""

import pytest

from dashboard.alerts.models import Channel
from tests.release.old_release import check_out, old_server
from tests.support.records import diverse
from tests.support.routes import all_routes
from tests.support.server import ROOT


def test_no_route_is_lost(tmp_path):
    old = old_server(check_out(tmp_path / "release"), tmp_path, DATABASE_URL="")
    script = (ROOT / "tests/support/routes.py").read_text() + "print(*all_routes())"
    then = set(old.manage("shell", "--no-imports", "-c", f"exec({script!r}, {{}})").split())
    assert "/p/<slug>/settings/meaning/rescore/" in then
    assert then - set(all_routes()) == set()


@pytest.mark.parametrize(("form", "is_on"), [({"includes_text": "on"}, True), ({}, False)])
def test_the_old_form_switches_a_channels_text_and_nothing_else(owner, project, form, is_on):
    fields = {"kind": "webhook", "name": "Ops", "target": "https://hooks.invalid/1"}
    channel = project.channels.create(**fields, includes_text=not is_on)
    response = owner.post(f"/p/default/settings/channels/{channel.pk}/text/", form)
    assert response.url == "/p/default/settings/channels/"
    assert Channel.objects.get(**fields).includes_text is is_on


def test_the_old_form_has_batches_compared_again(owner, api, project):
    api.send(diverse())
    project.batches.update(compared_by=None)
    assert owner.post("/p/default/settings/meaning/rescore/").status_code == 302
    assert project.batches.get().compared_by
