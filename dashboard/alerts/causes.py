"""Says in a sentence what is likeliest to have caused an alert, and what to try.

It only reads, so pages, the API and senders all call it without the project's lock.
"""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from itertools import takewhile
from typing import Any

import numpy as np
from django.core.cache import cache
from django.db.models import Q
from django.utils.text import capfirst, get_text_list

from dashboard.alerts.models import Alert, AlertBatch
from dashboard.alerts.observations import observe
from dashboard.batches import setup
from dashboard.batches.models import Batch, Content
from dashboard.stats.causes import contrast, traits, wording
from dashboard.stats.causes.contrast import Case, Contrast, How
from dashboard.stats.causes.traits import LABELS, Trait
from dashboard.stats.causes.wording import Advice, name_of
from dashboard.stats.context import blocks
from dashboard.stats.context.blocks import Effect
from dashboard.stats.filters import Filters

# A list of alerts explains only its first ones, so that it stays quick.
MOST_IN_A_LIST = 20
MOST_RIVALS = 2
# A domain's past takes long to read, and an open page asks every few seconds.
NEEDED_SECONDS = 300
# These make students agree wherever they are found. One model behind every name need not.
_SUSPECTS = [Trait(kind) for kind in ("cached", "greedy", "same_seed")]
_SETTING_OF = {"greedy": "temperature", "one_model": "model"}
_OPENINGS = {
    How.BEGAN: "Likeliest cause: {}, which began when the trouble did.",
    How.BESIDE: "Likeliest cause: {}.",
    How.WHERE: "No recorded change explains it, but it is nearly all in batches with {}.",
}
_NOTHING = "No cause stands out."
_NO_HEALTHY = "There are no healthy batches to compare with, so no cause can be shown."
# So many batches around an alert's start are read, whatever its size.
BEFORE, FROM_THE_START = 600, 400
# So many healthy batches in a row end a trouble. An alert before them may have another cause.
HEALTHY_RUN = 20

Row = dict[str, Any]


@dataclass(frozen=True)
class Explanation:
    headline: str
    # The ids of the "alerted" and the "healthy" batches that were compared, and under
    # "alerted_with" and "healthy_with" those that have the trait. Each is newest first.
    batches: dict[str, list[int]] = field(default_factory=dict)
    trait: Trait | None = None
    advice: Advice | None = None
    # Whether the batches show that the trait matters. Otherwise it is only worth a try.
    is_shown: bool = False
    # What is too unsure for a message.
    aside: str = ""
    anchor: blocks.Block | None = None

    def __str__(self) -> str:
        advice = self.advice.text if self.advice and not self.aside else ""
        return f"{self.headline} {advice}".strip()


def of(alert: Alert, as_of: datetime | None = None) -> Explanation | None:
    """Go by the batches that had arrived by `as_of`. None if there is nothing to go by."""
    if not alert.condition.has_causes:
        return None
    inquiry = _Inquiry(alert, as_of)
    return inquiry.explain() if inquiry.cases else None


