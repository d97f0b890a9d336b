"""Model-written run records for tests, and the reference data where it is at hand."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support.server import ROOT

DIFFERENT = [
    "Sort the list once, then walk it with two pointers from both ends.",
    "Keep a hash set of complements; each lookup is O(1).",
    "Try every pair in nested loops, which is fine for tiny inputs.",
]
HOSTILE = '<think>x</think> List<T> </script> <b hx-get="/">'


def diverse(**fields):
    return {"students": ["a", "b", "c"], "phase_responses": DIFFERENT, **fields}


def collapsed(**fields):
    return diverse(**{"phase_responses": [DIFFERENT[0]] * 3, **fields})


def converged(**fields):
    responses = [f"{DIFFERENT[0]} {DIFFERENT[1]} {ending}" for ending in ("Done.", "Easy!", "QED")]
    return diverse(**{"phase_responses": responses, **fields})


def unmeasured(**fields):
    return diverse(**{"phase_responses": [None] * 3, "collapsed": True, **fields})


def as_sent(batch):
    """Return a fetched batch's phases without what the dashboard adds to them."""
    added = ("final_answer", "read_by", "correct")
    return [{k: v for k, v in each.items() if k not in added} for each in batch["phase_responses"]]


def ago(**length):
    return (datetime.now(UTC) - timedelta(**length)).isoformat()


def reference_file(name):
    """Return the path of a file of reference data, or skip the test."""
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"the reference file {name} is not beside this checkout")
    return path
