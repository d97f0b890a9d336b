import pytest

from dashboard.batches.models import Batch
from dashboard.batches.upkeep import recompare, recount
from dashboard.meaning import thresholds
from tests.meaning.records import APART, HALF, SAME, record, score_all
from tests.support.records import ago

pytestmark = pytest.mark.usefixtures("scoring_on")


def converged(api, **filters):
    while recompare.advance_next():
        pass
    return api.get("summary", **filters)["converged"]


def test_a_threshold_rejudges_only_its_own_kind_of_batch(api, project):
    api.send(record(HALF), record(HALF, prompt="speed"))
    score_all()
    assert converged(api) == 1
    thresholds.apply(project, None, 0.7, with_prompt=False)
    assert converged(api) == 2
    thresholds.apply(project, None, 0.9, with_prompt=True)
    assert converged(api) == 1
    assert Batch.objects.get(verdict="converged").prompt_hash is None


def test_a_domains_threshold_wins_until_it_is_taken_back(api, project):
    api.send(record(HALF, domain="a"), record(HALF, domain="b"))
    score_all()
    domain = project.domains.get(name="a")
    thresholds.apply(project, domain, 0.9, with_prompt=False)
    thresholds.apply(project, None, 0.7, with_prompt=False)
    assert (converged(api, domain="a"), converged(api, domain="b")) == (0, 1)
    thresholds.apply(project, domain, None, with_prompt=False)
    assert converged(api) == 2
    thresholds.apply(project, None, None, with_prompt=False)
    assert converged(api) == 0


def test_a_sweep_reaches_every_batch_even_when_restarted_among_equal_times(
    api, project, monkeypatch
):
    monkeypatch.setattr(recompare, "STEP", 3)
    times = [ago(days=1)] * 7 + [ago(days=2)] * 2
    api.send(*(record(HALF, id=number, timestamp=time) for number, time in enumerate(times)))
    score_all()
    thresholds.apply(project, None, 0.7, with_prompt=False)
    assert not recompare.advance(project, seconds=0)
    assert api.get("summary")["converged"] == 3
    thresholds.apply(project, None, 0.8, with_prompt=False)
    assert converged(api) == 0
    thresholds.apply(project, None, 0.7, with_prompt=False)
    assert converged(api) == 9
    assert list(recount.wrong_days(project)) == []


def test_marks_count_for_their_own_domain_and_kind_once_scored(api, project):
    api.send(record(SAME, domain="a"), record(APART, domain="b"), record(HALF, prompt="speed"))
    for batch, same in zip(Batch.objects.order_by("pk"), [True, False, True], strict=True):
        thresholds.mark(batch, same)
    assert len(thresholds.marks(project, None, with_prompt=False)) == 0
    score_all()
    marks = thresholds.marks(project, None, with_prompt=False)
    assert (marks.same, marks.different) == (pytest.approx([1]), pytest.approx([0]))
    assert len(thresholds.marks(project, project.domains.get(name="a"), with_prompt=False)) == 1
    assert len(thresholds.marks(project, None, with_prompt=True)) == 1
