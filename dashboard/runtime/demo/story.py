"""What happens in the sample harness, as run records. The same moment gives the same records."""

import tomllib
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cache
from pathlib import Path
from random import Random

from dashboard.batches.records import Phase, RunRecord
from dashboard.common.times import from_seconds

DAY = 86_400
HISTORY = 30 * DAY
# The story starts over a little after the first month ends, with the release that fixes it.
CYCLE = HISTORY + DAY // 8
# When each release goes out, and how often its students fall back on the usual answer.
RELEASES = ((0, 0.42), (13 * DAY, 0.42), (25 * DAY, 0.70))
FIRST_RELEASE = 11
PULLS = {"easy": 0.15, "medium": 0.0, "hard": -0.1, "product-ideas": -0.15}
EPISODE_START = HISTORY - 3 * DAY
EPISODE_DOMAIN = "code-review"

ECHOED, ECHOING = "coder", "reviewer"
ECHO_SHARE = 0.9
# The last release also shows one student's answer to another, who repeats it.
LEAKED, LEAKED_TO = "planner", "analyst"
DROP_RATES = (0.15, 0.3, 0.5)
BOTH_MODES_SHARE, RERUN_SHARE = 0.25, 0.4
SAME_TEXT_SHARE, SAME_WORDING_SHARE = 0.004, 0.03
OPENINGS = ("", "I think: ", "In short: ", "My view: ", "Briefly: ")
ERRORS = ("TimeoutError: no answer within 60 s", "HTTP 429: rate limit reached")


@dataclass(frozen=True)
class Student:
    name: str
    model: str
    latency_ms: int
    failure_rate: float = 0.01
    # Scales the pull of the usual answer.
    conformity: float = 1.0


STUDENTS = (
    Student("planner", "general-large", 4_200),
    Student(ECHOED, "code-medium", 2_100),
    Student(ECHOING, "code-medium", 2_300),
    Student("analyst", "local-small", 6_500, failure_rate=0.08),
    Student("skeptic", "reasoning-large", 9_000, conformity=0.3),
)


@dataclass(frozen=True)
class Task:
    domain: str
    context: list[str]
    difficulty: str
    prompt: str
    # One answer in several wordings, and some other ideas.
    usual: list[str]
    others: list[str]


@dataclass(frozen=True)
class Run:
    task: Task
    students: list[Student]
    release: str
    pull: float
    # None when all students share the whole context.
    drop_rate: float | None
    is_stuck: bool
    has_leak: bool


@cache
def tasks() -> list[Task]:
    found = []
    for path in sorted(Path(__file__).with_name("tasks").glob("*.toml")):
        domain = tomllib.loads(path.read_text(encoding="utf-8"))
        found += [Task(path.stem, domain["context"], **task) for task in domain["task"]]
    return found


def records_at(moment: int, start: int) -> list[RunRecord]:
    """Return the batches of the task that ended at `moment`, in a story begun at `start`."""
    chance = Random(moment - start)
    run = _plan(chance, moment - start)
    first = _record(chance, run, f"run-{moment}", moment)
    has_collapsed = len({phase.response for phase in first.phases or []}) == 1
    goes_again = chance.random() < (RERUN_SHARE if has_collapsed else BOTH_MODES_SHARE)
    if run.drop_rate is not None or not goes_again:
        return [first]
    isolated = replace(run, drop_rate=chance.choice(DROP_RATES), is_stuck=False)
    second = _record(chance, isolated, f"run-{moment}-isolated", moment)
    second.rerun_of = first.source_id if has_collapsed else ""
    first.timestamp = from_seconds(moment) - timedelta(seconds=9)
    return [first, second]


def _plan(chance: Random, age: int) -> Run:
    cycle, into_cycle = divmod(age, CYCLE)
    current = sum(begins <= into_cycle for begins, _ in RELEASES) - 1
    task = chance.choice(tasks())
    is_stuck = task.domain == EPISODE_DOMAIN and into_cycle >= EPISODE_START
    is_isolated = not is_stuck and chance.random() < 0.35
    present = chance.sample(STUDENTS, chance.choice([3, 4, 4, 5]))
    return Run(
        task=task,
        students=[student for student in STUDENTS if student in present],
        release=f"v{FIRST_RELEASE + cycle * len(RELEASES) + current}",
        pull=RELEASES[current][1] + PULLS[task.difficulty] + PULLS.get(task.domain, 0),
        drop_rate=chance.choice(DROP_RATES) if is_isolated else None,
        is_stuck=is_stuck,
        has_leak=current == len(RELEASES) - 1,
    )


def _record(chance: Random, run: Run, source_id: str, moment: int) -> RunRecord:
    answers = _answers(chance, run)
    return RunRecord(
        source_id=source_id,
        timestamp=from_seconds(moment),
        domain=run.task.domain,
        difficulty=run.task.difficulty,
        mode="shared" if run.drop_rate is None else "isolated",
        drop_rate=run.drop_rate,
        tags={"release": run.release, "region": chance.choice(["eu", "us"])},
        prompt=run.task.prompt,
        students=[student.name for student in run.students],
        phases=[_phase(chance, run, student, answers[student.name]) for student in run.students],
    )


def _answers(chance: Random, run: Run) -> dict[str, str]:
    task, names = run.task, [student.name for student in run.students]
    luck = chance.random() if run.drop_rate is None else 1.0
    if run.is_stuck or luck < SAME_TEXT_SHARE:
        return dict.fromkeys(names, task.usual[0])
    if luck < SAME_WORDING_SHARE:
        return {
            name: opening + task.usual[0] for name, opening in zip(names, OPENINGS, strict=False)
        }
    # The more context is dropped, the less the students are led to the same answer.
    pull = run.pull * (1.2 if run.drop_rate is None else 1 - 1.5 * run.drop_rate)
    usual, others = (chance.sample(texts, len(texts)) * 2 for texts in (task.usual, task.others))
    answers = {
        student.name: (usual if chance.random() < pull * student.conformity else others).pop()
        for student in chance.sample(run.students, len(run.students))
    }
    if ECHOED in answers and ECHOING in answers and chance.random() < ECHO_SHARE:
        answers[ECHOING] = chance.choice(OPENINGS[:2]) + answers[ECHOED]
    if run.has_leak and LEAKED in answers and LEAKED_TO in answers:
        answers[LEAKED_TO] = answers[LEAKED]
    return answers


def _phase(chance: Random, run: Run, student: Student, answer: str) -> Phase:
    blocks = [block for block in run.task.context if chance.random() >= (run.drop_rate or 0)]
    phase: dict[str, object] = {
        "student": student.name,
        "response": answer,
        "model": student.model,
        "temperature": 0 if run.is_stuck else 0.8,
        "seed": chance.randrange(10_000),
        "prompt": "\n\n".join([*blocks, run.task.prompt]),
        "context_blocks": blocks,
        "latency_ms": round(student.latency_ms * chance.lognormvariate(0, 0.35)),
    }
    if not run.is_stuck and chance.random() < student.failure_rate:
        phase |= {"response": None, "error": chance.choice(ERRORS)}
    return Phase.of(phase)
