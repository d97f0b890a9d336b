"""The settings tab for alert rules, and the form that previews one."""

from collections import defaultdict
from copy import copy
from dataclasses import Field, asdict, fields
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.text import get_text_list

from dashboard.alerts import preview, queries, rules
from dashboard.alerts.conditions import CONDITIONS
from dashboard.alerts.conditions.base import LONGEST_MINUTES, Condition, minutes_text
from dashboard.alerts.models import Channel, Rule
from dashboard.common.names import named
from dashboard.pages.access import member_page, owner_action, owner_page
from dashboard.pages.rendering import render_page
from dashboard.projects import audit_log
from dashboard.projects.models import Project
from diversity.records import DEFAULT_DOMAIN

PREVIEW_EPISODES = 8
PREVIEW_DOMAINS = 8
_STRIP_STEPS = 200


class DomainField(forms.CharField):
    """Shows and takes a domain's name as people see it everywhere else."""

    def prepare_value(self, value: Any) -> str:
        return named(value or "")

    def to_python(self, value: Any) -> str | None:
        typed = super().to_python(value)
        return DEFAULT_DOMAIN if typed == named(DEFAULT_DOMAIN) else typed


class RuleForm(forms.ModelForm):  # type: ignore[type-arg]
    remind_minutes = forms.IntegerField(
        label="Remind every (minutes)",
        required=False,
        min_value=1,
        max_value=LONGEST_MINUTES,
        help_text="Until someone acknowledges.",
        widget=forms.NumberInput({"placeholder": "Never"}),
    )

    class Meta:
        model = Rule
        fields = ["name", "domain", "remind_minutes", "is_enabled"]
        field_classes = {"domain": DomainField}
        labels = {"is_enabled": "Switched on"}
        widgets = {"domain": forms.TextInput({"list": "domains", "placeholder": "Each separately"})}


class RoutingForm(forms.Form):
    channels = forms.ModelMultipleChoiceField(
        Channel.objects.none(),
        label="Send to",
        required=False,
        help_text="With none ticked, it goes to every channel, later ones too.",
        widget=forms.CheckboxSelectMultiple,
    )

    def __init__(self, rule: Rule, data: QueryDict | None) -> None:
        super().__init__(data, initial={"channels": rule.channel_ids})
        # A removed channel that the rule still names stays ticked, or saving would widen the rule.
        offered = Q(is_removed=False) | Q(pk__in=rule.channel_ids)
        channels = Channel.with_removed.filter(offered, project=rule.project).order_by("pk")
        self.fields["channels"].queryset = channels  # type: ignore[attr-defined]


class ConditionForm(forms.Form):
    """Has a field for each parameter of a kind of rule."""

    def __init__(self, condition: Condition, data: QueryDict | None) -> None:
        super().__init__(data, initial=asdict(condition))
        self._kind = type(condition)
        self.fields.update({each.name: _form_field(each) for each in fields(condition)})

    def clean(self) -> None:
        if not self.errors:
            for name, problem in self.condition().problems().items():
                self.add_error(name, problem)

    def condition(self) -> Condition:
        return self._kind(**self.cleaned_data)


def _form_field(parameter: Field[Any]) -> forms.Field:
    about = parameter.metadata
    words = {"label": about["label"], "help_text": about["hint"]}
    if parameter.type is bool:
        return forms.BooleanField(required=False, **words)
    number = forms.IntegerField if parameter.type is int else forms.FloatField
    return number(min_value=about["low"], max_value=about["high"], **words)


@member_page
def rules_page(request: HttpRequest, project: Project) -> HttpResponse:
    channels, every = list(project.channels.order_by("pk")), rules.rules_of(project)
    context = {
        "rules": [
            (
                rule,
                _reminder(rule),
                rule.channel_ids and _destination(rule, channels),
                queries.warnings_about(rule) if rule.is_enabled else [],
                _stand_ins(rule, every),
            )
            for rule in every
        ],
        "kinds": [(kind, each.title, each.purpose) for kind, each in CONDITIONS.items()],
        "has_channels": bool(channels),
    }
    return render_page(request, project, "alerts/rules.html", context)


@owner_page
def new_rule(request: HttpRequest, project: Project, kind: str) -> HttpResponse:
    if len(rules.rules_of(project)) >= rules.RULES_A_PROJECT:
        messages.error(request, f"The project has its limit of {rules.RULES_A_PROJECT} rules.")
        return redirect("alert-rules", project.slug)
    return _edit(request, project, rules.new(project, _known(kind)))


@owner_page
def edit_rule(request: HttpRequest, project: Project, pk: int) -> HttpResponse:
    return _edit(request, project, get_object_or_404(project.rules, pk=pk))


