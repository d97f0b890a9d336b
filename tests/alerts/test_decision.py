import json
from statistics import fmean, pvariance

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dashboard.alerts.conditions.base import REMEMBERED, Observation
from dashboard.alerts.conditions.baseline import Baseline
from dashboard.alerts.conditions.converged import Converged
from dashboard.alerts.conditions.count import Count
from dashboard.alerts.conditions.failures import Failures
from dashboard.alerts.conditions.share import Share
from dashboard.alerts.conditions.silence import Silence
from dashboard.alerts.decision import Change, State, decide, replay
from tests.alerts.traffic import USUAL, batches_to_catch, openings

VERDICTS = {"X": "collapsed", "c": "converged", ".": "diverse", "u": "unmeasured", "f": "diverse"}
START = 1_800_000_000

streams = st.text("XXc...uf", max_size=120)
gaps = st.sampled_from([1, 7, 45, 400])
counts = st.builds(
    lambda k, extra, r, c: Count(k, k + extra, r, False, c),
    *(st.integers(1, 4), st.integers(0, 6), st.integers(1, 5), st.booleans()),
)
conditions = st.one_of(
    counts,
    st.just(Count()),
    st.just(Converged()),
    st.builds(Share, st.just(30), st.integers(1, 9), st.integers(1, 9), st.just(10), st.booleans()),
    st.builds(Failures, st.just(30), st.integers(1, 9), st.integers(1, 9), st.just(10)),
    st.builds(Silence, st.integers(1, 5), st.integers(1, 3)),
    st.builds(Baseline, window=st.just(5)),
)


def events_of(stream, gap=1):
    return [
        (at, Observation(n, at, VERDICTS[letter], 0.8 * (letter != "X"), letter == "f"))
        for n, letter in enumerate(stream, 1)
        for at in [START + n * gap]
    ]


def story(decisions):
    return [(d.change, d.state.clock, d.batches) for d in decisions if d.change is not Change.NONE]


def turns(condition, stream, gap=1):
    """Return the stream's positions, from 1, at which alerts open and resolve."""
    changes = story(replay(condition, State(), events_of(stream, gap)))
    return [(at - START) / gap for change, at, _ in changes if change is not Change.JOIN]


def k_of_m_by_hand(rule, stream):
    found, seen, is_open = [], [], False
    for position, letter in enumerate(stream, 1):
        if letter == "u":
            continue
        seen.append(letter == "X" or (letter == "c" and rule.converged_too))
        # The second alert is a recurring one, which outlasts the stream.
        if len(found) == 1 and seen[-rule.recover_after :] == [False] * rule.recover_after:
            found, seen, is_open = [*found, position], [], False
        elif not is_open and sum(seen[-rule.of_last :]) >= rule.at_least:
            found, is_open = [*found, position], True
    return found


@given(counts, streams)
def test_k_of_m_agrees_with_a_plain_reading_of_the_rule(rule, stream):
    assert turns(rule, stream) == k_of_m_by_hand(rule, stream)


@given(conditions, streams, gaps)
def test_alerts_open_and_resolve_in_turn_and_no_batch_is_in_two(condition, stream, gap):
    is_open, members, clock = False, [], 0
    for change, at, batches in story(replay(condition, State(), events_of("." * 60 + stream, gap))):
        assert is_open == (change is not Change.OPEN)
        assert at >= clock
        is_open, clock = change is not Change.RESOLVE, at
        members += batches
    assert len(members) == len(set(members))


@given(conditions, streams, gaps)
def test_a_restart_after_any_batch_changes_nothing(condition, stream, gap):
    events, state, decisions = events_of("." * 60 + stream, gap), State(), []
    for event in events:
        decisions += replay(condition, state, [event])
        state = State.from_json(json.loads(json.dumps(decisions[-1].state)))
    assert story(decisions) == story(replay(condition, State(), events))


@given(conditions, streams, gaps, st.randoms(use_true_random=False))
def test_seeing_a_batch_again_changes_nothing(condition, stream, gap, random):
    events, repeated = events_of("." * 60 + stream, gap), []
    for n, (at, observation) in enumerate(events):
        repeated += [(at, observation), (at, events[random.randint(0, n)][1])]
    assert story(replay(condition, State(), repeated)) == story(replay(condition, State(), events))


