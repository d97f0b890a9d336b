"""Each way of changing something leaves a line that names who did it."""

import getpass
import re

from django.core.management import call_command

from dashboard.alerts import rules
from dashboard.projects import audit_log
from tests.support.records import diverse

SETTINGS = "/p/default/settings/"


def logged(project):
    return list(project.changes.order_by("pk").values_list("actor", "via", "topic", "text"))


def texts(project):
    return [text for *_, text in logged(project)]


def test_a_rule_is_logged_with_what_changed_and_not_when_nothing_did(owner, project):
    url = f"{SETTINGS}rules/{rules.rules_of(project)[0].pk}/"
    context = owner.get(url).context
    fields = [*context["form"], *context["condition_form"]]
    form = {field.name: field.value() for field in fields if field.value() not in (None, False)}
    assert owner.post(url, form).status_code == 302
    assert logged(project) == []
    owner.post(url, {**form, "name": "Quiet", "is_enabled": False})
    owner.post(f"{url}delete/")
    assert texts(project) == [
        f"Changed the rule “Quiet”. Name: from “{form['name']}” to “Quiet”. "
        "Switched on: from yes to no.",
        "Deleted the rule “Quiet”.",
    ]


def test_channels_are_logged_without_their_addresses(owner, project):
    call_command("add_channel", "webhook", "https://hooks.example.com/s3cret", name="Pager")
    owner.post(f"{SETTINGS}channels/{project.channels.get().pk}/remove/")
    assert logged(project) == [
        (getpass.getuser(), "command", "channels", "Added the channel “Pager”."),
        ("owner", "page", "channels", "Removed the channel “Pager”."),
    ]


def test_deleted_batches_are_logged_from_a_page_and_from_the_admin(owner, superuser, api, project):
    first, second, *_ = (each["id"] for each in api.send(*[diverse()] * 4))
    owner.post(f"/p/default/batches/{first}/delete/")
    pk = project.batches.get(uid=second).pk
    superuser.post(f"/admin/batches/batch/{pk}/delete/", {"post": "yes"})
    rest = list(project.batches.values_list("pk", flat=True))
    form = {"action": "delete_selected", "_selected_action": rest, "post": "yes"}
    superuser.post("/admin/batches/batch/", form)
    assert logged(project) == [
        ("owner", "page", "data", f"Deleted the batch {first}."),
        ("root", "admin", "data", f"Deleted the batch {second}."),
        ("root", "admin", "data", "Deleted 2 batches."),
    ]


def test_retention_is_logged_when_it_changes(owner, project):
    for _ in range(2):
        owner.post(f"{SETTINGS}data/retention/", {"texts_days": 30})
    assert texts(project) == ["Changed the retention. Days to keep texts: from none to 30."]


def test_tokens_are_logged_by_their_starts(owner, project):
    secret = owner.post(f"{SETTINGS}tokens/", {"name": "CI", "scope": "read"}).context["new_token"]
    for _ in range(2):
        owner.post(f"{SETTINGS}tokens/{project.tokens.get().pk}/revoke/")
    assert texts(project) == [
        f"Created the token “CI” ({secret[:9]}…), to read.",
        f"Revoked the token “CI” ({secret[:9]}…).",
    ]


def test_owners_page_through_the_log_by_topic_and_members_cannot(owner, member, project):
    for number in range(60):
        audit_log.record(None, project, "rules", f"<b>{number}</b>")
        audit_log.record(None, project, "data", "Other")
    first = owner.get(f"{SETTINGS}log/", {"topic": "rules"})
    rest = owner.get(f"{SETTINGS}log/", {"topic": "rules", "cursor": first.context["next"]})
    shown = re.findall(r"&lt;b&gt;(\d+)", first.text + rest.text)
    assert (shown, rest.context["next"]) == ([str(n) for n in range(59, -1, -1)], None)
    for bad in ("topic=x", "cursor=-1", f"cursor={'9' * 30}"):
        assert owner.get(f"{SETTINGS}log/?{bad}").status_code == 400
    assert member.get(f"{SETTINGS}log/").status_code == 403
    assert f"{SETTINGS}log/" not in member.get(SETTINGS).text
