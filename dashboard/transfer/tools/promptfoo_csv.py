"""promptfoo's `--output` as CSV. A row is a test, with a column for each prompt and provider.

Older versions put the grade and its reason around the text. Newer ones give them columns, whose
names are the same for each provider.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from dashboard.common.limits import LABEL_CHARACTERS
from dashboard.common.values import shown
from dashboard.ingest.cleaning import Fields
from dashboard.transfer.formats.sheets import PROMPTFOO_COLUMN
from dashboard.transfer.tools.base import Log, digest

NAME = "promptfoo's table (the students are the providers, or with one provider the prompts)"
FAN_OUT = "list several providers, or run promptfoo eval with --repeat 4 --no-cache"

_GRADE = re.compile(r"\[(PASS|FAIL|ERROR)\] \((-?\d+\.\d\d)(?:, [^\n]*)?\)(?:\r?\n|\Z)")
_REASON = re.compile(r"^ *(?:Pass|Fail) Reason: ", re.MULTILINE)
_OWN_COLUMNS = ["Status", "Score", "Named Scores"]
_NO_VARIABLE = re.compile(
    r"(Description|Status|Score|Named Scores|Metric: .*|Grader Reason|Comment|column)( \d+)?"
)
_ESCAPED_FORMULA = re.compile(r"\A'(?=\s*[-+=@])")


class _Output(NamedTuple):
    text: str
    status: str
    score: str
    reason: str


def matches(log: Log) -> bool:
    return bool(_headings(log))


def responses(row: Fields, log: Log) -> Iterator[Fields]:
    headings = log.survey(_headings)
    test = "\n".join(
        f"{name}: {_ESCAPED_FORMULA.sub('', row[name])}"
        for name in row
        if not (PROMPTFOO_COLUMN.fullmatch(name) or _NO_VARIABLE.fullmatch(name))
    )
    by_prompt = len({each["provider"] for each in headings}) == 1 < len(headings)
    are_several = len({each["label"] for each in headings}) > 1
    for heading in headings:
        provider, label = heading["provider"], " ".join(heading["label"].split())
        if (output := _output(row, heading.string)) is None:
            continue
        prompt = f"{label}\n{test}" if (are_several and not by_prompt) or not test else test
        yield _said(output) | {
            "task_id": digest("-" if by_prompt and not test else prompt),
            "prompt": prompt,
            "student": (label if by_prompt else provider)[:LABEL_CHARACTERS],
            "model": provider,
        }


def _headings(log: Log) -> list[re.Match[str]]:
    """Return the names of the columns of outputs, if the first row bears them out."""
    headings = [found for found in map(PROMPTFOO_COLUMN.fullmatch, log.first_row) if found]
    is_borne_out = any(_output(log.first_row, heading.string) for heading in headings)
    return headings if is_borne_out else []


def _output(row: Fields, column: str) -> _Output | None:
    cell, columns = row[column], list(row)
    after = columns[columns.index(column) + 1 :]
    if len(after) > len(_OWN_COLUMNS) and all(map(str.startswith, after, _OWN_COLUMNS)):
        reason = next((row[name] for name in after if name.startswith("Grader Reason")), "")
        status = row[after[0]].strip().upper()
        if status not in ("PASS", "FAIL", "ERROR", ""):
            raise ValueError(f"the status {shown(status)} is not PASS, FAIL or ERROR")
        found = _Output(_ESCAPED_FORMULA.sub("", cell), status, row[after[1]], reason)
        return found if status else None
    if not (grade := _GRADE.match(cell)):
        if cell.strip():
            raise ValueError(f"the cell under {column} does not start with its grade")
        return None
    rest = cell[grade.end() :]
    last = max(_REASON.finditer(rest), key=re.Match.start, default=None)
    text, reason = (rest[: last.start()], rest[last.end() :]) if last else (rest, "")
    # Before there was ERROR, a failed call was a FAIL that no grader had seen.
    status = "ERROR" if grade[1] == "FAIL" and not last else grade[1]
    return _Output(text.strip(), status, grade[2], reason)


def _said(output: _Output) -> Fields:
    if output.status == "ERROR":
        return {"response": None, "error": output.text or output.reason or "failed"}
    # A test without assertions passes whatever the response is.
    if output.reason.strip() == "No assertions":
        return {"response": output.text}
    return {"response": output.text, "correct": output.status == "PASS", "reward": output.score}
