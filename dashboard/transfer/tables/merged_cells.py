"""Merged cells are saved with their value in the first row only."""

from dashboard.common.values import is_absent
from dashboard.ingest.cleaning import Fields
from dashboard.transfer.names import ID_FIELDS
from dashboard.transfer.tables.merging import trimmed
from dashboard.transfer.tables.spool import Part

_MERGED_CELLS = (*ID_FIELDS, "task_id", "prompt", "timestamp", "domain", "run", "step")


class MergedCells:
    """Gives each row of a sheet what it leaves empty of the batch above."""

    def __init__(self) -> None:
        self._above: Fields = {}
        self._merged: set[str] = set()

    def fill(self, parts: list[Part]) -> None:
        row, above = parts[0].cells, self._above
        own = {name: row[name] for name in _MERGED_CELLS if not is_absent(row.get(name))}
        differs = any(trimmed(cell) != trimmed(above.get(name)) for name, cell in own.items())
        if differs or not own.keys().isdisjoint(ID_FIELDS):
            # A run or a step may be merged over many tasks.
            self._above = {name: above[name] for name in self._merged & above.keys()} | own
        else:
            self._merged |= (above.keys() - own.keys()) & {"run", "step"}
        for part in parts:
            part.cells |= self._above | own
