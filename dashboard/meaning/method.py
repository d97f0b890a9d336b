"""From a prompt and its answers to the similarity in meaning of every pair."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from dashboard.meaning.embedder import CachedEmbedder, Embedder, Embedding, Floats, unit
from dashboard.meaning.passages import apart_from, both_ends, split
from dashboard.meaning.readable_languages import why_unreadable
from diversity.differences import picks
from diversity.differences.conflicts import Claims, agreement, read_claims
from diversity.differences.words import FUNCTION_WORDS

# Raise it with any change that moves scores: stored scores carry it in their method's name.
VERSION = 3

FUNCTION_WORD_WEIGHT = 0.2
PROMPT_WORD_WEIGHT = 0.3
MIN_NOVELTY = 0.05
ALIGNMENT_SHARE = 0.7
BETTER_COVERED_SHARE = 0.8
# The same word in another context is still a good match.
SAME_WORD_BONUS = 0.6
SHORT_WORDS = 22
SHORT_LIFT = 2.0
LIFT_DECAY = 0.4
# Two poems or jokes on one theme share many words without being paraphrases.
INVENTED_LIFT = 1.25
OTHER_PICK = 0.6
PROMPT_CHARS = 8_000
# Alignment costs the square of the words in a batch, so only the weightiest take part.
ANSWER_WORDS = 1_500
BATCH_WORDS = 16_000


@dataclass(frozen=True)
class _Prompt:
    direction: Floats | None
    words: frozenset[str]
    word_vectors: Floats | None
    claims: Claims


@dataclass(frozen=True)
class _Reading:
    """What an answer, or a part of it, adds to the prompt."""

    gist: Floats
    words: NDArray[np.int64]
    weights: Floats
    word_vectors: Floats | None
    claims: Claims
    pick: picks.Pick
    length: int


class Method:
    def __init__(self, embedder: Embedder) -> None:
        self.name = f"align-{VERSION}/{embedder.name}"
        self._embedder = CachedEmbedder(embedder)
        self._english_words = embedder.english_words

    def cannot_read(self, answers: Sequence[str]) -> str:
        """Why these answers must be compared by wording, in a sentence; or "" if they need not."""
        return why_unreadable(answers, self._english_words)

    def similarities(self, prompt: str | None, answers: Sequence[str]) -> NDArray[np.float64]:
        """A symmetric matrix of values from 0 to 1, with 1 for equal answers."""
        distinct = list(dict.fromkeys(answers))
        matrix = np.eye(len(distinct))
        if len(distinct) > 1:
            batch = _Batch(self._embedder, prompt or "", distinct)
            for i, j in combinations(range(len(distinct)), 2):
                matrix[i, j] = matrix[j, i] = batch.similarity(i, j)
        positions = [distinct.index(answer) for answer in answers]
        return matrix[np.ix_(positions, positions)]


class _Batch:
    def __init__(self, embedder: CachedEmbedder, prompt: str, answers: list[str]) -> None:
        self._answers = split(answers)
        self._max_words = min(ANSWER_WORDS, BATCH_WORDS // len(answers))
        asked = _prompt_passages(prompt)
        self._embeddings = embedder.embed(
            [*asked, *(passage.text for answer in self._answers for passage in answer)]
        )
        self._prompt = _read_prompt(asked, self._embeddings)
        self._task = picks.read_task("\n".join(asked))
        self._most_lift = INVENTED_LIFT if self._task.asks_to_invent else SHORT_LIFT
        self._reading = lru_cache(maxsize=2 * len(answers))(self._read)

    def similarity(self, i: int, j: int) -> float:
        """Compares what the two do not share, so that a common opening cannot hide the rest."""
        a, b = self._answers[i], self._answers[j]
        own_a, own_b = apart_from(j, a), apart_from(i, b)
        if not own_a or not own_b:
            own_a, own_b = apart_from(None, a), apart_from(None, b)
        first, second = self._reading(own_a), self._reading(own_b)
        length = (first.length + second.length) / 2
        similarity = _rescale(_likeness(first, second), length, self._most_lift)
        agreed = agreement(first.claims, second.claims, self._prompt.claims)
        if picks.differ(first.pick, second.pick):
            agreed = min(agreed, OTHER_PICK)
        return similarity * agreed

    def _read(self, passages: tuple[str, ...]) -> _Reading:
        parts = [self._embeddings[passage] for passage in passages]
        words = [word for part in parts for word in part.words]
        weights = np.array([self._weight(word) for word in words], dtype=np.float32)
        vectors = _word_vectors(parts)
        if vectors is None:
            gist = _mean_vector(parts)
        else:
            weights *= _novelty(vectors, self._prompt)
            gist = weights @ vectors
            # The model gives longer vectors to the words that matter.
            weights *= np.linalg.norm(vectors, axis=1)
        text = "\n".join(passages)
        kept = np.argsort(-weights, kind="stable")[: self._max_words]
        return _Reading(
            gist=self._beyond_prompt(gist),
            words=np.array([hash(words[index]) for index in kept]),
            weights=weights[kept] / weights[kept].sum(),
            word_vectors=None if vectors is None else self._beyond_prompt(vectors[kept]),
            claims=read_claims(text),
            pick=picks.read_pick(text, self._task),
            length=len(words),
        )

    def _weight(self, word: str) -> float:
        weight = FUNCTION_WORD_WEIGHT if word in FUNCTION_WORDS else 1.0
        return weight * PROMPT_WORD_WEIGHT if word in self._prompt.words else weight

    def _beyond_prompt(self, vectors: Floats) -> Floats:
        direction = self._prompt.direction
        if direction is None:
            return unit(vectors)
        return unit(vectors - np.multiply.outer(vectors @ direction, direction))


def _likeness(a: _Reading, b: _Reading) -> float:
    """How well each answer's words find a match in the other, blended with their overall gist."""
    is_same_word = a.words[:, None] == b.words
    if a.word_vectors is None or b.word_vectors is None:
        matches = is_same_word.astype(np.float32)
    else:
        matches = a.word_vectors @ b.word_vectors.T
        same = np.flatnonzero(is_same_word)
        matches.flat[same] += SAME_WORD_BONUS * (1 - matches.flat[same])
    worse, better = sorted([matches.max(axis=1) @ a.weights, matches.max(axis=0) @ b.weights])
    alignment = BETTER_COVERED_SHARE * better + (1 - BETTER_COVERED_SHARE) * worse
    blend = ALIGNMENT_SHARE * alignment + (1 - ALIGNMENT_SHARE) * (a.gist @ b.gist)
    return min(1.0, max(0.0, float(blend)))


