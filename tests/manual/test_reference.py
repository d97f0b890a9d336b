"""The manual's tables name everything that the code takes, and nothing else."""

import re

from dashboard.alerts.conditions import CONDITIONS
from dashboard.common.errors import Code
from dashboard.ingest.fields import KNOWN
from tests.manual import reference
from tests.manual.text import named_in_tables
from tests.release.names import public_names


def test_the_reference_is_that_of_todays_code():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.text(), "Run `make reference`."


def test_every_argument_says_what_it_is():
    meanings = re.findall(r"^\| `(.+?)` \| (.*) \|$", "".join(reference.commands()), re.MULTILINE)
    assert len(meanings) > 50
    assert [name for name, meaning in meanings if not meaning] == []


def test_every_setting_is_listed():
    read = set(public_names()["settings"])
    assert len(read) > 8
    # Python reads the first by itself. The code puts the others together from parts.
    unseen = {"SSL_CERT_FILE", *(f"DIVERSITY_EMBEDDINGS_{end}" for end in ("URL", "MODEL", "KEY"))}
    assert named_in_tables("running", "Settings") == read | unseen


def test_every_field_of_a_batch_is_listed():
    assert KNOWN - named_in_tables("records", "Fields of a batch") == {"dashboard_id"}


def test_every_kind_of_rule_is_listed():
    assert named_in_tables("alerts", "Rules") == set(CONDITIONS)


def test_every_code_of_a_rejection_is_listed():
    assert named_in_tables("records", "Codes") == set(Code)