@owner_action
def delete_rule(request: HttpRequest, project: Project, pk: int) -> HttpResponse:
    rule = get_object_or_404(project.rules, pk=pk)
    rules.delete(rule, request.user.get_username())
    audit_log.record(request, project, "rules", f"Deleted the rule “{rule.name}”.")
    messages.success(request, f"The rule “{rule.name}” is deleted.")
    return redirect("alert-rules", project.slug)


@owner_page
def preview_rule(request: HttpRequest, project: Project, kind: str) -> HttpResponse:
    form, scope = ConditionForm(CONDITIONS[_known(kind)](), request.GET), RuleForm(request.GET)
    context: dict[str, Any] = {"form": form, "zone": timezone.get_current_timezone_name()}
    if form.is_valid() and "domain" not in scope.errors:
        found = preview.run(project, form.condition(), scope.cleaned_data["domain"], timezone.now())
        context |= {
            "condition": form.condition(),
            "warning": queries.unknown_domain(project, scope.cleaned_data["domain"]),
            "preview": found,
            "episodes": found.episodes[:PREVIEW_EPISODES],
            "strips": _strips(found),
        }
    return render(request, "alerts/preview.html", context)


def _known(kind: str) -> str:
    if kind not in CONDITIONS:
        raise Http404
    return kind


def _edit(request: HttpRequest, project: Project, rule: Rule) -> HttpResponse:
    data = request.POST if request.method == "POST" else None
    # A copy, because a form fills its instance in even when it is not valid.
    form = RuleForm(data, instance=copy(rule))
    condition_form = ConditionForm(rule.condition, data)
    routing = RoutingForm(rule, data)
    if form.is_valid() and condition_form.is_valid() and routing.is_valid():
        rule = form.instance
        rule.parameters = asdict(condition_form.condition())
        rule.channel_ids = [channel.pk for channel in routing.cleaned_data["channels"]]
        text = _describe_change(rule, routing, form, condition_form)
        with project.writing():
            if rule.pk or not rules.has_twin(rule):
                rules.save(rule, request.user.get_username())
                if text:
                    audit_log.record(request, project, "rules", text)
        messages.success(request, f"The rule “{rule.name}” is saved.")
        return redirect("alert-rules", project.slug)
    context = {
        "rule": rule,
        "form": form,
        "condition_form": condition_form,
        "routing": routing["channels"],
        "domain_names": project.domains.order_by("name").values_list("name", flat=True),
    }
    return render_page(request, project, "alerts/rule.html", context)


def _describe_change(rule: Rule, routing: RoutingForm, *edited: forms.BaseForm) -> str:
    destination = _destination(rule, list(routing.cleaned_data["channels"]))
    routed = f" It goes to {destination}." if routing.has_changed() else ""
    if rule.pk is None:
        return f"Added the rule “{rule.name}”.{routed}"
    changed = f"{audit_log.of_forms(*edited)}{routed}".strip()
    return changed and f"Changed the rule “{rule.name}”. {changed}"


def _stand_ins(rule: Rule, every: list[Rule]) -> str:
    """Name the domains in which a narrower rule takes this one's place."""
    narrow = sorted({each.domain for each in every if each.domain})
    is_wide = rule.is_enabled and not rule.domain
    taken = [name for name in narrow if is_wide and rule not in rules.in_force(every, name)]
    return str(get_text_list([f"“{named(name)}”" for name in taken], "and"))


def _reminder(rule: Rule) -> str:
    return minutes_text(rule.remind_minutes).removeprefix("1 ") if rule.remind_minutes else ""


def _destination(rule: Rule, channels: list[Channel]) -> str:
    if not rule.channel_ids:
        return "every channel"
    names = [f"“{each.name}”" for each in channels if rule.reaches(each) and not each.is_removed]
    return str(get_text_list(names, "and")) or "no channel"


def _strips(found: preview.Preview) -> list[tuple[str, int, list[tuple[float, float]]]]:
    """For the noisiest domains: their alerts' count, and each one's left and width in percent."""
    step = (found.until - found.since) / _STRIP_STEPS
    spans: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for episode in found.episodes if step else []:
        ends = (episode.opened_at, episode.resolved_at or found.until)
        first, last = (min((end - found.since) // step, _STRIP_STEPS - 1) for end in ends)
        spans[episode.domain].append((first, last - first + 1))
    scale = 100 / _STRIP_STEPS
    return [
        (domain, len(each), [(left * scale, width * scale) for left, width in sorted(set(each))])
        for domain, each in sorted(spans.items(), key=lambda pair: -len(pair[1]))[:PREVIEW_DOMAINS]
    ]
