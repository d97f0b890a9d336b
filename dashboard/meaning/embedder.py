"""What the method needs from a model, and a cache in front of it."""

import threading
from collections import OrderedDict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

CACHE_BYTES = 32 * 2**20


class EmbedderUnavailable(Exception):
    """The model cannot be used now. No text is to blame, so the work is tried again later."""


class TextRefused(Exception):
    """The model works, but not on one of these texts."""


@dataclass(frozen=True)
class Embedding:
    """A passage as a model read it. An endpoint gives no vectors for single words."""

    vector: Floats
    words: Sequence[str]
    word_vectors: NDArray[np.float16] | None = None

    @property
    def size(self) -> int:
        """About how many bytes this holds."""
        word_bytes = 0 if self.word_vectors is None else self.word_vectors.nbytes
        return self.vector.nbytes + word_bytes + 64 * len(self.words) + 1024


class Embedder(Protocol):
    @property
    def name(self) -> str:
        """Changes whenever the same text would get other vectors."""

    @property
    def english_words(self) -> Container[str] | None:
        """The words that it knows if it reads only English; None if it reads any language."""

    def embed(self, passages: Sequence[str]) -> list[Embedding]:
        """One embedding a passage, or EmbedderUnavailable or TextRefused."""


class CachedEmbedder:
    """Embeds equal passages once, and forgets the least recently used. Threads may share it."""

    def __init__(self, embedder: Embedder, capacity: int = CACHE_BYTES) -> None:
        self._embedder = embedder
        self._room = capacity
        self._known: OrderedDict[str, Embedding] = OrderedDict()
        self._lock = threading.Lock()

    def embed(self, passages: Iterable[str]) -> dict[str, Embedding]:
        wanted = dict.fromkeys(passages)
        with self._lock:
            found = {passage: self._known[passage] for passage in wanted if passage in self._known}
        new = [passage for passage in wanted if passage not in found]
        found.update(zip(new, self._embedder.embed(new), strict=True))
        with self._lock:
            self._remember(found)
        return found

    def _remember(self, embeddings: dict[str, Embedding]) -> None:
        for passage, embedding in embeddings.items():
            if passage not in self._known:
                self._known[passage] = embedding
                self._room -= embedding.size
            self._known.move_to_end(passage)
        while self._room < 0:
            self._room += self._known.popitem(last=False)[1].size


def unit(vectors: NDArray[np.floating]) -> Floats:
    """Scale a vector, or each row, to length 1. Zeros stay zeros."""
    wide = vectors.astype(np.float32)
    scaled: Floats = wide / np.maximum(np.linalg.norm(wide, axis=-1, keepdims=True), 1e-9)
    return scaled
