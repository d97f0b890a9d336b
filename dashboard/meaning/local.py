"""The local model, run by ONNX Runtime. Its packages are the `semantic` extra."""

import hashlib
import os
import sys
import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from dashboard.meaning.embedder import EmbedderUnavailable, Embedding, Floats, unit
from dashboard.meaning.passages import words
from dashboard.meaning.source import MODEL_FILE, REPOSITORY, TOKENIZER_FILE, find_in

THREADS = 2
NICENESS = 5
# The process cannot exit before the passages that its threads have been handed are done.
PASSAGES_AT_ONCE = 32
WINDOW_TOKENS = 254
LAST_LATIN_LETTER = "\u024f"
TYPICAL_WORD_NORM = 6.0


class LocalEmbedder:
    """Loads the model from `folder`, or else from Hugging Face's cache, downloading it once."""

    def __init__(self, folder: Path | None = None) -> None:
        self._threads = ThreadPoolExecutor(THREADS, "embedder", _give_way_to_ingest)
        try:
            self._load(*(_find(name, folder) for name in (MODEL_FILE, TOKENIZER_FILE)))
        except Exception as error:  # The three libraries share no base class.
            source = folder or f"huggingface.co/{REPOSITORY}"
            raise EmbedderUnavailable(f"Cannot load the model from {source}: {error}") from error

    def _load(self, model: Path, vocabulary: Path) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        options = onnxruntime.SessionOptions()
        # Its own threads would spin while they wait, at the priority of ingest.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        tokenizer = Tokenizer.from_file(str(vocabulary))
        tokenizer.truncation = tokenizer.padding = None
        self._tokenizer = tokenizer.compile()
        self._start, self._end = self._tokenizer.encode("").ids
        with model.open("rb") as file:
            self.name = f"minilm-{hashlib.file_digest(file, 'sha256').hexdigest()[:8]}"

    def embed(self, passages: Sequence[str]) -> list[Embedding]:
        embeddings: list[Embedding] = []
        for start in range(0, len(passages), PASSAGES_AT_ONCE):
            try:
                results = self._threads.map(self._embed, passages[start : start + PASSAGES_AT_ONCE])
            except RuntimeError as error:
                raise EmbedderUnavailable("The worker is stopping.") from error
            embeddings.extend(results)
        return embeddings

    def _embed(self, passage: str) -> Embedding:
        """Runs a passage alone: in a quantised model, neighbours would change its vectors."""
        # Leaving out punctuation saves a sixth of the time and costs no accuracy.
        parts = words(passage) or ["."]
        pieces = [self._tokenizer.encode(part, add_special_tokens=False).ids for part in parts]
        states = np.concatenate(list(self._run([piece for ids in pieces for piece in ids])))
        ends = np.cumsum([len(ids) for ids in pieces])
        vectors = [
            _word_vector(word, states[end - len(ids) : end])
            for word, ids, end in zip(parts, pieces, ends, strict=True)
        ]
        return Embedding(
            vector=unit(np.sum(vectors, axis=0)),
            words=parts,
            word_vectors=np.array(vectors, dtype=np.float16),
        )

    def _run(self, pieces: list[int]) -> Iterator[Floats]:
        for start in range(0, len(pieces) or 1, WINDOW_TOKENS):
            window = [self._start, *pieces[start : start + WINDOW_TOKENS], self._end]
            ids = np.array([window], dtype=np.int64)
            inputs = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": np.zeros_like(ids),
            }
            yield self._session.run(None, inputs)[0][0, 1:-1]


def _give_way_to_ingest() -> None:
    # Only Linux gives each thread a priority of its own.
    if sys.platform == "linux":
        os.nice(NICENESS)


def _word_vector(word: str, states: Floats) -> Floats:
    if len(states) and word[0] <= LAST_LATIN_LETTER:
        mean: Floats = states[0] if len(states) == 1 else states.mean(axis=0)
        return mean
    # To an English model all other scripts look alike, so such a word matches only itself.
    random = np.random.default_rng(zlib.crc32(word.encode(errors="replace")))
    return unit(random.standard_normal(size=states.shape[1:])) * np.float32(TYPICAL_WORD_NORM)


def _find(name: str, folder: Path | None) -> Path:
    if folder:
        return find_in(folder, name)
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(REPOSITORY, name)
    return Path(cached if isinstance(cached, str) else hf_hub_download(REPOSITORY, name))
