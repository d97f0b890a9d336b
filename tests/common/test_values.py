from datetime import UTC, datetime

import pytest

from dashboard.common.times import read_time
from dashboard.common.values import read_boolean, read_number

MOMENT = datetime(2026, 3, 4, 17, 30, tzinfo=UTC)
SECONDS = 1_772_645_400


@pytest.mark.parametrize(
    "written",
    [
        "2026-03-04T17:30:00Z",
        "2026-03-04t17:30:00z",
        " 2026-03-04 17:30 ",
        "2026-03-04 17:30:00 UTC",
        "2026-03-04T19:30:00+02:00",
        "2026-03-04 19:30:00 +0200",
        "2026-03-04 19:30 GMT+2",
        "2026-03-04T19:30:00 02:00",
        "20260304T173000Z",
        "2026/3/4 5:30 PM",
        "Wed, 04 Mar 2026 17:30:00 GMT",
        SECONDS,
        float(SECONDS),
        str(SECONDS),
        SECONDS * 10**3,
        SECONDS * 10**6,
        SECONDS * 10**9,
    ],
)
def test_a_time_is_read_however_it_is_written(written):
    assert read_time(written) == MOMENT


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("03/04/2026", "ambiguous"),
        ("2026-03-04 17:30 IST", "ambiguous"),
        ("17:30", "lacks a day"),
        ("soon", "not a time"),
        (True, "not a time"),
        (float("nan"), "not a time"),
        (-1e30, "not a time"),
    ],
)
def test_a_doubtful_time_is_refused_with_its_cause(written, cause):
    with pytest.raises(ValueError, match=cause):
        read_time(written)


@pytest.mark.parametrize("written", [2.5, "2.5", " 2,5 ", "+2.50", "25e-1", "2,500"])
def test_a_score_is_read_however_it_is_written(written):
    assert read_number(written, 0, 256) == 2.5


def test_a_number_with_two_possible_readings_is_refused():
    with pytest.raises(ValueError, match=r"could be 2\.5 or 2500"):
        read_number("2,500", 0, 1e9)


@pytest.mark.parametrize(
    ("written", "truth"), [("True", True), (1, True), (" no ", False), (0.0, False), (False, False)]
)
def test_a_flag_is_read_however_it_is_written(written, truth):
    assert read_boolean(written) is truth
