"""The log of OpenAI's `oaieval`: its settings, and then a row for each event of each sample."""

from collections.abc import Iterator

from dashboard.ingest.cleaning import Fields
from dashboard.transfer.rows import dig
from dashboard.transfer.tools.base import Log

NAME = "a log of OpenAI's evals"
FAN_OUT = "import the logs of several models together"


def matches(log: Log) -> bool:
    return all(dig(log.first_row, f"spec.{name}") for name in ("completion_fns", "eval_name"))


def responses(row: Fields, log: Log) -> Iterator[Fields]:
    answers, grades = log.survey(_events)
    if log.number not in answers:
        return
    spec, sampled = log.first_row["spec"], row["data"]["sampled"]
    texts = sampled if isinstance(sampled, list) else [sampled]
    common = {"domain": spec.get("base_eval"), "model": spec["completion_fns"][0]}
    common |= {"prompt": row["data"]["prompt"], "timestamp": spec.get("created_at")}
    grade = grades.get(str(row["sample_id"])) if len(texts) == 1 else None
    for text in texts:
        yield common | {"response": text, "correct": grade}


def _events(log: Log) -> tuple[set[int], dict[str, bool]]:
    """Return the rows that hold a sample's first call, since later ones may be a grader's."""
    firsts, grades = dict[str, int](), dict[str, bool]()
    for number, row in log.rows():
        if row.get("type") == "sampling":
            firsts.setdefault(str(row.get("sample_id")), number)
        elif row.get("type") == "match":
            grades[str(row.get("sample_id"))] = dig(row, "data.correct")
    return set(firsts.values()), grades
