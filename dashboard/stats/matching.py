"""Turns filters into a query that reads one index, and of the table only the rows that it keeps."""

import re
from typing import Any

from django.db.models import Exists, F, Func, OuterRef, QuerySet, Value
from django.db.models.functions import Coalesce

from dashboard.batches import labels, search_query, setup
from dashboard.batches.calls import Calls
from dashboard.batches.field_values import UNNAMED_RUN
from dashboard.batches.models import (
    AGREED,
    CALL_FIELDS,
    PROMPT_TASK,
    UNGRADED,
    Batch,
    BatchLabel,
    Verdict,
)
from dashboard.batches.rollups import ROUNDING
from dashboard.projects.models import Project
from dashboard.stats import spellings
from dashboard.stats.filters import AGREEMENTS, Filters

# The batches of a label are fetched by id up to this many, and probed for one by one above it.
FEW_LABELLED = 20_000
# An index in time order serves each of these sets of columns whole.
_INDEXED = [
    {"domain_id"},
    {"verdict"},
    {"domain_id", "verdict"},
    {"difficulty"},
    {"mode"},
    {"grade"},
    {"sure"},
]
_CALLS = list(zip(Calls._fields, CALL_FIELDS, strict=True))


class Unindexed(Func):
    """Keeps SQLite off a column's own index, so that it reads `batch_by_project` instead.

    Without statistics it would take any index that fits, and then fetch most of the table.
    """

    template = "%(expressions)s"

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        return self.as_sql(compiler, connection, template="+%(expressions)s", **context)


def rows(project: Project, filters: Filters, *, by_time: bool = True) -> tuple[QuerySet[Any], str]:
    """Return the matching rows, and the name of their column that is a batch's id.

    They have a `timestamp`. Unless they are wanted `by_time`, they are always batches.
    """
    columns, label_ids = _columns(project, filters), _label_ids(project, filters)
    # A list of one value stands for that value.
    has_one_value = all(len(values) == 1 for values in [*label_ids, *_lists(columns)])
    is_one_walk = by_time and has_one_value and filters.q is None
    found: QuerySet[Any]
    if is_one_walk and label_ids and not columns:
        found, key = BatchLabel.objects.filter(label__in=label_ids[0]), "batch_id"
        found = found.filter(*(_has_label(ids, key) for ids in label_ids[1:]))
    elif is_one_walk and not label_ids and set(columns) in _INDEXED:
        # A domain implies the project; naming it too would tempt a planner to its index.
        found, key = Batch.objects.all() if "domain_id" in columns else project.batches.all(), "id"
        found = found.filter(**{name: values[0] for name, values in columns.items()})
    else:
        found, key = _with_columns(_candidates(project, filters.q, label_ids), columns), "id"
    bounds = {"timestamp__gte": filters.since, "timestamp__lt": filters.until}
    return found.filter(**{name: value for name, value in bounds.items() if value}), key


def _candidates(project: Project, text: str | None, label_ids: list[list[int]]) -> QuerySet[Batch]:
    """Start from the ids of a search or a label where they are few, and else from the project."""
    batches, are_few = Batch.objects.all(), False
    if text is not None:
        matches = search_query.matches(project, text)
        batches, are_few = batches.filter(matches.condition()), matches.many is None
    for ids in label_ids:
        labelled = BatchLabel.objects.filter(label__in=ids).values("batch_id")
        if are_few or labelled[FEW_LABELLED:].exists():
            batches = batches.filter(_has_label(ids, "id"))
        else:
            batches, are_few = batches.filter(pk__in=labelled), True
    return batches if are_few else batches.filter(project=project)


def _with_columns(batches: QuerySet[Batch], columns: dict[str, Any]) -> QuerySet[Batch]:
    for name, value in columns.items():
        if name == "agreed_grade":
            batches = _with_columns(batches, {"verdict": list(AGREED)})
            found = Coalesce("idea_grade", "grade", Value(UNGRADED))
            batches = batches.alias(agreed=found).filter(agreed=value)
        elif not isinstance(value, list):
            batches = batches.filter(**{name: value})
        elif (name, value) == ("verdict", [Verdict.UNMEASURED]):
            # These are rare, so their own index is the shorter way.
            batches = batches.filter(verdict=Verdict.UNMEASURED)
        else:
            plain = f"plain_{name}"
            batches = batches.alias(**{plain: Unindexed(F(name))}).filter(**{f"{plain}__in": value})
    return batches


