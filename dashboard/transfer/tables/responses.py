"""Takes one row of a table apart into its responses."""

from contextlib import suppress
from typing import Any

from dashboard.common.errors import BadValue
from dashboard.common.limits import STUDENTS_A_BATCH
from dashboard.common.values import is_absent, read_number
from dashboard.ingest.cleaning import Fields
from dashboard.transfer import column_names
from dashboard.transfer.rows import dig
from dashboard.transfer.tables import list_cells
from dashboard.transfer.tables.layout import Layout, Shape
from dashboard.transfer.tables.list_cells import unpacked


def of_row(values: Fields, layout: Layout, *, is_text: bool) -> list[Fields]:
    """Return a row for each response, with its columns named. Raises BadValue."""
    fields = layout.named(values)
    _add_input(fields, layout)
    _split_conversation(fields, layout)
    if layout.shape is Shape.COLUMNS:
        return _from_columns(values, fields, layout)
    if layout.shape is Shape.LISTS:
        return _from_list(fields, is_text)
    return [fields]


def _add_input(fields: Fields, layout: Layout) -> None:
    """In the layout that Alpaca made usual, the task is the instruction and its input."""
    if layout.fields.get("prompt") == "instruction" and "input" in layout.also_asked:
        parts = [fields["prompt"], fields.pop("input", None)]
        fields["prompt"] = "\n\n".join(str(part) for part in parts if not is_absent(part))


def _split_conversation(fields: Fields, layout: Layout) -> None:
    """Where one column is both, its last message is the response and the others the prompt."""
    messages = list_cells.structure(fields.get("prompt"))
    if not list_cells.are_messages(messages):
        return
    *before, last = messages
    if layout.fields.get("prompt", "") == layout.fields.get("response"):
        # A script may have put the text into an object of its own.
        wrapped = unpacked(last.get("content"))
        is_bare = len(wrapped) == 1 and isinstance(wrapped.get("response"), str)
        fields |= {"prompt": before, "response": wrapped["response"] if is_bare else last}
    elif before and last["role"] == "assistant" and last.get("content") == fields.get("response"):
        # A log may keep the whole conversation beside the response.
        fields["prompt"] = before


def _from_columns(values: Fields, common: Fields, layout: Layout) -> list[Fields]:
    rows = []
    for student in layout.students:
        own = {name: dig(values, path) for name, path in student.fields.items()}
        own |= unpacked(own["response"])
        with suppress(ValueError):
            own["latency_ms"] = round(1000 * read_number(own.get("latency_s"), 0, 1e9), 3)
            del own["latency_s"]
        name = own.get("student") or ("model" in student.fields and own["model"]) or student.name
        rows.append(common | own | {"student": name})
    return rows


def _from_list(fields: Fields, is_text: bool) -> list[Fields]:
    cell = fields.pop("response")
    value = list_cells.structure(cell)
    if is_text and isinstance(value, str) and list_cells.is_list_of_responses(cell):
        value = list_cells.parsed("response", cell)
    if isinstance(value, dict) and not unpacked(value):
        own = [_response(item) | {"student": name} for name, item in value.items()]
    else:
        is_one = not isinstance(value, list) or list_cells.are_messages(value)
        own = [_response(item) for item in ([value] if is_one else value)]
    if not 0 < len(own) <= STUDENTS_A_BATCH:
        raise BadValue(
            "response", f"the list has {len(own):,} responses, not 1 to {STUDENTS_A_BATCH}"
        )
    common = {}
    for column, cell in fields.items():
        name = column_names.PLURALS.get(column, column)
        is_of_each = name in column_names.PHASE_FACTS or name in column_names.PHASE_FIELDS
        items = list_cells.structure(cell) if is_of_each and name != "context_blocks" else None
        if isinstance(items, list):
            if len(items) != len(own):
                raise BadValue(column, f"there are {len(own)} responses but {len(items)} of these")
            for row, item in zip(own, items, strict=True):
                row[name] = item
        else:
            # One grade for the whole list says nothing of each response.
            common[
                f"{name}_of_row" if name in column_names.PHASE_FACTS and len(own) > 1 else column
            ] = cell
    return [common | row for row in own]


def _response(item: Any) -> Fields:
    return unpacked(item) or {"response": item}
