"""An OpenAI-compatible embeddings endpoint in place of the local model."""

import json
from collections.abc import Sequence

import numpy as np
import urllib3

from dashboard.meaning.embedder import EmbedderUnavailable, Embedding, Floats, TextRefused, unit
from dashboard.meaning.passages import words

PASSAGES_A_REQUEST = 32
# One for each of a worker's threads that score meaning.
KEPT_CONNECTIONS = 4
MAX_REPLY_BYTES = 16 * 2**20
TIMEOUT = urllib3.Timeout(connect=5, read=60)
# A text can make a server, or the proxy before it, fail or hang up.
NO_ANSWER = 0
REFUSALS = (NO_ANSWER, 400, 413, 422, 500, 502, 503, 504)
# Servers refuse too many texts, or too long a text, with one of these. llama.cpp uses 500.
TOO_MUCH = (400, 413, 422, 500)
SHORTEST_PART_CHARS = 24
HINTS = {401: "check the key", 403: "check the key", 404: "check the address and the model"}


class EndpointEmbedder:
    """`url` is the API's base, such as http://localhost:11434/v1, or its /embeddings route."""

    # An endpoint does not say which languages it reads; whoever chose it knows.
    english_words = None

    def __init__(self, url: str, model: str, key: str = "") -> None:
        self.name = model
        parts = urllib3.util.parse_url(url)
        base = (parts.path or "").rstrip("/").removesuffix("/embeddings")
        self._url = parts._replace(path=f"{base}/embeddings").url
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._http = urllib3.PoolManager(
            headers=headers, timeout=TIMEOUT, retries=False, maxsize=KEPT_CONNECTIONS
        )
        self._most_passages = PASSAGES_A_REQUEST
        self._refusals = 0

    def embed(self, passages: Sequence[str]) -> list[Embedding]:
        vectors: list[Floats] = []
        while len(vectors) < len(passages):
            start = len(vectors)
            vectors.extend(self._vectors(passages[start : start + self._most_passages]))
        return [
            Embedding(vector, words(passage))
            for passage, vector in zip(passages, vectors, strict=True)
        ]

    def _vectors(self, passages: Sequence[str]) -> Floats:
        status, body = self._post(passages)
        if status == 200:
            return _read_vectors(body, len(passages))
        self._refusals += 1
        if status in TOO_MUCH and len(passages) > 1:
            return self._in_two_requests(passages, status)
        if status in TOO_MUCH and len(passages[0]) >= 2 * SHORTEST_PART_CHARS:
            return unit(self._vectors(_halves(passages[0])).sum(axis=0, keepdims=True))
        if self._is_caused_by(passages, status):
            how = "no answer" if status == NO_ANSWER else f"HTTP {status}"
            raise TextRefused(f"The embeddings endpoint refused a text with {how}.")
        if status == NO_ANSWER:
            raise EmbedderUnavailable(f"Cannot reach the embeddings endpoint: {body.decode()}")
        # The reply stays out of the message, which every project sees: it may quote a text or key.
        hint = f": {HINTS[status]}" if status in HINTS else ""
        raise EmbedderUnavailable(f"The embeddings endpoint answered HTTP {status}{hint}.")

    def _in_two_requests(self, passages: Sequence[str], status: int) -> Floats:
        half = (len(passages) + 1) // 2
        refusals = self._refusals
        vectors = np.concatenate([self._vectors(passages[:half]), self._vectors(passages[half:])])
        # Both halves passed, so their number was the trouble. A 500 may have been chance.
        if self._refusals == refusals and status != 500:
            self._most_passages = min(self._most_passages, half)
        return vectors

    def _is_caused_by(self, passages: Sequence[str], status: int) -> bool:
        """Whether the endpoint takes a plain word and then fails on these texts again."""
        if status not in REFUSALS:
            return False
        return self._post(["hello"])[0] == 200 and self._post(passages)[0] == status

    def _post(self, passages: Sequence[str]) -> tuple[int, bytes]:
        """Return the status and the body, or NO_ANSWER and the cause."""
        request = {"model": self.name, "input": list(passages)}
        try:
            with self._http.request(
                "POST", self._url, json=request, preload_content=False
            ) as response:
                return response.status, response.read(MAX_REPLY_BYTES)
        except urllib3.exceptions.HTTPError as error:
            return NO_ANSWER, str(error.__cause__ or type(error).__name__).encode()


def _halves(text: str) -> list[str]:
    """Cut near the middle, between words where there are any."""
    middle = len(text) // 2
    space = text.find(" ", middle, middle + SHORTEST_PART_CHARS // 2)
    cut = middle if space < 0 else space
    return [text[:cut], text[cut:]]


def _read_vectors(body: bytes, count: int) -> Floats:
    try:
        items = sorted(json.loads(body)["data"], key=lambda item: item.get("index", 0))
        vectors = np.array([item["embedding"] for item in items], dtype=np.float32)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise EmbedderUnavailable("The endpoint's reply is not a list of embeddings.") from error
    if vectors.ndim != 2 or len(vectors) != count or not vectors.size:
        raise EmbedderUnavailable(
            f"The endpoint did not give {count} embeddings for {count} texts."
        )
    if not np.isfinite(vectors).all():
        raise TextRefused("The embeddings endpoint gave a vector that is not finite.")
    return unit(vectors)