class _Inquiry:
    def __init__(self, alert: Alert, as_of: datetime | None) -> None:
        self._alert = alert
        self.cases, self._rows = _surroundings(alert, as_of)
        self._alerted = [case for case in self.cases if case.is_alerted]
        self._healthy = [case for case in self.cases if not case.is_bad]

    def explain(self) -> Explanation:
        found = contrast.find(self.cases)
        cause = found.trait if found and found.how is not How.PERHAPS else None
        anchor = self._anchor() if cause is None or cause.kind in LABELS else None
        # A label says only that something changed. If an anchor spread with it, that is what.
        if anchor and (found is None or self._has_spread(anchor.name)):
            trait = Trait("some_block", anchor.name)
            headline = f"Likeliest cause: {name_of(trait)}, since students who see it agree more."
            headline += f" The trouble also goes with {name_of(cause)}." if cause else ""
            return self._about(trait, headline, is_shown=True, anchor=anchor)
        if found and cause:
            return self._about(cause, _headline(found), is_shown=True)
        if found:
            names = _names([found.trait, *found.rivals])
            aside = f"{capfirst(names)} began at about that time, which may be chance."
            return self._about(found.trait, _NOTHING, aside=aside)
        if self._healthy:
            return Explanation(_NOTHING, self._batches(None))
        for trait in _SUSPECTS:
            if all(trait in case.traits for case in self._alerted):
                return self._about(trait, f"{_NO_HEALTHY} One suspect is {name_of(trait)}.")
        return Explanation(_NO_HEALTHY)

    def _about(self, trait: Trait, headline: str, **more: Any) -> Explanation:
        is_of_context = trait.kind in ("block", "some_block", "mode", "drop_rate")
        advice = wording.advice(trait, self._usual(trait), self._needed() if is_of_context else ())
        return Explanation(headline, self._batches(trait), trait, advice, **more)

    def _batches(self, trait: Trait | None) -> dict[str, list[int]]:
        found = {}
        for name, cases in (("alerted", self._alerted[::-1]), ("healthy", self._healthy[::-1])):
            found[name] = [case.batch for case in cases]
            found[f"{name}_with"] = [case.batch for case in cases if trait in case.traits]
        return found

    def _usual(self, trait: Trait) -> Any:
        """Return the commonest setting in the trait's place, of the healthy batches just before."""
        if trait.kind == "no_block":
            return _unseen_block(self._batches(trait)["alerted_with"][0], trait.name)
        name = _SETTING_OF.get(trait.kind, trait.kind)
        start = self._rows[self._alerted[0].batch]["timestamp"]
        lacking = [self._rows[case.batch] for case in self._healthy if trait not in case.traits]
        rows = [row for row in lacking if row["timestamp"] <= start] or lacking
        rows = rows[-HEALTHY_RUN:]
        values = [row.get(name, (row["setup"] or {}).get(name)) for row in rows]
        if not values:
            return None
        ((commonest, _),) = Counter(map(repr, values)).most_common(1)
        place = [*map(repr, values)].index(commonest)
        is_fingerprint = name == "system_prompt" and isinstance(values[place], str)
        return _system_prompt(rows[place]["pk"]) if is_fingerprint else values[place]

    def _anchor(self) -> blocks.Block | None:
        """Return a block that anchors, if most students saw it in most of the alert's batches."""
        rows = [self._rows[case.batch] for case in self._alerted]
        widely_seen = Counter(
            name
            for row in rows
            for name, positions in setup.blocks_of(row["setup"]).items()
            if 2 * len(positions) > row["size"]
        )
        names = [name for name, count in widely_seen.most_common() if 2 * count >= len(rows)]
        if not (names and self._alert.condition.is_about_agreement):
            return None
        anchors = {each.name: each for each in self._nearby if Effect.ANCHORING in each.effects}
        return next((anchors[name] for name in names if name in anchors), None)

    def _has_spread(self, block: str) -> bool:
        """Whether all students see it more often since the alert began."""
        has = np.array([Trait("block", block) in case.traits for case in self.cases])
        is_since = np.logical_or.accumulate([case.is_alerted for case in self.cases])
        return contrast.by_luck(has, is_since) <= contrast.RISK_OF_LUCK

    @cached_property
    def _nearby(self) -> list[blocks.Block]:
        since, last = (self._rows[self.cases[at].batch]["timestamp"] for at in (0, -1))
        filters = Filters(since, last + timedelta(microseconds=1), self._alert.domain)
        return blocks.read(self._alert.project, filters).blocks

    def _needed(self) -> set[str]:
        """Look at the domain's whole past too, since to drop a needed block does harm."""
        alert = self._alert
        key = f"needed-{alert.pk}-{alert.opened_at.timestamp()}"
        ever: set[str] | None = cache.get(key)
        if ever is None:
            ever = _needed_of(blocks.read(alert.project, Filters(domain=alert.domain)).blocks)
            cache.set(key, ever, NEEDED_SECONDS)
        rows = (self._rows[case.batch] for case in self._alerted)
        present = {name for row in rows for name in setup.blocks_of(row["setup"])}
        return present & (_needed_of(self._nearby) | ever)


def _needed_of(found: list[blocks.Block]) -> set[str]:
    return {each.name for each in found if Effect.NEEDED in each.effects}


def _headline(found: Contrast) -> str:
    opening = _OPENINGS[found.how].format(name_of(found.trait))
    if not found.rivals:
        return opening
    return f"{opening} It came with {_names(found.rivals)}, so they cannot be told apart."


