"""The completions that TRL's GRPO and RLOO trainers log. A row is one completion."""

import json
import math
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby, takewhile
from pathlib import Path, PurePath
from typing import NamedTuple

from dashboard.common.limits import LABEL_CHARACTERS
from dashboard.common.values import read_number, shown
from dashboard.ingest.cleaning import Fields
from dashboard.transfer.sources import Source
from dashboard.transfer.tools.base import ODD_ROW, Log, Together, digest

NAME = "TRL's completions"
FAN_OUT = "set num_generations to 2 or more"

# What TRL's own `accuracy_reward` logs beside its reward.
_OWN_EXTRAS = ("answer_parsed", "gold_parsed", "solution")
_STATE = "trainer_state.json"
_NO_STATE = (
    "TRL logs an evaluation over its step's completions. Only a trainer_state.json in the run's "
    "folder tells which those are, and none was found, so all were read as training."
)


class _Rollout(NamedTuple):
    number: int
    text: str
    advantage: float | None
    # By column, up to the first that cannot be a reward.
    numbers: dict[str, float]


class _Survey(NamedTuple):
    rewards: list[str]
    # The numbers of each prompt's rollouts.
    groups: list[range]
    copies: set[int]


def matches(log: Log) -> bool:
    columns = list(log.first_row)
    at = columns.index("step")
    return columns[at + 1 : at + 3] == ["prompt", "completion"] and "advantage" in columns[at + 4 :]


def responses(row: Fields, log: Log) -> Iterator[Fields]:
    survey = log.survey(_survey)
    if log.number in survey.copies:
        return
    rewards = [found for name in survey.rewards if (found := _number(row[name])) is not None]
    total = {"reward": math.fsum(rewards)} if rewards else {}
    others = {column: value for column, value in row.items() if column != "completion"}
    yield total | _run(row, log, survey.groups) | others | {"response": row["completion"]}


def _survey(log: Log) -> _Survey:
    groups, copies, seen = [], set[int](), set()
    for key, rows in groupby(log.rows(), lambda at: (at[1].get("step"), at[1].get("prompt"))):
        with suppress(*ODD_ROW):
            group = [_rollout(number, row) for number, row in rows]
            # Under tensor parallelism, each rank logs the same groups.
            if (whole := digest(key, [each.text for each in group])) in seen:
                copies.update(each.number for each in group)
            seen.add(whole)
            groups.append(group)
    if copies:
        log.note("Groups that several processes logged alike were read once.")
    places = [range(group[0].number, group[-1].number + 1) for group in groups]
    return _Survey(_reward_columns(groups, log), places, copies)


def _rollout(number: int, row: Fields) -> _Rollout:
    columns = list(row)
    between = columns[columns.index("completion") + 1 : columns.index("advantage")]
    # TRL's rewards are floats. Saved in another format they may all be texts or integers.
    kinds: tuple[type, ...] = (float, *(type(row[name]) for name in between[:1]))
    numbers = {
        name: _number(row[name]) or 0.0
        for name in takewhile(lambda name: _may_be_reward(name, row[name], kinds), between)
    }
    return _Rollout(number, digest(row["completion"]), _number(row["advantage"]), numbers)


def _may_be_reward(name: str, value: object, kinds: tuple[type, ...]) -> bool:
    # A function that does not apply to a completion leaves NaN.
    is_blank = str(value).lower() in ("none", "nan", "")
    is_number = isinstance(value, kinds) and _number(value) is not None
    return name not in _OWN_EXTRAS and (is_blank or is_number)


def _reward_columns(groups: list[list[_Rollout]], log: Log) -> list[str]:
    """The reward functions come first, and then what they logged, with nothing between.

    There is no column for the total, but the advantages show which columns add up to it.
    """
    columns = min((list(each.numbers) for group in groups for each in group), key=len, default=[])
    if not columns or "reward" in log.together.choices.columns:
        return columns
    starts = (columns[:length] for length in range(len(columns), 0, -1))
    found = next((s for s in starts if all(_explains(s, group) for group in groups)), None)
    listed = ", ".join(map(shown, found or columns))
    if found:
        log.note(f"The reward is the sum of {listed}.")
    else:
        log.note(
            f"The reward is the plain sum of {listed}, which the advantages do not bear out, "
            "so the trainer may have weighted them (--map reward=COLUMN for one of them)."
        )
    return found or columns


def _explains(columns: list[str], group: list[_Rollout]) -> bool:
    """Within a group, an advantage is the total reward, shifted and scaled."""
    points = sorted(
        (each.advantage, sum(each.numbers[name] for name in columns))
        for each in group
        if each.advantage is not None
    )
    if not points:
        return True
    (least, low), (most, high) = points[0], points[-1]
    slope = (high - low) / (most - least) if most > least else 0
    tolerance = 0.01 * abs(high - low) + 1e-6
    is_linear = all(abs(low + slope * (x - least) - total) <= tolerance for x, total in points)
    return is_linear and (slope > 0 or most - least < 0.01)


def _run(row: Fields, log: Log, groups: list[range]) -> Fields:
    """Name the run only if some are evaluations. Otherwise it is named as for any file."""
    evaluated = log.together.survey(_evaluations)
    own = log.source.folder.parent
    if evaluated.get(own) is None:
        log.note(_NO_STATE)
    if not any(evaluated.values()):
        return {}
    # The file holds the latest rollouts, so a small evaluation leaves some of training's ahead.
    prompts = (evaluated.get(own) or {}).get(str(row["step"]), 0)
    is_evaluation = prompts and log.number >= groups[-min(prompts, len(groups))].start
    shared = os.path.commonpath([folder.parent for folder in evaluated])
    name = "/".join(own.relative_to(shared).parts or ["run"])[len("-eval") - LABEL_CHARACTERS :]
    return {"run": f"{name}-eval" if is_evaluation else name}


def _evaluations(together: Together) -> dict[PurePath, dict[str, int] | None]:
    """For each trainer's folder, how many prompts were evaluated at which steps, if it tells."""
    logs = (log for log in together.logs if log.has("completion", "advantage"))
    folders = {log.source.folder.parent for log in logs}
    return {each: _evaluated_in(each, together) for each in folders}


def _evaluated_in(folder: PurePath, together: Together) -> dict[str, int] | None:
    # An upload has only the files that came with it.
    on_disk = (
        [*folder.glob(_STATE), *folder.glob(f"*/{_STATE}")] if isinstance(folder, Path) else []
    )
    states = [Source.of_path(str(path)) for path in on_disk] or [
        each
        for each in together.sources
        if PurePath(each.name).name == _STATE and folder in (each.folder, each.folder.parent)
    ]
    prompts: dict[str, int] = defaultdict(int)
    with suppress(OSError, *ODD_ROW):
        # Each checkpoint has the whole history up to its step.
        with max(states, key=lambda state: state.size).open() as latest:
            history = json.load(latest)["log_history"]
        for entry in history:
            for name in (key.removesuffix("_runtime") for key in entry if key.endswith("_runtime")):
                if name != "train" and (rate := entry.get(f"{name}_samples_per_second")):
                    prompts[str(entry["step"])] += round(entry[f"{name}_runtime"] * rate)
        return prompts
    return None


def _number(value: object) -> float | None:
    with suppress(ValueError):
        return read_number(value, -1e300, 1e300)
    return None
