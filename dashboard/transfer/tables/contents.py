"""What the first rows show of each column, whatever it is called."""

import re
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from functools import cached_property
from typing import Any

from dashboard.common.values import is_absent
from dashboard.ingest.cleaning import Fields
from dashboard.transfer import column_names
from dashboard.transfer.rows import dig
from dashboard.transfer.tables import list_cells
from dashboard.transfer.tables.cells import is_grade

# A text of this many characters is more than a label.
LONG = 80
_MOST_PATHS = 300
_DEEPEST = 5
_ROWS_FOR_A_SETTING = 10
_FIGURE = re.compile(r"[-+$]?[\d.,]+(e[-+]?\d+)?\s*(%|m?s|sec)?", re.IGNORECASE)
_NAME = re.compile(r"[a-z][\w./:]*-[\w./:-]+", re.IGNORECASE)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
# Words in a column's name. They raise a question and order its answers, but never settle it.
_RESPONDING = {"response", "completion", "output", "generation", "generated", "prediction", "reply"}
_RESPONDING |= {"answer", "result", "pred", "predict", "predicted", "choice", "code"}
_ASKING = {"prompt", "question", "query", "input", "problem", "instruction", "task", "user"}
_KEYS = {"reference", "ref", "gold", "gt", "truth", "target", "expected", "label", "ideal", "best"}
_KEYS |= {"correct", "incorrect", "role", "id"}


class Kind(Enum):
    EMPTY = auto()
    GRADES = auto()
    FIGURES = auto()
    TEXTS = auto()
    OBJECTS = auto()


class Contents:
    def __init__(self, rows: list[Fields]) -> None:
        self.rows = rows
        self.columns = list(dict.fromkeys(column for row in rows for column in row))
        self._cells: dict[str, list[Any]] = {}

    @cached_property
    def paths(self) -> list[str]:
        """The columns, and then the dotted paths to what lies within them."""
        inner = (path for row in self.rows[:20] for key in row for path in _within(row[key], key))
        return list(dict.fromkeys([*self.columns, *inner]))[:_MOST_PATHS]

    def find(self, wanted: str) -> str | None:
        """Return the column or the path that the user means, if the file has it."""
        if wanted in self.columns or any(dig(row, wanted) is not None for row in self.rows):
            return wanted
        return next(iter(column_names.among(self.columns, [wanted])), None)

    def cells(self, path: str) -> list[Any]:
        """Return the filled cells."""
        if path not in self._cells:
            found = (dig(row, path) for row in self.rows)
            self._cells[path] = [cell for cell in found if not is_absent(cell)]
        return self._cells[path]

    def values(self, path: str) -> list[Any]:
        """Return the filled cells, with each list taken apart."""
        cells = map(list_cells.structure, self.cells(path))
        items = (item for cell in cells for item in (cell if isinstance(cell, list) else [cell]))
        return [item for item in items if not is_absent(item)]

    def kind(self, path: str) -> Kind:
        """Go by nine cells in ten, since a few may hold a remark."""
        values = self.values(path)
        tests = {
            Kind.GRADES: is_grade,
            Kind.FIGURES: lambda value: not isinstance(value, dict) and _is_figure(str(value)),
            Kind.OBJECTS: lambda value: isinstance(value, dict | list),
        }
        for kind, test in tests.items() if values else ():
            if sum(map(bool, map(test, values))) >= 0.9 * len(values):
                return kind
        return Kind.TEXTS if values else Kind.EMPTY

    def names_models(self, path: str) -> bool:
        cells = [str(cell) for cell in self.cells(path)]
        names = [cell for cell in cells if _NAME.fullmatch(cell) and column_names.is_model(cell)]
        return 2 * len(names) >= len(cells) > 0

    def length(self, path: str) -> float:
        values = self.values(path)
        return sum(len(str(value)) for value in values) / max(len(values), 1)

    def like_responses(self, paths: Iterable[str]) -> list[str]:
        """Return those worth trying as the responses, the likeliest first."""
        said = (path for path in paths if not (is_given(path) or self.names_models(path)))
        ranked = self._ranked(said, _RESPONDING, _ASKING)
        texts = [path for path in ranked if self.kind(path) is Kind.TEXTS]
        if any(map(sounds_responding, texts)):
            return texts
        return texts + [path for path in ranked if path not in texts and sounds_responding(path)]

    def like_prompts(self, paths: Iterable[str]) -> list[str]:
        texts = (p for p in paths if self.kind(p) is Kind.TEXTS and _words(p).isdisjoint(_KEYS))
        named = (path for path in texts if sounds_asking(path) or not sounds_responding(path))
        return self._ranked(named, _ASKING, _RESPONDING)

    def _ranked(self, paths: Iterable[str], telling: set[str], against: set[str]) -> list[str]:
        def rank(path: str) -> tuple[int, bool, float]:
            last, words = path.rpartition(".")[2], _words(path)
            hints = 2 * bool(_words(last) & telling) + bool(words & telling)
            hints += column_names.is_known(last)
            return min(hints, 3), words.isdisjoint(against), self.length(path)

        usual = (p for p in paths if 2 * len(self.cells(p)) >= len(self.rows) and self.varies(p))
        return sorted(usual, key=rank, reverse=True)

    def varies(self, path: str) -> bool:
        """A setting is the same in every row, which few rows cannot show."""
        return len(set(map(str, self.cells(path)))) > 1 or len(self.rows) < _ROWS_FOR_A_SETTING


def sounds_responding(path: str) -> bool:
    return not is_given(path) and (bool(_words(path) & _RESPONDING) or column_names.is_model(path))


def ends_responding(path: str) -> bool:
    last = path.rpartition(".")[2]
    return sounds_responding(last) or last in column_names.LAST_RESORTS


def sounds_asking(path: str) -> bool:
    """The end of a path counts most: what a grader had as `inputs.response` is a response."""
    last = _words(path.rpartition(".")[2])
    return bool(last & _ASKING or (_words(path) & _ASKING and last.isdisjoint(_RESPONDING)))


def is_given(path: str) -> bool:
    """Whether the name is that of a part of the task, or of its key."""
    return sounds_asking(path) or bool(_words(path) & {*_KEYS, "context", "passage", "option"})


def is_id(path: str) -> bool:
    return bool(_words(path) & {"id", "uid", "idx", "index", "key"})


def _words(path: str) -> set[str]:
    return {word.lower().removesuffix("s") for word in _WORD.findall(path)}


def _is_figure(text: str) -> bool:
    return len(text) < 40 and bool(_FIGURE.fullmatch(text.strip()))


def _within(value: Any, path: str, depth: int = 1) -> Iterator[str]:
    value = list_cells.structure(value)
    inner: dict[Any, Any] = value if isinstance(value, dict) else {}
    if isinstance(value, list) and value and isinstance(value[0], dict):
        # A conversation has its task first and its answer last.
        inner = {0: value[0], -1: value[-1]} if len(value) > 1 else {0: value[0]}
    for key in list(inner)[:_MOST_PATHS] if depth < _DEEPEST else ():
        if not isinstance(value, list):
            yield f"{path}.{key}"
        yield from _within(inner[key], f"{path}.{key}", depth + 1)
