"""Taking all the text out of a run record before it is written anywhere."""

import hmac
import logging
import os
from functools import cache

from diversity.formats.settings import already_read, read_sampling, with_read
from diversity.formats.values import word
from diversity.ideas import group_answers
from diversity.records import (
    DECISION_PARTS,
    Record,
    is_decision,
    new_identity,
    phases_of,
    score_and_medoid,
    usable_answers,
)
from diversity.reporting.labels import CHECKED, OF_A_DECISION, OF_A_RECORD, is_name, labels_in
from diversity.vendi import DEFAULT_THRESHOLD

logger = logging.getLogger("diversity.reporter")


def without_text(record: Record) -> Record:
    """Keep only the labels, such that the dashboard still gives the right verdict."""
    kept = labels_in(record, OF_A_RECORD)
    for name in (record.keys() & CHECKED.keys()) - kept.keys():
        _warn_once(name)
    kept = {key: value for key, value in new_identity().items() if key in record} | kept
    if is_decision(record):
        kept |= {part: labels_in(record.get(part), OF_A_DECISION) for part in DECISION_PARTS}
    phases = phases_of(record)
    kept = with_read(kept, _shared_settings(record, phases or [{}]))
    if phases is None:
        # The dashboard knows a single attempt by its status, and skips it.
        return {"status": "withheld"} | kept if record.get("status") else kept
    measured = _measured(dict(kept), phases)
    is_unjudged = kept.get("vendi_score") is None and kept.get("collapsed") is None
    if is_unjudged and _only_look_alike(measured, phases, word(record, "prompt")):
        measured["collapsed"] = False
    return measured


def _shared_settings(record: Record, phases: list[Record]) -> Record:
    """Return the settings that all students had, with no text in them."""
    first, *others = (_settings(record) | _settings(phase) for phase in phases)
    return {k: value for k, value in first.items() if all(each.get(k) == value for each in others)}


def _settings(fields: Record) -> Record:
    read = already_read(fields)
    found = read_sampling(read) | read_sampling(
        {k: fields.get(k) for k in ("temperature", "top_p")}
    )
    text = word(fields, "system_prompt").strip() or word(read, "system_prompt").strip()
    # With a plain hash, whoever has the record could test guesses at the prompt.
    if text and (key := os.environ.get("DIVERSITY_FINGERPRINT_KEY")):
        digest = hmac.digest(os.fsencode(key), text.encode("utf-8", "backslashreplace"), "sha256")
        found["system_prompt"] = f"[hidden {digest.hex()[:16]}]"
    return found


@cache
def _warn_once(name: str) -> None:
    logger.warning("A record's %s does not fit that field and may be text, so it is not sent", name)


def _measured(record: Record, phases: list[Record]) -> Record:
    """Fill in what the dashboard would have worked out from the answers."""
    answers = usable_answers(phases)
    names = [
        phase["student"] if is_name(phase["student"]) else f"student-{number}"
        for number, phase in enumerate(phases, 1)
    ]
    if any(record.get(key) is None for key in ("vendi_score", "selected_student")):
        score, medoid = score_and_medoid(answers)
        if record.get("vendi_score") is None:
            record["vendi_score"] = score
        if record.get("selected_student") is None and medoid is not None:
            record |= {"selected_index": medoid, "selected_student": names[medoid]}
    # Without responses the dashboard counts `students` to tell a failure from a collapse.
    record["students"] = [names[index] for index in answers]
    if failed := [name for index, name in enumerate(names) if index not in answers]:
        record["failed_students"] = failed
    selected = record.pop("selected_index", None)
    if selected in answers:
        record["selected_index"] = list(answers).index(selected)
    if record.get("selected_student") not in record["students"]:
        record.pop("selected_student", None)
    return record


def _only_look_alike(record: Record, phases: list[Record], prompt: str) -> bool:
    """From the score alone, long answers that differ in one value would pass for a collapse."""
    threshold = record.get("diversity_threshold")
    threshold = threshold if isinstance(threshold, int | float) else DEFAULT_THRESHOLD
    if record["vendi_score"] >= threshold:
        return False
    ideas = group_answers([phases[at] for at in usable_answers(phases)], prompt)
    # A low score that a raised threshold calls a collapse stays one, for answers in prose.
    is_shown = ideas.compared_by != "wording" or record["vendi_score"] < DEFAULT_THRESHOLD
    return is_shown and ideas.count > 1