def _names(found: list[Trait]) -> str:
    names, more = [name_of(each) for each in found[:MOST_RIVALS]], len(found) - MOST_RIVALS
    return str(get_text_list([*names, *([f"{more} more"] if more > 0 else [])], "and"))


def _system_prompt(batch: int) -> str | list[str]:
    """A setup holds only its fingerprint. Without the text there is no one prompt to try."""
    if content := Content.objects.filter(pk=batch).first():
        texts = [*(phase.system_prompt for phase in content.phases), content.task.system_prompt]
        return next(filter(None, texts), [])
    return []


def _unseen_block(batch: int, name: str) -> Any:
    """A retry can pin a block that nobody saw only if the record has kept its text."""
    content = Content.objects.filter(pk=batch).first()
    unseen = content.extra.get("unseen_blocks") if content else None
    return unseen.get(name) if isinstance(unseen, dict) else None


def _surroundings(alert: Alert, as_of: datetime | None = None) -> tuple[list[Case], dict[int, Row]]:
    """Return the batches that had arrived, in order of time, and the columns of each by its id."""
    ids, condition = _ids_around(alert, as_of), alert.condition
    # A re-run follows a collapse, so it would look healthier by luck alone.
    batches = Batch.objects.filter(pk__in=ids, rerun_of="").order_by("timestamp", "pk")
    # One that stopped early lacks the students who are asked last, which would look like a cause.
    values = {o.batch: condition.value(o) for _, o in observe(batches) if not o.stopped_early}
    rows = {row["pk"]: row for row in batches.values("pk", "timestamp", *traits.COLUMNS)}
    marks = {pk: value for pk, value in values.items() if value is not None and pk in rows}
    links = AlertBatch.objects.filter(batch__in=ids, alert__kind=alert.kind)
    members = list(links.values_list("batch", "alert"))
    own = {pk for pk, alert_id in members if alert_id == alert.pk}
    bad = condition.bad_among(marks, own)
    if not own & bad:
        return [], {}
    kept = _without_other_troubles(list(marks), bad, own, {pk for pk, _ in members} - own)
    healthy = [rows[pk] for pk in kept if pk not in bad]
    seen = Counter(name for row in healthy for name in setup.blocks_of(row["setup"]))
    usual = {name for name, count in seen.items() if 2 * count >= len(healthy)}

    def case(pk: int) -> Case:
        having = traits.of(rows[pk], about_agreement=condition.is_about_agreement)
        having |= traits.missing_blocks(rows[pk], usual)
        return Case(pk, pk in bad, pk in bad and pk in own, traits.task_of(rows[pk]) or pk, having)

    return [case(pk) for pk in kept], rows


def _ids_around(alert: Alert, as_of: datetime | None) -> list[int]:
    members = alert.members.order_by("batch_id")
    first = members.values_list("batch", "batch__domain", "batch__timestamp").first()
    if first is None:
        return []
    pk, domain, moment = first
    arrived = Q(received_at__lte=as_of) | Q(pk=pk) if as_of else Q()
    batches = Batch.objects.filter(domain=domain).values_list("pk", flat=True)
    earlier = batches.filter(timestamp__lte=moment).exclude(timestamp=moment, pk__gte=pk)
    later = batches.filter(timestamp__gte=moment).exclude(timestamp=moment, pk__lt=pk)
    ids = [
        *earlier.order_by("-timestamp", "-pk")[:BEFORE],
        *later.order_by("timestamp", "pk")[:FROM_THE_START],
    ]
    return list(Batch.objects.filter(arrived, pk__in=ids).values_list("pk", flat=True))


def _without_other_troubles(
    ids: list[int], bad: set[int], own: set[int], others: set[int]
) -> list[int]:
    start = next(place for place, pk in enumerate(ids) if pk in own)
    earlier, healthy = [], 0
    for pk in reversed(ids[:start]):
        if healthy < HEALTHY_RUN:
            healthy = 0 if pk in bad else healthy + 1
        elif pk in others:
            continue
        earlier.append(pk)
    end = max(place for place, pk in enumerate(ids) if pk in own)
    return [*earlier[::-1], *ids[start:end], *takewhile(lambda pk: pk not in others, ids[end:])]
