"""Checks a reading against all the rows, once it is known which of them would make a batch."""

from collections import defaultdict
from itertools import pairwise

from dashboard.common.values import shown
from dashboard.transfer import column_names
from dashboard.transfer.files import File
from dashboard.transfer.questions import GROUP_BY, Doubted, Unclear, each_as
from dashboard.transfer.tables.batch_keys import Evidence
from dashboard.transfer.tables.layout import Shape
from dashboard.transfer.tables.row_store import RowStore

# With fewer tasks, students may well agree on every one.
_TASKS_FOR_DOUBT = 5
# The key of the warning that the responses never differ.
SAME = "same responses"


def check(seen: Evidence, keys: list[str], file: File) -> None:
    """Raises Unclear."""
    layout = file.layout
    is_open_to_doubt = not (file.tool or file.choices.anyway)
    if "dashboard_id" not in layout.fields:
        if not layout.group_by:
            _check_ids(seen, keys, file)
        if is_open_to_doubt:
            _check_prompts(seen, keys, file)
    if is_open_to_doubt and layout.shape is not Shape.COLUMNS:
        _check_responses(seen, keys, file)


def check_copies(rows: RowStore, files: list[File]) -> None:
    """A tool may save its results twice, as in `samples.jsonl` and `samples_graded.json`."""
    alike, sums = defaultdict(list), rows.checksums("response")
    for file in sorted(files, key=lambda file: file.source.stem):
        alike[file.source.folder, sums.get(file.number, file)].append(file.source)
    for one, other in (pair for sources in alike.values() for pair in pairwise(sources)):
        if other.stem.startswith(one.stem) and one.name != other.name:
            raise Doubted(
                f"{shown(other.name)} has the very responses of {shown(one.name)}, and would agree "
                "with them; import only one of the two"
            )


def _check_ids(seen: Evidence, keys: list[str], file: File) -> None:
    count, layout = seen.rows.count, file.layout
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


def _check_prompts(seen: Evidence, keys: list[str], file: File) -> None:
    """The prompt may be only a template or a heading, with the rest of the task elsewhere."""
    count, layout = seen.rows.count, file.layout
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
        raise Doubted(
            "rows with the same prompt seem to be different tasks",
            others + apart if is_one_task else apart + others,
        )


def _check_responses(seen: Evidence, keys: list[str], file: File) -> None:
    count, layout = seen.rows.count, file.layout
    batches, column = count(*keys), layout.fields["response"]
    has_fan_out = seen.has_fan_out(*keys)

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
        if not file.choices.responses or varies("unexplained"):
            raise Doubted(
                f"{doubt}, so it may be the question or the right answer",
                each_as("response", layout.unexplained),
            )
        file.warnings[SAME] = f"The column {doubt}. Check that it is not the right answer."
    if layout.rivals and (varies("rivals") or not has_fan_out):
        raise Unclear(*layout.rivalry())
    # A set of questions with their answers looks just like one student's responses.
    has_answerer = layout.fields.keys() & {"student", "model", "expected", "correct", "reward"}
    is_vague = column_names.among([column], ["answer", "solution"]) and not file.choices.responses
    if is_vague and not (has_fan_out or has_answerer):
        raise Unclear(
            f"{shown(column)} may hold the responses or the right answers",
            each_as("response", [*layout.unexplained[:1], column]),
        )
