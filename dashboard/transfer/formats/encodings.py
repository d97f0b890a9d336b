"""Finds the encoding of a sheet that is not Unicode."""

import re
from collections.abc import Iterable

from dashboard.common.values import BAD_BYTE

_SAMPLE_CHARACTERS = 1 << 16
# No encoding in question has one of these as the second byte of a character.
_CELL_ENDS = re.compile(r'[,;"\t\r\n]')


def detect(lines: Iterable[str]) -> str | None:
    """Take lines with `BAD_BYTE` for what is not Unicode. Return None if most of it is."""
    # ASCII tells nothing, and the first cell with more may come anywhere in the file.
    cells, size = list[str](), 0
    for line in (line for line in lines if not line.isascii()):
        cells += [cell for cell in _CELL_ENDS.split(line) if not cell.isascii()]
        size += len(line)
        if size >= _SAMPLE_CHARACTERS:
            break
    # Over one stray byte, the detector would garble a whole file in UTF-8.
    if 2 * sum(bool(BAD_BYTE.search(cell)) for cell in cells) < max(len(cells), 1):
        return None
    import chardet

    found = chardet.detect(
        " ".join(cells).encode(errors="surrogateescape"),
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        # This one reads a backslash as a yen sign. Spreadsheets write CP932.
        exclude_encodings=["shift_jis_2004"],
        prefer_superset=True,
        compat_names=False,
    )
    return found["encoding"]