def _rescale(likeness: float, length: float, most_lift: float) -> float:
    """Long answers on one topic match many words by chance, so they need more to score as high."""
    lift = min(most_lift, SHORT_LIFT * (SHORT_WORDS / length) ** LIFT_DECAY)
    return float(1 - (1 - likeness) ** lift)


def _prompt_passages(prompt: str) -> list[str]:
    if not prompt.strip():
        return []
    return [passage.text for passage in split([both_ends(prompt.strip(), PROMPT_CHARS)])[0]]


def _read_prompt(passages: list[str], embeddings: Mapping[str, Embedding]) -> _Prompt:
    parts = [embeddings[passage] for passage in passages]
    vectors = _word_vectors(parts)
    return _Prompt(
        direction=unit(_mean_vector(parts)) if parts else None,
        words=frozenset(word for part in parts for word in part.words),
        word_vectors=None if vectors is None else unit(vectors),
        claims=read_claims("\n".join(passages)),
    )


def _novelty(vectors: Floats, prompt: _Prompt) -> Floats:
    """How far each word is from the nearest word of the prompt."""
    if prompt.word_vectors is None:
        return np.ones(len(vectors), dtype=np.float32)
    nearest = (unit(vectors) @ prompt.word_vectors.T).max(axis=1)
    novelty: Floats = np.clip(1 - nearest, MIN_NOVELTY, 1)
    return novelty


def _word_vectors(parts: list[Embedding]) -> Floats | None:
    found = [part.word_vectors for part in parts if part.word_vectors is not None]
    return np.concatenate(found, dtype=np.float32) if found else None


def _mean_vector(parts: list[Embedding]) -> Floats:
    lengths = np.array([len(part.words) for part in parts], dtype=np.float32)
    total: Floats = lengths @ np.array([part.vector for part in parts])
    return total
