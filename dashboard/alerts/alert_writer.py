"""Turns decisions into alerts, gathering a step's changes so as to write them together."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

from django.db.models import Count

from dashboard.alerts import batch_summary, decision, missed_episodes
from dashboard.alerts.conditions.base import Observation
from dashboard.alerts.decision import Change, Decision, Episode, State, replay
from dashboard.alerts.models import Alert, AlertBatch, Watch
from dashboard.alerts.new_batches import Lessons, NewBatches
from dashboard.batches.models import Grade
from dashboard.common.times import from_seconds
from dashboard.projects.models import Project

ALL_RIGHT = "Its batches all turned out right"
TAKEN_BACK = "Its wrong grades were taken back"
WAS_OVER = "It was over by the time its batches were scored or graded"


@dataclass
class _Entry:
    alert: Alert
    # The last state in which the alert was open. None for one that had resolved before.
    state: State | None
    joining: set[int] = field(default_factory=set)
    was_over: bool = False


class AlertWriter:
    def __init__(self, project: Project, now: datetime) -> None:
        self._project, self._now = project, now
        self._entries: list[_Entry] = []
        # Of the watch that is being advanced.
        self._state = State()
        self._open: _Entry | None = None
        self._late_arrivals: set[int] = set()

    def advance(
        self, watch: Watch, news: NewBatches, rejudged_at: float, until: datetime | None
    ) -> None:
        """Show a watch its batches, and then let time pass up to `until`."""
        condition, stored = watch.rule.condition, self._begin(watch)
        marked = {mark.batch for mark in stored.evidence.marks} if news.history else set()
        # A new threshold judges old batches anew; that is not news.
        stale = (self._now - condition.news_for).timestamp()
        rejudged = [each for each in news.rejudged if each.at >= stale]
        rejudged += [each for each in news.history if each.batch in marked]
        new = [each for each in news.new if condition.value(each) is not None]
        self._late_arrivals = {each.batch for each in new + rejudged if each.is_late}
        if condition.lessons:
            self._learn(watch, news, rejudged + new, rejudged_at)

        self._replay(watch, [(rejudged_at, each) for each in rejudged])
        if (news.rejudged or news.history) and self._open and _why_cleared(self._open):
            self._follow(watch, decision.cleared(condition, self._state, rejudged_at))
        self._replay(watch, [(each.at, each) for each in new])
        if rejudged and condition.depends_on_meaning:
            self._look_back(
                watch, rejudged, news.newest, until.timestamp() if until else rejudged_at
            )
        if until:
            self._replay(watch, [(until.timestamp(), None)])
        if self._state != stored:
            watch.store_state(self._state)

    def write(self) -> set[int]:
        """Write the alerts, and return the ids of those that are new."""
        # Nobody needs to hear of trouble that had come and gone before its batches arrived.
        entries = [
            e for e in self._entries if e.alert.pk or not (e.alert.is_late and e.alert.resolved_at)
        ]
        new = [entry.alert for entry in entries if entry.alert.pk is None]
        for entry in entries:
            alert = entry.alert
            entry.joining = _unknown(entry)
            alert.batch_count += len(entry.joining)
            alert.summary = _summary(alert, entry.state)
            if alert.pk is None or alert.resolved_at:
                alert.review_at = self._now
            if alert.pk:
                alert.save()
        Alert.objects.bulk_create(new)
        AlertBatch.objects.bulk_create(
            AlertBatch(alert_id=entry.alert.pk, batch_id=batch)
            for entry in entries
            for batch in sorted(entry.joining)
        )
        return {alert.pk for alert in new}

    def _begin(self, watch: Watch) -> State:
        """Take up the watch's state and its open alert. Returns the state as it is stored."""
        state = self._state = watch.load_state()
        alert = watch.alerts.filter(resolved_at=None).first() if state.is_firing else None
        self._open = self._enter(alert, state) if alert else None
        if state.is_firing and alert is None:  # It has been deleted.
            self._state = state.afresh()
        return state

    def _learn(self, watch: Watch, news: NewBatches, coming: list[Observation], now: float) -> None:
        """Learn what is usual from the stored batches, if enough have passed the rule by."""
        lessons = Lessons(watch.rule.condition, self._state, news, coming)
        self._state = self._state._replace(unlearnt=lessons.unlearnt)
        if lessons.are_due:
            taught = decision.taught(lessons.condition, self._state, lessons.batches, now)
            self._follow(watch, taught)
            self._state = self._state._replace(unlearnt=lessons.left_for_later)

    def _look_back(
        self, watch: Watch, rejudged: list[Observation], newest: int, now: float
    ) -> None:
        """Tell of the episodes that were over by the time their scores or grades came."""
        condition = watch.rule.condition
        plain = condition.without_learning
        if plain is None or condition.is_usual(self._state.evidence):
            return
        for episode in missed_episodes.missed(
            plain, rejudged, newest, partial(self._reported, watch)
        ):
            if not condition.is_usual(self._state.evidence):
                self._add_missed(watch, episode, now)

    def _replay(self, watch: Watch, events: Iterable[tuple[float, Observation | None]]) -> None:
        for each in replay(watch.rule.condition, self._state, events):
            self._follow(watch, each)

    def _follow(self, watch: Watch, decided: Decision, cause: str = "") -> None:
        state = self._state = decided.state
        if decided.change is Change.OPEN:
            cause = cause or watch.rule.condition.cause(state.evidence, state.clock)
            self._open = self._enter(self._opened(watch, state, cause), state)
            self._open.alert.is_late = max(decided.batches, default=0) in self._late_arrivals
        if self._open and decided.change is Change.RESOLVE:
            alert = self._open.alert
            alert.resolved_at = from_seconds(state.clock)
            alert.resolution, self._open = _resolution(self._open), None
        elif self._open:
            self._open.state = state
            self._open.joining.update(decided.batches)

    def _add_missed(self, watch: Watch, episode: Episode, now: float) -> None:
        entry = self._open or self._just_resolved(watch, episode, now)
        if entry:
            entry.joining.update(episode.batches)
            return
        condition = watch.rule.condition
        opened = decision.opened_late(condition, self._state, now, episode.batches, episode.is_over)
        self._follow(watch, opened, episode.cause)
        self._entries[-1].was_over = episode.is_over
        self._follow(watch, decision.decide(condition, self._state, now))

    def _just_resolved(self, watch: Watch, episode: Episode, now: float) -> _Entry | None:
        """Scores come in parts, and a part that is older than the last alert's end is no news."""
        state = self._state
        if not state.would_recur(now) or max(episode.batches) > state.spent:
            return None
        entry = next((each for each in self._entries[::-1] if each.alert.watch == watch), None)
        alert = entry.alert if entry else watch.alerts.order_by("-pk").first()
        if alert is None or alert.resolution in (ALL_RIGHT, TAKEN_BACK):
            return None
        return entry or self._enter(alert, None)

    def _reported(self, watch: Watch, batches: Collection[int]) -> set[int]:
        """Return those of the batches that are in an alert of this watch."""
        if not batches:
            return set()
        stored = AlertBatch.objects.filter(batch__in=batches, alert__watch=watch)
        found = set(stored.values_list("batch", flat=True))
        for entry in self._entries:
            if entry.alert.watch_id == watch.pk:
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
            is_rise=rule.condition.is_rise(state.evidence),
            opened_at=from_seconds(state.clock),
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
    graded = alert.members.annotate(grade=batch_summary.GRADE)
    members = graded.order_by("-batch_id").values_list("grade", flat=True)
    if members.first() not in harmless:
        return ""
    counts = members.order_by().values_list("grade").annotate(Count("batch"))
    grades = dict(counts)
    if grades.keys() - harmless or sum(grades.values()) != alert.batch_count:
        return ""
    return TAKEN_BACK if None in grades else ALL_RIGHT


def _resolution(entry: _Entry) -> str:
    if reason := _why_cleared(entry):
        return reason
    if entry.alert.is_recurring:
        return f"Recovered: the domain has stayed healthy for {decision.QUIET_MINUTES} minutes"
    recovery = entry.alert.condition.recovery((entry.state or State()).evidence)
    return WAS_OVER if entry.was_over else f"Recovered: {recovery}"


def _summary(alert: Alert, state: State | None) -> str:
    condition, evidence = alert.condition, (state or State()).evidence
    if alert.resolved_at or state is None or state.recovering_since is not None:
        summary = condition.final_summary(evidence, alert.cause, alert.batch_count)
    else:
        summary = condition.summary(evidence, state.clock, alert.batch_count)
    remarks = {"recurring": alert.is_recurring, "arrived late": alert.is_late}
    return summary + "".join(f" ({remark})" for remark, holds in remarks.items() if holds)
