"""Turns decisions into alerts, gathering a step's changes so as to write them together."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

from django.db.models import Count

from dashboard.alerts import decision, hindsight, outbox, watches
from dashboard.alerts.conditions.base import Observation
from dashboard.alerts.decision import Change, Decision, State, replay
from dashboard.alerts.models import Alert, AlertBatch, Message, Rule, Watch
from dashboard.batches.models import Grade
from dashboard.projects.models import Project

ALL_RIGHT = "Its batches all turned out right"
TAKEN_BACK = "Its wrong grades were taken back"
WAS_OVER = "It was over by the time its batches were scored or graded"


@dataclass
class News:
    """One domain's batches in a step."""

    new: list[Observation] = field(default_factory=list)
    # Earlier batches with another verdict or grade.
    rejudged: list[Observation] = field(default_factory=list)


@dataclass
class _Entry:
    alert: Alert
    # The last state in which the alert was open. None for one that had resolved before.
    state: State | None
    joining: set[int] = field(default_factory=set)
    was_over: bool = False


class Journal:
    def __init__(
        self, project: Project, rules: Collection[Rule], newest_batch: int, now: datetime
    ) -> None:
        self._project, self._rules, self._newest_batch = project, rules, newest_batch
        self._now = now
        self._entries: list[_Entry] = []
        self._states: list[tuple[Watch, State]] = []
        # Of the watch that is being advanced.
        self._state = State()
        self._open: _Entry | None = None

    def advance(self, watch: Watch, news: News, rejudged_at: float, until: datetime | None) -> None:
        """Show a watch its batches, and then let time pass up to `until`."""
        condition = watch.rule.condition
        # A new threshold judges old batches anew; that is not news.
        stale = (self._now - condition.news_for).timestamp()
        late = self._not_yielded(watch, [each for each in news.rejudged if each.at >= stale])
        counted = [each for each in news.new if condition.value(each) is not None]
        new = self._not_yielded(watch, counted)
        stored = self._begin(watch, next((each.batch for each in late + new), None))

        self._replay(watch, [(rejudged_at, each) for each in late])
        if news.rejudged and self._open and _why_cleared(self._open):
            self._follow(watch, decision.cleared(condition, self._state, rejudged_at))
        self._replay(watch, [(each.at, each) for each in new])
        if late and condition.depends_on_meaning:
            reported = partial(self._reported, [watch.rule, *self._ahead_of(watch.rule)])
            for episode in hindsight.missed(condition, late, self._newest_batch, reported):
                self._add_missed(watch, episode, until.timestamp() if until else rejudged_at)
        if until:
            self._replay(watch, [(until.timestamp(), None)])
        if self._state != stored:
            self._states.append((watch, self._state))

    def write(self) -> list[Message]:
        """Write it all, and return what the channels are to be told, in order."""
        watches.store(self._states)
        messages = []
        new = [entry for entry in self._entries if entry.alert.pk is None]
        for entry in self._entries:
            alert = entry.alert
            entry.joining = _unknown(entry)
            alert.batch_count += len(entry.joining)
            alert.summary = _summary(alert, entry.state)
            if alert.pk:
                alert.save()
            else:
                messages += outbox.review(alert, self._now)
            if alert.resolved_at and entry.state:
                messages.append(Message(alert=alert, kind=Message.Kind.RESOLVED))
        Alert.objects.bulk_create([entry.alert for entry in new])
        AlertBatch.objects.bulk_create(
            AlertBatch(alert_id=entry.alert.pk, batch_id=batch)
            for entry in self._entries
            for batch in sorted(entry.joining)
        )
        return messages

    def _begin(self, watch: Watch, first_batch: int | None) -> State | None:
        """Take up the watch's state and its open alert. Returns the state as it is stored."""
        state = self._state = watches.state_of(watch, first_batch)
        alert = watch.alerts.filter(resolved_at=None).first() if state.is_firing else None
        self._open = self._enter(alert, state) if alert else None
        if state.is_firing and alert is None:  # It has been deleted.
            self._state = state.afresh()
        return state if watch.state else State()

    def _replay(self, watch: Watch, events: Iterable[tuple[float, Observation | None]]) -> None:
        for each in replay(watch.rule.condition, self._state, events):
            self._follow(watch, each)

    def _follow(self, watch: Watch, decided: Decision, cause: str = "") -> None:
        state = self._state = decided.state
        if decided.change is Change.OPEN:
            cause = cause or watch.rule.condition.cause(state.evidence, state.clock)
            self._open = self._enter(self._opened(watch, state, cause), state)
        if self._open and decided.change is Change.RESOLVE:
            alert = self._open.alert
            alert.resolved_at, alert.review_at = watches.moment(state.clock), None
            alert.resolution, self._open = _resolution(self._open), None
        elif self._open:
            self._open.state = state
            self._open.joining.update(decided.batches)

    def _add_missed(self, watch: Watch, episode: hindsight.Episode, now: float) -> None:
        entry = self._open or self._just_resolved(watch, episode, now)
        if entry:
            entry.joining.update(episode.batches)
            return
        opened = decision.opened_late(self._state, now, episode.batches, episode.is_over)
        self._follow(watch, opened, episode.cause)
        self._entries[-1].was_over = episode.is_over
        self._follow(watch, decision.decide(watch.rule.condition, self._state, now))

    def _just_resolved(self, watch: Watch, episode: hindsight.Episode, now: float) -> _Entry | None:
        """Scores come in parts, and a part that is older than the last alert's end is no news."""
        state = self._state
        if not state.would_recur(now) or max(episode.batches) > state.spent:
            return None
        entry = next((each for each in self._entries[::-1] if each.alert.watch == watch), None)
        alert = entry.alert if entry else watch.alerts.order_by("-pk").first()
        if alert is None or alert.resolution in (ALL_RIGHT, TAKEN_BACK):
            return None
        return entry or self._enter(alert, None)

    def _ahead_of(self, rule: Rule) -> list[Rule]:
        """Return the rules that this one yields to. Each tells at least the same channels."""
        kinds = rule.condition.yields_to
        return [
            other for other in self._rules if other.kind in kinds and other.reaches_all_of(rule)
        ]

    def _not_yielded(self, watch: Watch, observations: list[Observation]) -> list[Observation]:
        ahead = self._ahead_of(watch.rule)
        if not ahead:
            return observations
        condition = watch.rule.condition
        taken = self._reported(ahead, [o.batch for o in observations if condition.value(o)])
        return [each for each in observations if each.batch not in taken]

    def _reported(self, rules: list[Rule], batches: Collection[int]) -> set[int]:
        """Return those of the batches that are in an alert of these rules."""
        if not batches:
            return set()
        stored = AlertBatch.objects.filter(batch__in=batches, alert__watch__rule__in=rules)
        found = set(stored.values_list("batch", flat=True))
        ids = {rule.pk for rule in rules}
        for entry in self._entries:
            if entry.alert.watch and entry.alert.watch.rule_id in ids:
                found |= entry.joining.intersection(batches)
        return found

    def _enter(self, alert: Alert, state: State | None) -> _Entry:
        self._entries.append(_Entry(alert, state))
        return self._entries[-1]

    def _opened(self, watch: Watch, state: State, cause: str) -> Alert:
        rule = watch.rule
        return Alert(
            project=self._project,
            watch=watch,
            rule_name=rule.name,
            kind=rule.kind,
            parameters=rule.parameters,
            domain=watch.domain,
            cause=cause,
            is_recurring=state.is_recurring,
            opened_at=watches.moment(state.clock),
        )


