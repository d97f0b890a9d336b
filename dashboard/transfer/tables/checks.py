"""Checks a reading against a table's first rows, and against all once they are in batches."""

import re

from dashboard.common.values import shown
from dashboard.transfer import column_names
from dashboard.transfer.choices import GROUP_BY, Choices, Doubted, Unclear, each_as
from dashboard.transfer.tables import contents, student_columns
from dashboard.transfer.tables.batch_keys import BatchKeys
from dashboard.transfer.tables.contents import Contents, Kind
from dashboard.transfer.tables.layout import Layout, Shape

# With fewer tasks, students may well agree on every one.
_TASKS_FOR_DOUBT = 5
# The key of the warning that the responses never differ.
SAME = "same responses"
_MOST_WATCHED = 8
_BESIDE_A_QUESTION = re.compile(r"(^|[ _.])(contexts?|passages?|options|choices)$", re.IGNORECASE)
# One student may have a row for each value of such a column, and those rows are not its samples.
_REPEATING = ("language", "lang", "metric", "criterion", "rater", "annotator", "judge")
_PARENT = re.compile(r"parent.*(span|observation|run)|span.parent|^parent_?id$", re.IGNORECASE)


def first_rows(layout: Layout, seen: Contents, choices: Choices) -> None:
    """Raises Unclear. Also notes in the layout which unused columns `all_rows` must watch."""
    _note_rivals(layout, seen, is_chosen=any(map(seen.find, choices.responses)))
    if not (layout.group_by or choices.anyway):
        _check_spans(seen)
    if layout.is_grouped:
        _check_has_tasks(layout, seen, choices)
    else:
        _check_single_rows(layout, seen)


def all_rows(seen: BatchKeys, layout: Layout, choices: Choices) -> str:
    """Raises Unclear. Returns a warning if the column that the user chose never differs."""
    is_open_to_doubt = not (layout.is_from_tool or choices.anyway)
    if "dashboard_id" not in layout.fields:
        if not layout.group_by:
            _check_ids(seen, layout)
        if is_open_to_doubt:
            _check_prompts(seen, layout)
    if is_open_to_doubt and layout.shape is not Shape.COLUMNS:
        return _check_responses(seen, layout, is_chosen=bool(choices.responses))
    return ""


def _note_rivals(layout: Layout, seen: Contents, *, is_chosen: bool) -> None:
    """Note which other columns could be the responses. How the cells repeat will tell."""
    column = layout.fields.get("response")
    if not column or layout.shape is Shape.BATCHES or column == layout.fields.get("prompt"):
        return
    free = [each for each in layout.unused(seen.columns) if each != "selected_response"]
    taken = [layout.fields["answer"]] if "answer" in layout.fields else []
    plain = column_names.among(free, column_names.usual("response"))
    vague = column_names.among(free + taken, column_names.LAST_RESORTS)
    unknown = [c for c in student_columns.possible(free, seen) if seen.kind(c) is Kind.TEXTS]
    inner = [p for p in seen.paths if "." in p and p.partition(".")[0] in free and p != column]
    said = [*plain, *vague, *unknown, *filter(contents.sounds_responding, inner)]
    layout.unexplained = seen.like_responses(dict.fromkeys(said))[:_MOST_WATCHED]
    is_vague = column_names.among([column], [*column_names.LAST_RESORTS, "answers"])

    def is_rival(other: str) -> bool:
        if other not in seen.columns and not is_vague:
            return False
        if other in plain or (column == "response" and not column_names.is_model(other)):
            return other in plain
        if is_vague or contents.sounds_responding(other):
            return seen.length(other) >= seen.length(column) / 2
        return seen.length(other) >= max(2 * seen.length(column), contents.LONG)

    others = (each for each in layout.unexplained if seen.cells(each) != seen.cells(column))
    layout.rivals = [] if is_chosen else list(filter(is_rival, others))
    layout.other_texts = seen.like_prompts([*unknown, *inner])[:_MOST_WATCHED]
    beside = [c for c in free if _BESIDE_A_QUESTION.search(c) and seen.kind(c) is Kind.TEXTS]
    beside += column_names.among(free, _REPEATING) if layout.has_names else []
    layout.of_the_task = [*beside, *filter(None, [layout.fields.get("expected")])]


def _check_spans(seen: Contents) -> None:
    """A span repeats the texts of those under it, which would pass for agreement."""
    for column in filter(_PARENT.search, seen.columns):
        if 0 < len(seen.cells(column)) < len(seen.rows):
            kinds = [path for path in seen.paths if path.endswith(("type", "kind"))]
            raise Doubted(
                f"by {shown(column)}, some rows are steps within others and may repeat them",
                each_as(GROUP_BY, filter(seen.varies, kinds)),
            )


def _check_has_tasks(layout: Layout, seen: Contents, choices: Choices) -> None:
    said, paths = {*layout.fields, *choices.constants}, layout.unused(seen.paths)
    if layout.group_by or said & {"dashboard_id", "task_id", "prompt"}:
        return
    prompts = seen.like_prompts(paths)
    asking = [] if "prompt" in layout.refused else list(filter(contents.sounds_asking, prompts))
    ids = list(map(str, seen.cells(layout.fields.get("id", "id"))))
    if said & {"id", "timestamp"} and not (asking and len(set(ids)) == len(ids)):
        return
    named = each_as("task_id", filter(contents.is_id, paths))
    raise Unclear(
        "with one row a response, a prompt or an id column must tell the batches apart",
        each_as("prompt", asking) + named + each_as("prompt", prompts[len(asking) :]),
    )


