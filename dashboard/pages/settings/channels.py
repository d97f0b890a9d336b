"""The settings tab for where alerts are sent."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils import timezone

from dashboard.alerts import channel_changes, rules
from dashboard.alerts.channels import TRANSPORTS
from dashboard.alerts.models import Channel, Message
from dashboard.pages.access import member_page, owner_action, owner_page
from dashboard.pages.form_secrets import seed_of
from dashboard.pages.live import live
from dashboard.pages.rendering import render_page
from dashboard.projects import audit_log
from dashboard.projects.models import Project
from dashboard.work import queue
from dashboard.work.models import Job


class ChannelForm(forms.ModelForm):  # type: ignore[type-arg]
    kind = forms.ChoiceField(choices=[(kind, each.title) for kind, each in TRANSPORTS.items()])
    name = forms.CharField(required=False, max_length=100, help_text="Optional.")

    class Meta:
        model = Channel
        fields = ["kind", "target", "name", "includes_text"]
        labels = {
            "target": "Address",
            "includes_text": "Include a prompt and an answer in messages",
        }
        help_texts = {
            "target": "The webhook’s URL, PagerDuty’s integration key, or email addresses.",
            "includes_text": "Otherwise messages hold only names, numbers and a link.",
        }
        widgets = {"target": forms.TextInput({"autocomplete": "off", "spellcheck": "false"})}


class EditForm(forms.Form):
    """Not a model's form, which would put the secret address in the page."""

    name = forms.CharField(required=False, max_length=100)
    target = forms.CharField(
        label="New address",
        required=False,
        help_text="Leave it empty to keep the address.",
        widget=ChannelForm.base_fields["target"].widget,
    )
    includes_text = ChannelForm.base_fields["includes_text"]


@member_page
@live
def channels_page(request: HttpRequest, project: Project) -> HttpResponse:
    return _render(request, project)


@owner_action
def add(request: HttpRequest, project: Project) -> HttpResponse:
    form = ChannelForm(request.POST)
    if not form.is_valid():
        return _render(request, project, form=form)
    try:
        channel = channel_changes.add(
            project, **form.cleaned_data, by=request, seed=seed_of(request)
        )
    except ValueError as error:
        form.add_error("target", str(error))
        return _render(request, project, form=form)
    if channel.secret:
        return _render(request, project, new_secret=channel.secret)
    messages.success(request, f"“{channel.name}” is added.")
    return redirect("channels", project.slug)


@owner_action
def send_test(request: HttpRequest, project: Project, pk: int) -> HttpResponse:
    channel = get_object_or_404(project.channels, pk=pk)
    outcome = channel_changes.send_test(channel)
    if outcome.failure:
        messages.error(request, f"The test did not reach “{channel.name}”. {outcome.text}")
    else:
        messages.success(request, f"The test reached “{channel.name}”. {outcome.text}")
    return redirect("channels", project.slug)


@owner_page
def edit(request: HttpRequest, project: Project, pk: int) -> HttpResponse:
    channel = get_object_or_404(project.channels, pk=pk)
    before = {"name": channel.name, "includes_text": channel.includes_text}
    form = EditForm(request.POST if request.method == "POST" else None, initial=before)
    transport, target = TRANSPORTS[channel.kind], channel.target
    if form.is_valid():
        try:
            channel_changes.edit(channel, **form.cleaned_data)
        except ValueError as error:
            form.add_error("target", str(error))
        else:
            _log_edit(request, channel, before, is_moved=channel.target != target)
            messages.success(request, f"“{channel.name}” is saved.")
            return redirect("channels", project.slug)
    context = {
        "form": form,
        "kind": transport.title,
        "label": transport.label(target),
        "has_secret": bool(channel.secret),
    }
    return render_page(request, project, "alerts/channel.html", context)


def _log_edit(
    request: HttpRequest, channel: Channel, before: dict[str, Any], *, is_moved: bool
) -> None:
    told = []
    if channel.name != before["name"]:
        told.append(f"It was called “{before['name']}”.")
    if is_moved:
        told.append("It has a new address.")
    if channel.includes_text != before["includes_text"]:
        told.append(f"Its messages {'now' if channel.includes_text else 'no longer'} include text.")
    if told:
        text = " ".join([f"Changed the channel “{channel.name}”.", *told])
        audit_log.record(request, channel.project, "channels", text)


@owner_action
def pause(request: HttpRequest, project: Project, pk: int) -> HttpResponse:
    channel = get_object_or_404(project.channels, pk=pk)
    if not channel.is_paused:
        channel_changes.pause(channel)
        audit_log.record(request, project, "channels", f"Paused the channel “{channel.name}”.")
    messages.success(request, f"“{channel.name}” gets no alerts until it is resumed.")
    return redirect("channels", project.slug)


@owner_action
def resume(request: HttpRequest, project: Project, pk: int) -> HttpResponse:
    channel = get_object_or_404(project.channels, pk=pk)
    if channel.is_paused:
        channel_changes.resume(channel)
        audit_log.record(request, project, "channels", f"Resumed the channel “{channel.name}”.")
    messages.success(request, f"“{channel.name}” is resumed.")
    return redirect("channels", project.slug)


@owner_action
def remove(request: HttpRequest, project: Project, pk: int) -> HttpResponse:
    channel = get_object_or_404(project.channels, pk=pk)
    text = channel_changes.describe_removal(channel, channel_changes.remove(channel))
    audit_log.record(request, project, "channels", text)
    messages.success(request, text)
    return redirect("channels", project.slug)


def _render(request: HttpRequest, project: Project, **overrides: Any) -> HttpResponse:
    pending = Message.objects.filter(channel__project=project, state=Message.State.PENDING)
    waiting = dict(pending.values_list("channel").annotate(Count("pk")))
    later = queue.waiting(Job.DELIVERY, project).filter(due_at__gt=timezone.now())
    next_tries = dict(later.values_list("subject", "due_at"))
    every = rules.rules_of(project)
    rows = [
        {
            "channel": channel,
            "kind": TRANSPORTS[channel.kind].title,
            "label": TRANSPORTS[channel.kind].label(channel.target),
            "waiting": waiting.get(channel.pk, 0),
            "next_try": next_tries.get(channel.pk),
            "is_unused": not any(rule.reaches(channel) for rule in every if rule.is_enabled),
            "needed_by": [rule for rule in every if rule.needs(channel)],
        }
        for channel in project.channels.order_by("pk")
    ]
    context = {
        "rows": rows,
        "form": ChannelForm(),
        "may_change": project.is_managed_by(request.user),
        # The list stays live in the answer to a form, too.
        "polled_url": reverse("channels", args=[project.slug]) if request.POST else "",
    }
    return render_page(request, project, "alerts/channels.html", context | overrides)
