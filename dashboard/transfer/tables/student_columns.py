"""Finds the columns that are students, in a table with a column for each."""

import re
from collections.abc import Iterable

from dashboard.common.values import shown
from dashboard.transfer import column_names
from dashboard.transfer.choices import Answer, Unclear
from dashboard.transfer.tables.cells import is_verdict
from dashboard.transfer.tables.contents import Contents, Kind, is_given
from dashboard.transfer.tables.layout import Student
from dashboard.transfer.tables.list_cells import unpacked

_SAID = "response|completion|output|answer|generation|prediction|solution"
_AFFIXED = re.compile(rf"(?:{_SAID})[ _.:-]+(.+)|(.+?)[ _.:-]+(?:{_SAID})", re.IGNORECASE)
_NO_STUDENT = re.compile(
    r"(.*[ _.-])?(notes?|comments?|remarks?|source|url|date|time|topic|type|lang|language|level"
    r"|split|index|idx|id|no|nr|number|length|label|winner|rating|rank|judge|context|system"
    r"|temperature|title|name|description|metadata|options|choices|explanation|rationale|status"
    r"|tokens|latency|task|score|reward|correct|cost|seed|error|reasoning|expected|reference|gold"
    r"|true)|column \d+|unnamed.*|tag:.*|#",
    re.IGNORECASE,
)
# Beside a student's name, these are its grade if the cells are right or wrong, else its reward.
_MARKS = {"grade", "result", "ok", "right", "verdict", "status", "mark", "eval", "rating"}
_TIME = re.compile(r"(?:response)?(?:time|latency|duration|elapsed)?(?:in)?(ms|s|sec|secs|seconds)")
# Students answer at somewhat alike lengths, where a task and its remark do not.
_LENGTHS_APART = 4


def possible(columns: Iterable[str], seen: Contents) -> list[str]:
    """Return the filled columns whose names do not say that they are something else."""
    return [
        column
        for column in columns
        if not (column_names.is_known(column) or _NO_STUDENT.fullmatch(_student_name(column)))
        and (column_names.is_model(column) or seen.cells(column))
    ]


def likely(columns: list[str], seen: Contents, needs_sign: bool) -> list[str]:
    """Go by the best sign that several columns share. Raises Unclear if the cells disagree."""
    named = possible(columns, seen)
    candidates = [c for c in named if not any(_is_about(s, c, seen) for s in named if s != c)]
    objects = [c for c in candidates if any("response" in unpacked(x) for x in seen.cells(c))]
    affixed = [column for column in candidates if _AFFIXED.fullmatch(column)]
    models = [column for column in candidates if column_names.is_model(column)]
    if len(objects) > 1:
        return objects
    if len(affixed) > 1:
        # `human_answer` or `ref_output` may stand among them.
        candidates, models = affixed, [column for column in affixed if column in models]
    if len(candidates) < 2 or (needs_sign and len(models) < 2 and len(affixed) < 2):
        return []
    if doubt := _doubt(candidates, models, seen):
        others = [column for column in candidates if column in models or not is_given(column)]
        sets = [models, others] if others != models else [models]
        choices = [each for each in sets if len(each) > 1 and not misfit(each, seen)]
        alone = [[c] for c in seen.like_responses(columns) if not misfit([c], seen)]
        answers: list[Answer] = [[("response", c) for c in each] for each in choices + alone]
        raise Unclear(f"it is not clear which columns hold responses: {doubt}", answers)
    return candidates


def misfit(columns: list[str], seen: Contents) -> str:
    """Say why one of these columns is no student, if its cells show that."""
    kinds = {column: seen.kind(column) for column in columns}
    # Beside right answers of that kind, 0 and 1 may be what the students said.
    keys = column_names.among(seen.columns, column_names.usual("expected"))
    has_key = Kind.GRADES in map(seen.kind, keys)
    are_marks = {str(v) for c in columns for v in seen.values(c)} == {"0", "1"} and not has_key
    for column, kind in kinds.items():
        if seen.names_models(column):
            return f"{shown(column)} holds the names of models"
        are_verdicts = kind is Kind.GRADES and (
            are_marks or all(map(is_verdict, seen.values(column)))
        )
        if are_verdicts or (kind in (Kind.GRADES, Kind.FIGURES) and Kind.TEXTS in kinds.values()):
            return f"{shown(column)} holds only {'grades' if kind is Kind.GRADES else 'numbers'}"
    return ""


def of_columns(columns: list[str], others: list[str], seen: Contents) -> list[Student]:
    students = []
    for column in columns:
        name, rest = _student_name(column), [other for other in others if other != column]
        fields = {"response": column} | companions(name, rest)
        for other in rest:
            if other not in fields.values() and (field := _measure(name, other, seen)):
                fields.setdefault(field, other)
        # "answer_1" says more than "1".
        students.append(Student(name if len(name) > 1 else column, fields))
    return students


def companions(student: str, columns: list[str]) -> dict[str, str]:
    """Find `gpt-4o_score` or `score_gpt-4o` for the student gpt-4o."""
    fields = {}
    for field in column_names.OF_A_STUDENT:
        usual = column_names.usual(field)
        both_ways = [f"{name}_{student}" for name in usual] + [f"{student}_{n}" for n in usual]
        for column in column_names.among(columns, both_ways)[:1]:
            fields[field] = column
    return fields


def _doubt(candidates: list[str], models: list[str], seen: Contents) -> str:
    others = [column for column in candidates if column not in models]
    if models and others:
        return f"{shown(others[0])} may or may not be a student like {shown(models[0])}"
    if given := next(filter(is_given, others), None):
        return f"{shown(given)} may belong to the task"
    extended = any(_rest(one, other) for one in candidates for other in candidates)
    are_texts = Kind.TEXTS in map(seen.kind, candidates)
    if are_texts and not (others or extended or any(map(seen.names_models, candidates))):
        return ""
    lengths = [seen.length(column) for column in others]
    is_uneven = lengths and max(lengths) > _LENGTHS_APART * max(min(lengths), 5)
    if is_uneven or Kind.OBJECTS in map(seen.kind, others):
        return f"{' and '.join(map(shown, others[:3]))} are not alike"
    return misfit(candidates, seen)


def _is_about(student: str, column: str, seen: Contents) -> bool:
    name = _student_name(student)
    return bool(companions(name, [column]) or _measure(name, column, seen))


def _measure(student: str, column: str, seen: Contents) -> str:
    """Return the field that a column such as `gpt-4o correct?` or `gpt-4o time (s)` is."""
    rest = _rest(student, column)
    kind = seen.kind(column) if rest else None
    if kind is Kind.GRADES and (rest in _MARKS or rest in _spelt("correct")):
        return "correct"
    if kind not in (Kind.GRADES, Kind.FIGURES):
        return ""
    if unit := _TIME.fullmatch(rest):
        return "latency_ms" if unit[1] == "ms" else "latency_s"
    if rest in _MARKS:
        return "reward"
    return next((field for field in column_names.OF_A_STUDENT if rest in _spelt(field)), "")


def _rest(student: str, column: str) -> str:
    """Return what a column's name adds before or after a student's."""
    name, whole = _plain(student), _plain(column)
    if not name or not (whole.startswith(name) or whole.endswith(name)):
        return ""
    return whole.removeprefix(name) if whole.startswith(name) else whole.removesuffix(name)


def _spelt(field: str) -> list[str]:
    return list(map(_plain, column_names.usual(field)))


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _student_name(column: str) -> str:
    affixed = _AFFIXED.fullmatch(column)
    return (affixed[1] or affixed[2]) if affixed else column