def _check_single_rows(layout: Layout, seen: Contents) -> None:
    """Where a row is a batch, its cells are all that there is to go by."""
    if layout.shape is Shape.BATCHES and layout.group_by:
        raise Unclear("each row is a whole batch, so the rows cannot be grouped")
    if layout.rivals:
        raise _rivalry(layout)
    if layout.shape is Shape.COLUMNS and not (layout.has_task or "prompt" in layout.refused):
        texts = [path for path in layout.unused(seen.paths) if seen.kind(path) is Kind.TEXTS]
        if paths := student_columns.possible(texts, seen):
            answers = each_as("prompt", [*seen.like_prompts(paths), ""])
            raise Unclear("no column is known to hold the prompt", answers)


def _check_ids(seen: BatchKeys, layout: Layout) -> None:
    count, keys = seen.count, seen.keys
    batches, one_student = count(*keys), (*keys, "student", "file")
    name = "id" if "id" in keys else "task_id"
    if count(*keys, "prompt") > batches and name in keys and "prompt" in layout.fields:
        is_vouched_for = name in seen.certain or "context_blocks" in seen.fields
        has_two = count(*one_student, "prompt") > count(*one_student)
        if not is_vouched_for or (has_two and ("student" in layout.fields or count("student") > 1)):
            columns = [layout.fields["prompt"], layout.fields.get(name, name)]
            raise Unclear(
                f"rows with the same {shown(columns[1])} have different prompts, and a batch "
                "must be one task",
                each_as(GROUP_BY, columns),
            )


def _check_prompts(seen: BatchKeys, layout: Layout) -> None:
    """The prompt may be only a template or a heading, with the rest of the task elsewhere."""
    count, keys = seen.count, seen.keys
    one_student = (*keys, "student", "file")
    batches, seats = count(*keys), count(*one_student)
    variants, answered = count(*keys, "other_texts"), count(*one_student, "other_texts")
    is_one_task = count("prompt", "task_id", "id") == 1 and "prompt" not in seen.certain
    is_one_task &= not layout.group_by
    # Students do not all happen to write the very same several texts.
    are_put_to_all = seats > batches and answered * batches == variants * seats
    if (
        seen.rows.differs("of_the_task", *one_student)
        or count(*keys, "expected") > 2 * batches
        or (is_one_task and answered >= _TASKS_FOR_DOUBT * seats)
        or (are_put_to_all and count("other_texts") > batches < variants)
    ):
        others = each_as("prompt" if is_one_task else GROUP_BY, layout.other_texts)
        apart = each_as(GROUP_BY, layout.of_the_task)
        others = [each for each in others if each not in apart]
        raise Doubted(
            "rows with the same prompt seem to be different tasks, or ratings of one response",
            others + apart if is_one_task else apart + others,
        )


def _check_responses(seen: BatchKeys, layout: Layout, *, is_chosen: bool) -> str:
    count, keys = seen.count, seen.keys
    batches, column = count(*keys), layout.fields["response"]
    has_fan_out, warning = seen.has_fan_out(*keys), ""

    def varies(name: str) -> bool:
        return count(*keys, name) > batches

    if seen.rows.length > 1 and not (seen.rows.has_any("response") or "error" in layout.fields):
        raise Doubted(f"{shown(column)} is empty", each_as("response", layout.unexplained))
    # What is the same for every student on every task is the question or the key.
    is_fixed = has_fan_out and not varies("response") and count("response") > 1
    # Many tasks, a name such as `answer`, and another column that varies: any two raise the doubt.
    has_many_tasks = batches - seen.rows.singles() >= _TASKS_FOR_DOUBT
    is_vaguely_named = column not in ("response", layout.fields.get("prompt"))
    if is_fixed and has_many_tasks + is_vaguely_named + varies("unexplained") >= 2:
        doubt = f"{shown(column)} is the same in all the rows of each task"
        if not is_chosen or varies("unexplained"):
            raise Doubted(
                f"{doubt}, so it may be the question or the right answer",
                each_as("response", layout.unexplained),
            )
        warning = f"The column {doubt}. Check that it is not the right answer."
    if layout.rivals and (varies("rivals") or not has_fan_out):
        raise _rivalry(layout)
    # A set of questions with their answers looks just like one student's responses.
    has_answerer = layout.fields.keys() & {"student", "model", "expected", "correct", "reward"}
    is_vague = column_names.among([column], ["answer", "solution"]) and not is_chosen
    if is_vague and not (has_fan_out or has_answerer):
        raise Unclear(
            f"{shown(column)} may hold the responses or the right answers",
            each_as("response", [*layout.unexplained[:1], column]),
        )
    return warning


def _rivalry(layout: Layout) -> Unclear:
    column = layout.fields["response"]
    rivals = " or ".join(map(shown, [column, *layout.rivals[:3]]))
    # Beside a column of single texts, a list of `answers` is what datasets accept.
    offered = layout.rivals + [column] * (column_names.letters(column) != "answers")
    return Unclear(f"the responses could be in {rivals}", each_as("response", offered))
