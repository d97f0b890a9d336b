from datetime import timedelta

import pytest
from django.utils import timezone

from dashboard.batches import store
from dashboard.batches.models import Batch
from dashboard.batches.upkeep import recount
from dashboard.comparers import scoring
from dashboard.meaning import backlog, source
from dashboard.meaning.method import Method
from dashboard.meaning.models import ScorerStatus
from dashboard.meaning.scorer import Scorer
from tests.meaning import samples
from tests.meaning.records import APART, SAME, record, score_all
from tests.support.records import ago

pytestmark = pytest.mark.usefixtures("scoring_on")

COMMON = "Try the common way instead."


@pytest.fixture
def clock(monkeypatch):
    now = [timezone.now()]
    monkeypatch.setattr(timezone, "now", lambda: now[0])
    return now


def counts(api):
    summary = api.get("summary")
    return summary["diverse"], summary["converged"], summary["meaning_pending"]


def test_a_score_changes_the_verdict_and_totals_but_not_the_senders_values(api, project):
    sent, _ = api.send(record(SAME, vendi_score=1.9, collapsed=False), record(APART))
    assert counts(api) == (2, 0, 2)
    score_all()
    batch = api.get(f"batches/{sent['id']}")
    assert (batch["verdict"], batch["vendi_score"], batch["collapsed"]) == ("converged", 1.9, False)
    assert (batch["meaning_similarity"], batch["meaning_vendi_score"]) == pytest.approx((1, 1))
    assert counts(api) == (1, 1, 0)
    assert list(recount.wrong_days(project)) == []


def test_the_matrix_covers_the_usable_responses_and_names_its_method(api):
    api.send(record([SAME[0], None, APART[1], "FILTERED", SAME[1]]))
    score_all()
    batch = Batch.objects.get()
    assert scoring.unpack(batch.meaning_pairs).round(3).tolist() == [
        [1, 0, 1],
        [0, 1, 0],
        [1, 0, 1],
    ]
    assert batch.meaning_method == "align-3/counts"


def test_the_newest_batch_is_scored_first_and_equal_texts_once(api, endpoint):
    ages = {"middle": 2, "newest": 1, "oldest": 3}
    api.send(
        *(
            record([f"Take the {word} one first.", COMMON], timestamp=ago(hours=age))
            for word, age in ages.items()
        )
    )
    score_all()
    assert [text.split()[2] for text in endpoint.texts] == ["newest", "common", "middle", "oldest"]


def test_each_project_gets_its_own_scores(api, other_api):
    api.send(record(SAME))
    other_api.send(record(APART))
    score_all()
    assert (counts(api), counts(other_api)) == ((0, 1, 0), (1, 0, 0))


def test_a_refused_text_costs_only_its_own_batch(api):
    _, bad, _ = api.send(record(SAME), record(["POISON is in this one.", COMMON]), record(SAME))
    score_all()
    assert counts(api) == (1, 2, 0)
    assert Batch.objects.get(meaning_state=Batch.Meaning.FAILED).uid == bad["id"]


def test_a_text_that_breaks_the_method_costs_only_its_own_batch(api, monkeypatch):
    real = Method.similarities
    monkeypatch.setattr(Method, "similarities", lambda m, p, a: 1 / 0 if p else real(m, p, a))
    api.send(record(SAME), record(SAME, prompt="break"))
    score_all()
    assert counts(api) == (1, 1, 0)


def test_a_failing_endpoint_is_retried_ever_less_often_and_loses_nothing(api, endpoint, clock):
    api.send(record(SAME))
    endpoint.status, scorer, waits = 503, Scorer(), []
    for _ in range(10):
        scorer.step()
        scorer.step()
        status = ScorerStatus.objects.get()
        waits.append((status.retry_at - clock[0]) / timedelta(seconds=1))
        clock[0] = status.retry_at
    assert waits == [2, 4, 8, 16, 32, 64, 128, 256, 300, 300]
    assert endpoint.texts.count("hello") == 10  # One probe after each attempt.
    assert "HTTP 503" in status.problem
    assert counts(api) == (1, 0, 1)

    endpoint.status = 200
    score_all(scorer)
    assert counts(api) == (0, 1, 0)
    assert ScorerStatus.objects.get().problem == ""


def test_scores_from_before_an_outage_are_kept(api, endpoint):
    api.send(record(APART, timestamp=ago(hours=1)), record(SAME))
    endpoint.on_request = lambda: setattr(endpoint, "status", 503)
    score_all()
    assert counts(api) == (1, 1, 1)


def test_a_model_that_cannot_load_is_reported_and_the_batches_wait(api, settings, tmp_path):
    settings.MEANING_SOURCE = source.Local(tmp_path)
    api.send(record(SAME))
    score_all()
    assert "Cannot load the model" in ScorerStatus.objects.get().problem
    assert counts(api) == (1, 0, 1)


def test_with_scoring_off_nothing_is_embedded_or_pending(api, settings, endpoint):
    settings.MEANING_ENABLED = False
    api.send(record(SAME))
    score_all()
    assert (counts(api), endpoint.texts) == ((1, 0, 0), [])


@pytest.mark.parametrize("remove", [store.delete, store.drop_texts])
def test_a_batch_removed_while_it_is_scored_is_left_alone(api, project, remove, monkeypatch):
    api.send(record(SAME))
    real = Method.similarities

    def removing(*arguments):
        remove(project, [Batch.objects.get().pk])
        return real(*arguments)

    monkeypatch.setattr(Method, "similarities", removing)
    backlog.score_some(backlog.load_method(), project)
    assert not Batch.objects.filter(meaning_state__gt=Batch.Meaning.NOT_POSSIBLE).exists()
    assert list(recount.wrong_days(project)) == []


@pytest.mark.parametrize("knows_prompt", [True, False])
def test_with_the_real_model_only_the_paraphrases_converge(api, settings, model, knows_prompt):
    settings.MEANING_SOURCE = source.Local()
    same, different = "What is the capital of France?", "How can we make the site faster?"
    # Long enough endings that the trigrams alone do not call the answers the same.
    endings = [answers[0] for answers in samples.LONG_PARAPHRASES.values()]
    batches = [
        (same, samples.PARAPHRASES[same]),
        (different, samples.DIFFERENT_IDEAS[different]),
        ("Advise us.", [f"{samples.LONG_OPENING} {ending}" for ending in endings]),
    ]
    sent = api.send(*(record(texts, prompt=p if knows_prompt else None) for p, texts in batches))
    assert [result["verdict"] for result in sent] == ["diverse"] * 3
    score_all()
    verdicts = [api.get(f"batches/{result['id']}")["verdict"] for result in sent]
    assert verdicts == ["converged", "diverse", "diverse"]
