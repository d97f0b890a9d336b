"""Checks a reading against all the rows, once it is known which of them would make a batch."""

from dashboard.common.values import shown
from dashboard.transfer.files import File
from dashboard.transfer.questions import GROUP_BY, Unclear, each_as
from dashboard.transfer.tables.batch_keys import Evidence
from dashboard.transfer.tables.layout import Shape

# With fewer tasks, students may well agree on every one.
_TASKS_FOR_DOUBT = 5


def check(seen: Evidence, keys: list[str], file: File) -> None:
    """Raises Unclear. Where the user has named the responses, a doubt about them only warns."""
    if "dashboard_id" not in file.layout.fields:
        _check_tasks(seen, keys, file)
    if not file.tool and file.layout.shape is not Shape.COLUMNS:
        _check_responses(seen, keys, file)


def _check_tasks(seen: Evidence, keys: list[str], file: File) -> None:
    count, layout = seen.rows.count, file.layout
    if layout.group_by:
        return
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
    # The prompt may be only a template or a heading, with the task in another column.
    has_many_keys = count(*keys, "expected") > 2 * batches
    is_one_task = count("prompt", "task_id", "id") == 1 and "prompt" not in seen.certain
    is_varied = count(*one_student, "other_texts") >= _TASKS_FOR_DOUBT * count(*one_student)
    if not file.tool and (has_many_keys or (is_one_task and is_varied)):
        raise Unclear(
            "rows with the same prompt seem to be different tasks",
            each_as("prompt", layout.other_texts),
        )


def _check_responses(seen: Evidence, keys: list[str], file: File) -> None:
    count, layout = seen.rows.count, file.layout
    batches, column = count(*keys), layout.fields["response"]
    has_fan_out = seen.has_fan_out(*keys)

    def varies(name: str) -> bool:
        return count(*keys, name) > batches

    # What is the same for every student on every task is the question or the key.
    is_fixed = has_fan_out and not varies("response") and count("response") > 1
    # Many tasks, a name such as `answer`, and another column that varies: any two raise the doubt.
    has_many_tasks = batches - seen.rows.singles() >= _TASKS_FOR_DOUBT
    is_vaguely_named = column not in ("response", layout.fields.get("prompt"))
    if is_fixed and has_many_tasks + is_vaguely_named + varies("unexplained") >= 2:
        doubt = f"{shown(column)} is the same in all the rows of each task"
        if not file.choices.responses:
            raise Unclear(
                f"{doubt}, so it may be the question or the right answer. If the students did "
                "agree every time, name it as the response",
                each_as("response", layout.unexplained),
            )
        layout.doubts.append(f"The column {doubt}. Check that it is not the right answer.")
    if layout.rivals and (varies("rivals") or not has_fan_out):
        raise Unclear(*layout.rivalry())
