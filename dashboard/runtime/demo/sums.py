"""The sample harness's graded work: word problems, and two training runs on them."""

from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

from dashboard.batches.records import Origin, Phase, RunRecord, Task
from dashboard.common.times import from_seconds
from diversity.formats.values import Fields

DOMAIN = "word-problems"
TRAINING_DOMAIN = "training"
STEPS, PROMPTS_A_STEP, SAMPLES = 60, 4, 4
STEP_SECONDS = 300
# The second run learns to give up between these steps.
COLLAPSE = (30, 40)
GIVING_UP = (
    "I am sorry, but there is not enough information in the question to work out the answer.",
    "I am sorry, but there is not enough information in this question to work out the answer.",
)
WORKINGS = (
    "{working}. So the answer is {answer}.",
    "Taking it one step at a time, I find:\n\n1. {working}.\n\n**Answer: {answer}**",
    "Let me write down what is known first. Then {working}, which gives $\\boxed{{{answer}}}$.",
    "A quick calculation is enough here, since {working}.\n#### {answer}",
)


@dataclass(frozen=True)
class Solver:
    name: str
    right_rate: float
    dollars: float


# The last costs the most and is right the least.
SOLVERS = (
    Solver("solver-a", 0.86, 0.002),
    Solver("solver-b", 0.82, 0.002),
    Solver("solver-c", 0.8, 0.001),
    Solver("solver-d", 0.76, 0.001),
    Solver("solver-xl", 0.3, 0.012),
)


@dataclass(frozen=True)
class Problem:
    prompt: str
    sum: str
    answer: int
    # The sum and the answer that tempt every student, where there are such.
    trap: tuple[str, int] | None = None


def graded_record(moment: int, start: int) -> RunRecord:
    chance = Random(f"sum {moment - start}")
    problem = _trick(chance) if chance.random() < 0.04 else _problem(chance)
    phases = [
        _phase(chance, problem, solver.name, solver.right_rate, position)
        | {"input_tokens": 60, "output_tokens": chance.randrange(40, 120), "cost": solver.dollars}
        for position, solver in enumerate(SOLVERS)
    ]
    return _record(f"sum-{moment}", moment, DOMAIN, problem, phases)


def training_records(end: int) -> Iterator[RunRecord]:
    """Yield a run that learns and then one that collapses, whose last step is at `end`."""
    for runs_later, run in ((1, "grpo-baseline"), (0, "grpo-length-penalty")):
        chance = Random(run)
        for step in range(1, STEPS + 1):
            moment = end - ((runs_later + 1) * STEPS - step) * STEP_SECONDS
            into_collapse = (step - COLLAPSE[0]) / (COLLAPSE[1] - COLLAPSE[0])
            gives_up = 0 if runs_later else min(max(into_collapse, 0), 0.96)
            for number in range(PROMPTS_A_STEP):
                problem = _problem(chance)
                phases = [_sample(chance, problem, n, step, gives_up) for n in range(SAMPLES)]
                name = f"{run}-{step}-{number}"
                yield _record(name, moment, TRAINING_DOMAIN, problem, phases, run=run, step=step)


def _problem(chance: Random) -> Problem:
    boxes, each, broken = chance.randrange(3, 40), chance.randrange(6, 25), chance.randrange(2, 15)
    return Problem(
        f"A shop gets {boxes} boxes of {each} mugs, and {broken} mugs arrive broken. "
        "How many mugs can it sell?",
        f"{boxes} × {each} − {broken}",
        boxes * each - broken,
    )


def _trick(chance: Random) -> Problem:
    length, gap = chance.choice([(30, 3), (48, 4), (100, 5)])
    return Problem(
        f"A straight fence of {length} m has a post every {gap} m. How many posts are there?",
        f"{length} / {gap} + 1",
        length // gap + 1,
        trap=(f"{length} / {gap}", length // gap),
    )


def _phase(chance: Random, problem: Problem, student: str, right_rate: float, style: int) -> Fields:
    worked, answer = problem.trap or (problem.sum, problem.answer)
    if not problem.trap and chance.random() >= right_rate:
        answer += chance.choice([-10, -2, -1, 1, 2, 10])
    text = WORKINGS[style % len(WORKINGS)].format(working=f"{worked} = {answer}", answer=answer)
    return {"student": student, "response": text}


def _sample(chance: Random, problem: Problem, number: int, step: int, gives_up: float) -> Fields:
    student = f"sample-{number + 1}"
    if chance.random() < gives_up:
        text = GIVING_UP[chance.random() < 0.2]
        return {"student": student, "response": text, "correct": False, "reward": 0.2}
    is_right = chance.random() < 0.45 + 0.15 * step / STEPS
    phase = _phase(chance, problem, student, float(is_right), chance.randrange(len(WORKINGS)))
    return phase | {"reward": float(is_right)}


def _record(
    source_id: str, moment: int, domain: str, problem: Problem, phases: list[Fields], **more: object
) -> RunRecord:
    extra = {"expected": problem.answer, **more}
    return RunRecord(
        source_id=source_id,
        timestamp=from_seconds(moment),
        domain=domain,
        prompt=problem.prompt,
        students=[phase["student"] for phase in phases],
        phases=[Phase.of(phase) for phase in phases],
        task=Task.of(extra),
        extra=extra,
        origin=Origin(is_quiet=domain == TRAINING_DOMAIN),
    )