def _columns(project: Project, filters: Filters) -> dict[str, Any]:
    """Return lookups and their values. A column of `_INDEXED` has a list of the values allowed."""
    is_ungraded = filters.grade == UNGRADED
    conditions = {
        "domain_id": filters.domain and [*spellings.domains(project, filters.domain).values()],
        "difficulty": filters.difficulty and _difficulties(project, filters.difficulty),
        "mode": filters.mode and [filters.mode],
        "grade": None if is_ungraded else filters.grade and [filters.grade],
        "grade__isnull": is_ungraded or None,
        "size": filters.size,
        "drop_rate": filters.drop_rate,
        "vendi_score__gt": _past_rounding(filters.score_above),
        "vendi_score__lte": _past_rounding(filters.score_up_to),
        "ideas": filters.ideas,
        "compared_by": filters.compared_by,
        # With a bare boolean Django writes no `=`, and SQLite then leaves the index unused.
        "sure": None if filters.sure is None else [Value(filters.sure)],
        **_run_conditions(filters.run),
        "step": filters.step,
        "step__gte": filters.step_from,
        "step__lte": filters.step_to,
        "ideas__isnull": False if filters.has == "ideas" else None,
        "meaning_vendi_score__isnull": False if filters.has == "meaning" else None,
        "items__isnull": False if filters.has == "items" else None,
        "unread__gt": 0 if filters.has == "unread" else None,
        "right_calls__isnull": False if filters.has == "calls" else None,
        **{f"{column}__gt": 0 for name, column in _CALLS if filters.has == name},
        "agreed_grade": filters.agreed and AGREEMENTS[filters.agreed],
        **_task_conditions(filters.task_id),
        "content__fingerprints__repeats__contains": filters.repeat,
        "content__fingerprints__openings__contains": filters.opening,
        # Last, since SQLite checks in this order, and most batches have one of the verdicts.
        "verdict": _verdicts(filters),
    }
    return {name: value for name, value in conditions.items() if value is not None}


def _past_rounding(score: float | None) -> float | None:
    return None if score is None else score + ROUNDING


def _verdicts(filters: Filters) -> list[str] | None:
    if filters.score_above is None and filters.score_up_to is None:
        return list(filters.verdict) or None
    # An unmeasured batch holds a number, but it is no score.
    return [each for each in filters.verdict or Verdict.values if each != Verdict.UNMEASURED]


def _lists(columns: dict[str, Any]) -> list[list[Any]]:
    return [value for value in columns.values() if isinstance(value, list)]


def _run_conditions(run: str | None) -> dict[str, Any]:
    return {"run__isnull": True, "step__isnull": False} if run == UNNAMED_RUN else {"run": run}


def _task_conditions(task_id: str | None) -> dict[str, Any]:
    by_prompt = re.fullmatch(f"{PROMPT_TASK}([0-9a-f]{{16}})", task_id or "")
    if by_prompt is None:
        return {"sent_task_id": task_id}
    prompt_hash = int.from_bytes(bytes.fromhex(by_prompt[1]), signed=True)
    return {"prompt_hash": prompt_hash, "sent_task_id__isnull": True}


def _difficulties(project: Project, typed: str) -> list[str]:
    return list(spellings.labelled(project, labels.DIFFICULTY, typed))


def _label_ids(project: Project, filters: Filters) -> list[list[int]]:
    """Return, for each name asked for, the ids of the labels that it stands for."""
    asked = [(labels.TAG, tag) for tag in filters.tag]
    asked += [(labels.STUDENT, student) for student in filters.student]
    named = [(kind, getattr(filters, kind)) for kind in (*setup.SETTINGS, labels.BLOCK)]
    asked += [(kind, typed) for kind, typed in named if typed is not None]
    found = [list(spellings.labelled(project, kind, typed).values()) for kind, typed in asked]
    if filters.import_id:
        found.insert(0, [labels.label_id(project.pk, labels.IMPORT, str(filters.import_id))])
    return found


def _has_label(label_ids: list[int], key: str) -> Exists:
    same_batch = BatchLabel.objects.filter(timestamp=OuterRef("timestamp"), batch=OuterRef(key))
    return Exists(same_batch.filter(label__in=label_ids))
