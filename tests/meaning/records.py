"""Records whose meaning score under the word-counting endpoint is known."""

from dashboard.meaning.scorer import Scorer

# The same words in another order and case: alike in meaning, and not in trigrams.
SAME = ["cache every slow query", "QUERY SLOW EVERY CACHE"]
# Half of the words are common, so the similarity is 1 - (1 - 0.5) ** 2 = 0.75.
HALF = ["cache every slow query", "CACHE EVERY LARGE IMAGE"]
APART = ["cache every slow query", "compress large images"]


def record(responses, **fields):
    return {"phase_responses": responses, **fields}


def score_all(scorer=None):
    scorer = scorer or Scorer()
    while scorer.step():
        pass