def _unknown(entry: _Entry) -> set[int]:
    """Return the joining batches that the alert does not have yet."""
    if entry.alert.pk is None:
        return entry.joining
    known = entry.alert.members.filter(batch__in=entry.joining)
    return entry.joining - set(known.values_list("batch", flat=True))


def _why_cleared(entry: _Entry) -> str:
    """Return how new grades have left the alert without a bad batch, if they have."""
    alert, condition = entry.alert, entry.alert.condition
    if not (alert.pk and alert.batch_count and condition.leaves_out_right) or _unknown(entry):
        return ""
    harmless = {Grade.ALL_RIGHT.value, None} if condition.needs_grades else {Grade.ALL_RIGHT.value}
    # The newest is graded last, and looking at it first spares most counts.
    members = alert.members.order_by("-batch_id").values_list("batch__grade", flat=True)
    if members.first() not in harmless:
        return ""
    counts = members.order_by().values_list("batch__grade").annotate(Count("batch"))
    grades = dict(counts)
    if grades.keys() - harmless or sum(grades.values()) != alert.batch_count:
        return ""
    return TAKEN_BACK if None in grades else ALL_RIGHT


def _resolution(entry: _Entry) -> str:
    if reason := _why_cleared(entry):
        return reason
    if entry.alert.is_recurring:
        return f"Recovered: the domain has been quiet for {decision.QUIET_MINUTES} minutes"
    return WAS_OVER if entry.was_over else f"Recovered: {entry.alert.condition.recovers_when}"


def _summary(alert: Alert, state: State | None) -> str:
    if alert.resolved_at or state is None or state.recovering_since is not None:
        summary = alert.condition.final_summary(alert.cause, alert.batch_count)
    else:
        summary = alert.condition.summary(state.evidence, state.clock, alert.batch_count)
    return f"{summary} (recurring)" if alert.is_recurring else summary
