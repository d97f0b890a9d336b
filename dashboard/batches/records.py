"""The canonical run record: what every accepted shape becomes before it is stored."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto
from typing import Any

from diversity.records import DEFAULT_DOMAIN, REDACTION_MARKERS
from diversity.vendi import DEFAULT_THRESHOLD

MODES = ("isolated", "shared")

# Always has `student` and `response`; may have `model`, `seed`, `prompt`, `context_blocks`,
# `error`, `latency_ms` and whatever else the sender added.
Phase = dict[str, Any]


class OnConflict(Enum):
    """What it means when the project already has a batch with this record's identity."""

    # The same content is a duplicate; other content is a conflict.
    REJECT = auto()
    # Always a duplicate: the record is an export of that batch.
    IGNORE = auto()
    # A duplicate; but stored first, it gives way to the full record.
    STAND_IN = auto()
    # Other content takes the batch's place, as when a late span joins it.
    REPLACE = auto()


@dataclass(frozen=True, slots=True)
class Origin:
    """Which import a record came with, and whether it is kept from the alert rules."""

    import_id: int | None = None
    is_quiet: bool = False


LIVE = Origin()


@dataclass(slots=True)
class RunRecord:
    source_id: str = ""
    # None until the record is given its time of arrival.
    timestamp: datetime | None = None
    domain: str = DEFAULT_DOMAIN
    difficulty: str = ""
    mode: str = ""
    drop_rate: float | None = None
    tags: dict[str, str | float | bool] = field(default_factory=dict)
    prompt: str = ""
    # None when the sender named no students, which is not the same as naming none.
    students: list[str] | None = None
    phases: list[Phase] | None = None
    vendi_score: float | None = None
    collapsed: bool | None = None
    selected_student: str = ""
    selected_index: int | None = None
    response: str | None = None
    diversity_threshold: float = DEFAULT_THRESHOLD
    rerun_of: str = ""
    trace_id: str = ""
    extra: dict[str, Any] = field(default_factory=dict)
    origin: Origin = LIVE

    # Identity. See `identity.py` for the order in which these count.
    dashboard_id: str = ""
    # Names the batch where `source_id` alone does not.
    key: str = ""
    # Names a record that has neither id nor time, by its place in a request or a file.
    place: str = ""
    # Unknown fields that may be filled in later, and so are not compared.
    volatile: tuple[str, ...] = ()
    on_conflict: OnConflict = OnConflict.REJECT


def is_usable(phase: Phase) -> bool:
    text = (phase["response"] or "").strip()
    return bool(text) and not phase.get("error") and text not in REDACTION_MARKERS
