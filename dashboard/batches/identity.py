"""Gives each record the id of its batch from what was sent, so that one index finds duplicates.

Stored data depends on these rules: never change them.
"""

import hashlib
import json
import re
import secrets
import unicodedata
from dataclasses import dataclass
from datetime import datetime

from dashboard.batches.records import OnConflict, RunRecord

UID_BYTES = 12
_UID = re.compile(f"[0-9a-f]{{{UID_BYTES * 2}}}")
# Digests depend on how numbers are spelt, so this is not the faster `to_json`.
_SPELLING = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))


@dataclass(slots=True)
class Arrival:
    """A record that has come, with the identity of its batch. Nothing is scored yet."""

    record: RunRecord
    time: datetime
    uid: str
    digest: int

    @property
    def on_conflict(self) -> OnConflict:
        # An id that is ours names one batch for good, although its export holds more than was sent.
        record = self.record
        if record.uid:
            return record.on_conflict
        is_senders_id = (record.key or record.source_id) and not record.dashboard_id
        return record.on_conflict if is_senders_id else OnConflict.IGNORE

    @property
    def is_stand_in(self) -> bool:
        return self.record.on_conflict is OnConflict.STAND_IN


def identify(record: RunRecord, time: datetime) -> Arrival:
    digest = digest_of(record)
    return Arrival(record, time, uid_of(record, digest), digest)


def uid_of(record: RunRecord, digest: int) -> str:
    if record.uid:
        return record.uid
    if record.dashboard_id:
        exported = record.dashboard_id
        return exported if _UID.fullmatch(exported) else _uid("dashboard", exported)
    if record.key:
        return _uid("key", record.key)
    if record.source_id:
        return uid_of_source(record.source_id)
    if record.timestamp:
        return _uid("content", f"{record.timestamp.isoformat()} {digest}")
    if record.place:
        return _uid("place", f"{record.place} {digest}")
    return secrets.token_hex(UID_BYTES)


def uid_of_source(source_id: str) -> str:
    return _uid("id", source_id)


def uid_in_file(file_hash: str, position: int) -> str:
    return _uid("file", f"{file_hash} {position}")


def digest_of(record: RunRecord) -> int:
    """Hash a record's content, however it was spelt."""
    extra = _without(record.extra, record.volatile)
    phases = record.phases or []
    details = {
        str(n): _without(phase.fields, phase.volatile) | {"response": None}
        for n, phase in enumerate(phases)
        if len(phase.fields) - len(phase.volatile) > 2
    }
    facts = [
        record.timestamp and record.timestamp.isoformat(),
        record.domain,
        record.difficulty,
        record.mode,
        record.drop_rate,
        record.prompt,
        record.diversity_threshold,
        record.rerun_of,
        record.students or [],
        None if record.vendi_score is None else round(record.vendi_score or 0.0, 9),
        record.collapsed,
        record.selected_student,
        record.selected_index,
        [_normalised(part) if part else None for part in (record.tags, extra, details)],
    ]
    digest = hashlib.sha256(_SPELLING.encode(facts).encode())
    # Texts cannot hold NUL, so it separates them without the cost of escaping.
    texts = [phase.response or "" for phase in phases]
    texts.append(record.response_apart_from(record.selected_index) or "")
    digest.update("\0".join(texts).encode())
    return int.from_bytes(digest.digest()[:8], signed=True)


def hash64(*parts: object) -> int:
    text = "\0".join(map(str, parts))
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)


def hash_of_prompt(prompt: str) -> int | None:
    """Names a task, and no batch. Some systems write é as an e and its accent."""
    return hash64(unicodedata.normalize("NFC", prompt.strip())) if prompt else None


def _uid(kind: str, name: str) -> str:
    return hashlib.blake2b(f"{kind}\0{name}".encode(), digest_size=UID_BYTES).hexdigest()


def _without(fields: dict[str, object], keys: tuple[str, ...]) -> dict[str, object]:
    return {key: value for key, value in fields.items() if key not in keys}


def _normalised(value: object) -> object:
    """Sort keys and write 1.0 as 1, since writers of JSON differ in both."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, dict):
        return {key: _normalised(value[key]) for key in sorted(value)}
    if isinstance(value, list):
        return [_normalised(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