@given(st.one_of(counts, st.builds(Share, minimum=st.integers(1, 9))), streams)
def test_unmeasured_batches_count_neither_way(condition, stream):
    events = events_of(stream)
    measured = [event for event in events if event[1].verdict != "unmeasured"]
    assert story(replay(condition, State(), measured)) == story(replay(condition, State(), events))


@pytest.mark.parametrize("kind", [Count, Share, Failures, Silence, Baseline])
def test_the_state_stays_small_however_many_batches_come(kind):
    *_, last = replay(kind(), State(), events_of("X" * 450, gap=45))
    assert len(last.state.evidence.marks) <= REMEMBERED
    assert len(last.state.evidence.memory) <= 60


def test_deciding_leaves_the_state_that_it_was_given_alone():
    *_, last = replay(Share(minimum=2), State(), events_of("X.X"))
    before = json.dumps(last.state)
    decide(Share(minimum=2), last.state, START + 9, Observation(9, START + 9, "collapsed"))
    assert json.dumps(last.state) == before


@pytest.mark.parametrize(
    ("condition", "stream", "expected"),
    [
        # Three of three is all of them, but fewer than the minimum.
        (Share(percent=50, minimum=4), "XXX", []),
        (Share(percent=50, minimum=4), "..XX", []),
        (Share(percent=50, minimum=4), "..XXX", [5]),
        # Hovering around the limit is one alert, which ends at 5 in 20.
        (Share(percent=50, minimum=4, recover_percent=25), "XXX....XX...........", [4, 20]),
        (Share(percent=50, minimum=4), "cccc", []),
        (Share(percent=50, minimum=4, converged_too=True), "cccc", [4]),
        (Failures(percent=50, minimum=4), ".fuu", [4]),
        (Failures(percent=50, minimum=4, any_failure=False), ".fuuu", [5]),
        (Failures(percent=50, minimum=4), "XXXX", []),
    ],
)
def test_a_share_fires_above_its_limit_and_recovers_at_a_lower_one(condition, stream, expected):
    assert turns(condition, stream) == expected


def test_a_share_forgets_what_has_left_its_window():
    rule = Share(percent=50, minutes=10, minimum=3, recover_percent=0)
    assert turns(rule, "X" * 20, gap=360) == []
    assert turns(rule, "XXX" + "." * 20, gap=60) == [3, 13]


def test_silence_opens_when_the_time_is_up_and_not_when_it_is_noticed():
    assert turns(Silence(minutes=5), "..", gap=600) == [1.5, 2]
    assert turns(Silence(minutes=5, recover_after=2), "....", gap=600) == [1.5]
    assert turns(Silence(minutes=5), "....", gap=299) == []


def test_a_silence_that_keeps_coming_back_is_one_recurring_alert():
    assert turns(Silence(minutes=5), "." * 9, gap=600) == [1.5, 2, 2.5]


def test_the_baseline_is_the_mean_and_variance_of_the_batches_before_the_window():
    values = [0.7 + (n * 37 % 11) / 100 for n in range(125)]
    events = [(n, Observation(n, n, "diverse", value)) for n, value in enumerate(values, 1)]
    *_, last = replay(Baseline(), State(), events)
    expected = (100, fmean(values[:100]), pvariance(values[:100]))
    assert last.state.evidence.memory == pytest.approx(expected)


@pytest.mark.parametrize("spread", [0.06, 0.12])
def test_the_baseline_is_quiet_on_steady_traffic_and_catches_a_fall_of_a_fifth(spread):
    assert len(openings([USUAL] * 30_000, spread, seed=1)) < 3
    assert all(batches_to_catch(spread, seed) in range(1, 31) for seed in range(20))


def test_the_baseline_catches_a_slow_slide_once_and_does_not_get_used_to_it():
    slide = [USUAL * (1 - 0.3 * n / 600) for n in range(600)]
    (fired,) = openings([USUAL] * 500 + slide + [slide[-1]] * 3_000, 0.06, seed=2)
    assert 500 < fired < 1_100


def test_the_baseline_resolves_when_diversity_returns_and_can_fire_again():
    fall = [USUAL * 0.7] * 60
    assert len(openings(([USUAL] * 200 + fall) * 2, 0.06, seed=3)) == 2
