"""The manual's tables name everything that the code takes, and nothing else."""

from dataclasses import fields

from dashboard.alerts.conditions import CONDITIONS
from dashboard.common.errors import Code
from dashboard.ingest.fields import KNOWN
from dashboard.stats.filters import Filters
from tests.manual.text import named_in_tables


def test_every_filter_is_listed():
    listed = named_in_tables("browsing", "Filters") | {"sort"}
    assert listed == {each.name for each in fields(Filters)}


def test_every_field_of_a_batch_is_listed():
    assert KNOWN - named_in_tables("records", "Fields of a batch") == {"dashboard_id"}


def test_every_kind_of_rule_is_listed():
    assert named_in_tables("alerts", "Rules") == set(CONDITIONS)


def test_every_code_of_a_rejection_is_listed():
    assert named_in_tables("records", "Why a record is rejected") == set(Code)
