import re

from django.core.management import get_commands

from tests.release.names import public_names
from tests.support.server import ROOT

PAGE = (ROOT / "docs" / "running.md").read_text()


def listed_under(heading):
    section = PAGE.partition(f"## {heading}\n")[2].partition("\n## ")[0]
    first_cells = re.findall(r"^\| (`.*?) \| ", section, re.MULTILINE)
    return set(re.findall(r"(?:^|, )`(\w+)", "\n".join(first_cells), re.MULTILINE))


def test_the_table_of_commands_is_complete():
    ours = {name for name, app in get_commands().items() if app.startswith("dashboard.")}
    assert listed_under("Commands") == ours


def test_the_table_of_settings_is_complete():
    read = set(public_names()["settings"])
    assert len(read) > 8
    # Python reads the first by itself. The code puts the others together from parts.
    unseen = {"SSL_CERT_FILE", *(f"DIVERSITY_EMBEDDINGS_{end}" for end in ("URL", "MODEL", "KEY"))}
    assert listed_under("Settings") == read | unseen
