import numpy as np
import pytest

from dashboard.batches import scoring, store
from dashboard.batches.models import Batch


@pytest.fixture
def score_meaning(project):
    """Give every batch of three answers a meaning score, as if only the first two were alike."""

    def score(similarity):
        matrix = np.array([[1, similarity, 0], [similarity, 1, 0], [0, 0, 1]])

        def record(batch):
            batch.meaning_state = Batch.Meaning.SCORED
            batch.meaning_pairs = scoring.pack(matrix)
            batch.meaning_similarity = scoring.mean_similarity(matrix)
            batch.meaning_vendi_score = scoring.vendi(matrix)

        store.revise(project, list(project.batches.values_list("pk", flat=True)), record)

    return score
