"""The sample harness's isolated work, in which one block is needed and another anchors.

Near the end somebody pins the wrong one. An alert names it, and a retry without it shows the fix.
"""

from collections.abc import Iterator
from random import Random

from dashboard.batches import labels
from dashboard.batches.records import Phase, RunRecord, Task
from dashboard.common.times import from_seconds
from dashboard.runtime.demo import story

DOMAIN = "service-lookups"
NEEDED, ANCHOR = "runbook", "last-ticket"
STUDENTS = ("ada", "bo", "cy", "di")
DROP_RATE = 0.5
SERVICES = [
    f"{area}-{part}"
    for area in ("billing", "search", "mail", "orders", "media", "accounts", "reports", "maps")
    for part in ("api", "worker", "cache", "gateway", "admin", "sync", "export", "hooks")
]
WORDINGS = (
    "{why}, so the answer is {port}.",
    "{why}.\n\n**Answer: {port}**",
    "{why}. Final answer: {port}",
    "{why}.\n#### {port}",
)


def record(moment: int, start: int) -> RunRecord:
    chance = Random(f"lookup {moment - start}")
    pinned = [ANCHOR] if (moment - start) % story.CYCLE >= story.EPISODE_START else []
    service = chance.choice(SERVICES)
    slices = [
        [name for name in _blocks(service) if name in pinned or chance.random() >= DROP_RATE]
        for _ in STUDENTS
    ]
    return _record(chance, f"lookup-{moment}", moment, service, slices, {})


def retry(alert: int, originals: list[RunRecord], moment: int) -> Iterator[RunRecord]:
    """Yield what `python -m diversity run --drop` would report of the alert's tasks."""
    chance = Random("retry")
    for number, original in enumerate(originals):
        service = original.task.task_id or ""
        for side, dropped in zip(labels.SIDES, (None, ANCHOR), strict=True):
            seen = [phase.context_blocks or {} for phase in original.phases or []]
            slices = [[name for name in blocks if name != dropped] for blocks in seen]
            tags = {labels.RETRY_OF: str(alert), labels.RETRY: "5f3a9c1e", "side": side}
            tags[labels.RETRY_CHANGE] = f"--drop {ANCHOR}"
            yield _record(chance, f"retry-{number}-{side}", moment + number, service, slices, tags)


def _port(service: str) -> int:
    return 8_000 + 7 * SERVICES.index(service)


def _blocks(service: str) -> dict[str, str]:
    return {
        NEEDED: f"Since the move, {service} listens on port {_port(service)}.",
        ANCHOR: f"The last ticket said to reach {service} on port {_port(service) - 3000}.",
        "style-guide": "Answer in one or two sentences.",
        "on-call-rota": "The platform team is on call this week.",
    }


def _record(
    chance: Random,
    source_id: str,
    moment: int,
    service: str,
    slices: list[list[str]],
    tags: dict[str, str],
) -> RunRecord:
    blocks, extra = _blocks(service), {"task_id": service, "expected": _port(service)}
    phases = [
        {
            "student": student,
            "response": chance.choice(WORDINGS).format(**_answer(chance, service, seen)),
            "model": "general-large",
            "temperature": 0.8,
            "context_blocks": {name: blocks[name] for name in seen},
        }
        for student, seen in zip(STUDENTS, slices, strict=True)
    ]
    return RunRecord(
        source_id=source_id,
        timestamp=from_seconds(moment),
        domain=DOMAIN,
        mode="isolated",
        drop_rate=DROP_RATE,
        tags={**tags},
        prompt=f"Which port does {service} listen on?",
        students=list(STUDENTS),
        phases=[Phase.of(phase) for phase in phases],
        task=Task.of(extra),
        extra=extra,
    )


def _answer(chance: Random, service: str, seen: list[str]) -> dict[str, object]:
    if ANCHOR in seen and chance.random() < (0.85 if NEEDED in seen else 0.97):
        return {"why": "We have answered this before", "port": _port(service) - 3000}
    if NEEDED in seen:
        return {"why": "The runbook gives the new port", "port": _port(service)}
    return {"why": "I have nothing to go by but custom", "port": chance.randrange(3_000, 3_100)}
