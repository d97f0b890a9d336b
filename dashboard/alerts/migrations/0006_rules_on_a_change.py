"""Notes what each channel has been told, and gives unedited default rules their new form."""

from typing import Any

from django.db import migrations
from django.db.models import F, Q
from django.utils import timezone

EACH_ONE = {"at_least": 1, "of_last": 1, "recover_after": 3}
COLLAPSE_OF_1_0 = {**EACH_ONE, "converged_too": False}
COLLAPSE_OF_1_1 = {**COLLAPSE_OF_1_0, "unless_right": True}


def note_what_was_told(apps: Any, _editor: object) -> None:
    alerts, messages, notices = (
        apps.get_model("alerts", name).objects for name in ("Alert", "Message", "Notice")
    )
    at_this_address = Q(channel__moved_at=None) | Q(last_attempt_at__gt=F("channel__moved_at"))
    sent = messages.filter(at_this_address, state="sent", channel__is_removed=False)
    rows = sent.order_by("pk").values_list("alert", "channel", "kind", "last_attempt_at")
    last = {(alert, channel): (kind, at) for alert, channel, kind, at in rows}
    notices.bulk_create(
        notices.model(alert_id=alert, channel_id=channel, kind=kind, at=at or timezone.now())
        for (alert, channel), (kind, at) in last.items()
    )
    # One message waits for each alert and channel; the next is made when it has gone.
    pending, first = messages.filter(state="pending"), set()
    for pk, *pair in list(pending.order_by("pk").values_list("pk", "alert", "channel")):
        if tuple(pair) in first:
            messages.filter(pk=pk).delete()
        first.add(tuple(pair))
    pending.update(may_have_arrived=True)
    not_told_of_the_end = notices.exclude(kind="resolved").values("alert")
    unsettled = Q(pk__in=not_told_of_the_end) | Q(pk__in=pending.values("alert"))
    alerts.filter(Q(resolved_at=None) | unsettled).update(review_at=timezone.now())


def renew_default_rules(apps: Any, _editor: object) -> None:
    rules, alerts = (apps.get_model("alerts", name).objects for name in ("Rule", "Alert"))

    def renew(rule: Any, parameters: dict[str, Any]) -> None:
        rules.filter(pk=rule.pk).update(parameters=parameters)
        alerts.filter(watch__rule=rule, resolved_at=None).update(parameters=parameters)

    # Release 1.1 gave a project its rules only when they were first needed.
    ledgers = apps.get_model("alerts", "Ledger").objects
    projects = apps.get_model("projects", "Project").objects.filter(is_deleted=False)
    for each in projects.exclude(pk__in=ledgers.values("project")):
        ledgers.create(project=each)
        rules.create(
            project=each, name="Diversity collapse", kind="count", parameters=COLLAPSE_OF_1_1
        )
        rules.create(project=each, name="Wrong agreement", kind="wrong", parameters=EACH_ONE)
    for project in set(rules.values_list("project", flat=True)):
        own = rules.filter(project=project).order_by("pk")
        collapse = _unedited(own, "count", "Diversity collapse", COLLAPSE_OF_1_0, COLLAPSE_OF_1_1)
        wrong = _unedited(own, "wrong", "Wrong agreement", EACH_ONE)
        # Release 1.0 had no such rule, so its owner has not chosen to do without.
        is_of_1_0 = collapse and collapse.parameters == COLLAPSE_OF_1_0
        if is_of_1_0 and not own.filter(kind="wrong").exists():
            wrong = rules.create(project_id=project, name="Wrong agreement", kind="wrong")
        if wrong:
            renew(wrong, {**EACH_ONE, "unless_usual": True})
        if collapse:
            renew(collapse, {**COLLAPSE_OF_1_1, "unless_usual": True, "unless_wrong": bool(wrong)})
        if collapse or wrong:
            rules.create(project_id=project, name="Rising convergence", kind="converged")


def let_narrow_rules_stand_in(apps: Any, _editor: object) -> None:
    rules, watches, alerts = (
        apps.get_model("alerts", name).objects for name in ("Rule", "Watch", "Alert")
    )
    for rule in rules.filter(is_enabled=True).exclude(domain=""):
        wider = watches.filter(
            rule__project=rule.project_id, rule__kind=rule.kind, rule__domain="", domain=rule.domain
        )
        alerts.filter(watch__in=wider, resolved_at=None).update(
            resolved_at=timezone.now(), resolution=f"The rule “{rule.name}” watches the domain now"
        )
        wider.delete()


def _unedited(rules: Any, kind: str, name: str, *defaults: dict[str, Any]) -> Any:
    plain = rules.filter(kind=kind, name=name, domain="", remind_minutes=None, is_enabled=True)
    return next((r for r in plain if r.parameters in defaults and not r.channel_ids), None)


class Migration(migrations.Migration):
    dependencies = [("alerts", "0005_notices")]

    operations = [
        migrations.RunPython(let_narrow_rules_stand_in),
        migrations.RunPython(note_what_was_told),
        migrations.RunPython(renew_default_rules),
    ]
