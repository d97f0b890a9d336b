"""Creates, changes and deletes rules, keeping their watches and alerts in step."""

from collections.abc import Collection, Iterable
from dataclasses import asdict
from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef
from django.utils import timezone

from dashboard.alerts import actions, outbox
from dashboard.alerts.conditions import CONDITIONS
from dashboard.alerts.conditions.base import Evidence
from dashboard.alerts.decision import State
from dashboard.alerts.models import Ledger, Rule, Watch
from dashboard.batches.models import Batch
from dashboard.common.db import write_transaction
from dashboard.projects.models import Project

RULES_A_PROJECT = 100
# A new rule for every domain does not wait for batches from those that were retired before it.
ACTIVE_WITHIN = timedelta(days=1)
DEFAULT_KINDS = ("count", "wrong", "converged")


def new(project: Project, kind: str) -> Rule:
    """Return an unsaved rule with the kind's defaults."""
    condition = CONDITIONS[kind]()
    return Rule(project=project, name=condition.title, kind=kind, parameters=asdict(condition))


def give_defaults(project: Project) -> None:
    """Set up a project that has just been created."""
    with write_transaction():
        Ledger.objects.create(project=project)
        Rule.objects.bulk_create(new(project, kind) for kind in DEFAULT_KINDS)


def rules_of(project: Project) -> list[Rule]:
    return list(project.rules.order_by("pk"))


def in_force(rules: Collection[Rule], domain: str) -> list[Rule]:
    """A rule for one domain stands in for the rules of its kind that are for every domain."""
    own = [rule for rule in rules if rule.is_enabled and rule.domain == domain]
    kinds = {rule.kind for rule in own}
    return own + [r for r in rules if r.is_enabled and not r.domain and r.kind not in kinds]


def has_twin(rule: Rule) -> bool:
    """Whether the project has this very rule already, as after a form that was sent twice."""
    own = _decisive(rule), rule.channel_ids, rule.remind_minutes
    others = rule.project.rules.filter(name=rule.name)
    return any((_decisive(each), each.channel_ids, each.remind_minutes) == own for each in others)


def save(rule: Rule, actor: str, now: datetime | None = None) -> None:
    """Store a rule. If it will now decide differently, it resolves its alerts and starts afresh."""
    now = now or timezone.now()
    with rule.project.writing():
        before = Rule.objects.filter(pk=rule.pk).first()
        is_same = before is not None and _decisive(before) == _decisive(rule)
        if before and not is_same:
            _resolve_alerts(rule, actor, "changed" if rule.is_enabled else "switched off")
        rule.save()
        if is_same:
            rule.project.alerts.open().filter(watch__rule=rule).update(rule_name=rule.name)
        else:
            if rule.domain:
                rule.watches.exclude(domain=rule.domain).delete()
            rule.watches.update(state=[], wake_at=None)
            _share_out_domains(rule.project, rule.kind, now)
        outbox.review(rule.project)


def delete(rule: Rule, actor: str) -> None:
    with rule.project.writing():
        _resolve_alerts(rule, actor, "deleted")
        rule.delete()
        _share_out_domains(rule.project, rule.kind, timezone.now())
        outbox.review(rule.project)


def _decisive(rule: Rule) -> tuple[object, ...]:
    return rule.condition, rule.domain, rule.is_enabled


def _resolve_alerts(rule: Rule, actor: str, how: str) -> None:
    for alert in rule.project.alerts.open().filter(watch__rule=rule).order_by("pk"):
        actions.close(alert, f"The rule was {how} by {actor}", timezone.now())


def _share_out_domains(project: Project, kind: str, now: datetime) -> None:
    """Leave each domain with the rules of this kind that are in force there, and no others."""
    rules = list(project.rules.filter(kind=kind, is_enabled=True).order_by("pk"))
    for narrow in (rule for rule in rules if rule.domain):
        wider = Watch.objects.filter(rule__in=rules, rule__domain="", domain=narrow.domain)
        for alert in project.alerts.open().filter(watch__in=wider):
            actions.close(alert, f"The rule “{narrow.name}” watches the domain now", now)
        wider.delete()
    for rule in rules:
        if memory := rule.condition.first_memory(now.timestamp()):
            for domain in _expected_domains(rule, now):
                if rule in in_force(rules, domain):
                    watch = Watch.objects.get_or_create(rule=rule, domain=domain)[0]
                    if not watch.state:
                        watch.store_state(State(evidence=Evidence((), memory)))


def _expected_domains(rule: Rule, now: datetime) -> Iterable[str]:
    if rule.domain:
        return [rule.domain]
    recent = Batch.objects.filter(domain=OuterRef("pk"), timestamp__gte=now - ACTIVE_WITHIN)
    return rule.project.domains.filter(Exists(recent)).values_list("name", flat=True)
