"""Decides whether a record is new, a duplicate, in conflict or too old. It only reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from dashboard.batches import older_ids
from dashboard.batches.identity import Arrival
from dashboard.batches.models import Pruned
from dashboard.batches.records import OnConflict
from dashboard.common.db import chunked, placeholders, query
from dashboard.common.errors import BadValue, Code
from dashboard.projects.models import Project


class Status(StrEnum):
    CREATED = "created"
    DUPLICATE = "duplicate"
    SKIPPED = "skipped"
    # Of a late grade.
    UPDATED = "updated"
    REJECTED = "rejected"


@dataclass(frozen=True, slots=True)
class Outcome:
    status: Status
    uid: str = ""
    verdict: str = ""
    # Why a record was skipped or rejected.
    reason: str = ""
    field: str | None = None
    code: Code | None = None

    @classmethod
    def rejected(cls, error: BadValue) -> "Outcome":
        return cls(Status.REJECTED, reason=str(error), field=error.field, code=error.code)


class Stored(NamedTuple):
    digest: int
    is_stand_in: bool
    verdict: str


class Known:
    """What a project has under some ids. The caller adds to `stored` what it is going to write."""

    def __init__(self, project: Project, uids: Sequence[str]) -> None:
        self.project = project
        self.stored: dict[str, Stored] = {}
        self.pruned: set[str] = set()
        self.look_up(uids)

    def look_up(self, uids: Sequence[str]) -> None:
        # The project is checked here, or a planner might walk its whole index instead of this one.
        sql = "SELECT project_id, uid, digest, is_stand_in, verdict FROM batches_batch WHERE uid IN"
        for part in chunked(uids, 500):
            for project_id, uid, *stored in query(sql + placeholders(len(part)), part):
                if project_id == self.project.pk:
                    self.stored[uid] = Stored(*stored)
            if self.project.pruned_before:
                pruned = Pruned.objects.filter(project=self.project, uid__in=part)
                self.pruned.update(pruned.values_list("uid", flat=True))

    def decide(self, arrival: Arrival, verdict: str = "") -> tuple[Outcome, bool]:
        """Return a record's outcome, and whether it is to be written, with this verdict."""
        uid, stored, project = arrival.uid, self.stored.get(arrival.uid), self.project
        is_too_old = uid in self.pruned or project.is_pruned(
            arrival.record.timestamp or arrival.time
        )
        if stored is None:
            if is_too_old:
                reason = f"batches before {project.pruned_before:%Y-%m-%d} have been pruned"
                return Outcome(Status.SKIPPED, reason=reason), False
            return Outcome(Status.CREATED, uid, verdict), True
        if stored.digest != arrival.digest and not arrival.is_stand_in:
            if stored.is_stand_in or arrival.on_conflict is OnConflict.REPLACE:
                if not is_too_old:
                    return Outcome(Status.DUPLICATE, uid, verdict), True
            elif arrival.on_conflict is OnConflict.REJECT:
                conflict = "conflict: a batch with this id and other content is already stored"
                return Outcome.rejected(BadValue("id", conflict, Code.CONFLICT)), False
        return Outcome(Status.DUPLICATE, uid, stored.verdict), False


def predict(project: Project, arrivals: Sequence[Arrival]) -> list[tuple[Outcome, bool]]:
    """Return each record's outcome, and whether its batch is written by it or by one before it."""
    known = Known(project, [each.uid for each in arrivals])
    _adopt_scored_identities(known, arrivals)
    decisions, written = [], set()
    for each in arrivals:
        outcome, is_written = known.decide(each)
        if is_written:
            known.stored[each.uid] = Stored(each.digest, each.is_stand_in, "")
            written.add(each.uid)
        decisions.append((outcome, each.uid in written))
    return decisions


def _adopt_scored_identities(known: Known, arrivals: Sequence[Arrival]) -> None:
    """Give a record that looks new, or in conflict, its scored identity if that is known."""
    digests = {each.uid: each.digest for each in reversed(arrivals)}
    digests |= {uid: stored.digest for uid, stored in known.stored.items()}
    until = older_ids.newest_export(arrivals, known.project.scored_ids_until)
    doubtful = [
        each
        for each in arrivals
        if (digests[each.uid] != each.digest and each.on_conflict is OnConflict.REJECT)
        or (each.uid not in known.stored and older_ids.may_have_scored_id(each.record, until))
    ]
    scored = list(older_ids.identify(doubtful))
    known.look_up([other.uid for _, other in scored if other.uid not in known.stored])
    uids = {*digests, *known.stored, *known.pruned}
    for each, other in scored:
        if other.digest == digests.get(each.uid) if other.uid == each.uid else other.uid in uids:
            each.uid, each.digest = other.uid, other.digest
