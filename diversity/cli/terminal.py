"""Showing other people's text on a terminal."""


def printable(text: str, width: int | None = None) -> str:
    """Return the text on one line, with nothing that a terminal would take for a command."""
    line = "".join(char if char.isprintable() else "?" for char in " ".join(text.split()))
    return line if width is None or len(line) <= width else f"{line[: width - 3]}..."


def counted(count: int, noun: str) -> str:
    plural = f"{noun}es" if noun.endswith("ch") else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"
