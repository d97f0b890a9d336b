import pytest

from dashboard.batches.calls import Calls, outcomes

CUT_OFF = {"response": "Let me think", "finish_reason": "length"}
FAILED = {"error": "timeout"}


@pytest.mark.parametrize(
    ("record", "calls"),
    [
        (
            {"expected": 18, "phase_responses": ["18", "26", FAILED, CUT_OFF, "I cannot help."]},
            Calls(1, 1, 1, 1, 1),
        ),
        ({"expected": 18, "phase_responses": [FAILED, FAILED]}, Calls(failed=2)),
        ({"phase_responses": [FAILED, "18"]}, Calls()),
        (
            {"phase_responses": [{"response": "18", "correct": True}, "not graded yet", FAILED]},
            Calls(right=1, failed=1),
        ),
        (
            {"phase_responses": [CUT_OFF | {"correct": False}, FAILED | {"correct": False}]},
            Calls(failed=1, cut_off=1),
        ),
        (
            {"expected": "def f(): ...", "phase_responses": ["def f(x):\n    return x + 1"] * 2},
            Calls(undecided=2),
        ),
    ],
)
def test_each_call_has_one_outcome(project, api, record, calls):
    api.send(record)
    batch = project.batches.get()
    assert Calls.of(outcomes(batch.facts or {}, batch.failed)) == calls
