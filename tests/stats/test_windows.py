from hypothesis import given
from hypothesis import strategies as st

from dashboard.batches.rollups import SPANS
from dashboard.stats.windows import signed_rows

HOUR, DAY = 3_600, 86_400


@given(st.integers(0, 3 * 1_440), st.integers(1, 9 * 1_440))
def test_signed_rows_count_each_minute_of_the_range_once_and_no_other(first, length):
    counted = [0] * 14 * 1_440
    for sign, span, start in signed_rows(60 * first, 60 * (first + length)):
        assert span in SPANS
        assert start % span == 0
        for minute in range(start // 60, (start + span) // 60):
            counted[minute] += sign
    assert counted == [first <= minute < first + length for minute in range(len(counted))]


def test_a_day_in_berlin_takes_three_rows():
    assert signed_rows(DAY - HOUR, 2 * DAY - HOUR) == [
        (1, HOUR, DAY - HOUR),
        (1, DAY, DAY),
        (-1, HOUR, 2 * DAY - HOUR),
    ]
