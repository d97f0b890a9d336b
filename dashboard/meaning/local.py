"""The local model, run by ONNX Runtime. Its packages are the `semantic` extra."""

import hashlib
import json
import os
import sys
import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from django.conf import settings

from dashboard.common.db import chunked
from dashboard.meaning.embedder import EmbedderUnavailable, Embedding, Floats, unit
from dashboard.meaning.passages import words
from dashboard.meaning.source import MODEL_FILE, REPOSITORY, TOKENIZER_FILE, find_in
from diversity.differences.words import is_latin

# English models have 30,000 to 50,000 tokens, and multilingual ones 105,000 or more.
MULTILINGUAL_TOKENS = 100_000
REMEMBERED_WORDS = 20_000
THREADS = 2
NICENESS = 5
# The process cannot exit before the passages that its threads have been handed are done.
PASSAGES_AT_ONCE = 32
WINDOW_TOKENS = 254
TYPICAL_WORD_NORM = 6.0


class Word(NamedTuple):
    text: str
    tokens: list[int]


class Vocabulary:
    def __init__(self, file: Path) -> None:
        from tokenizers import Tokenizer

        definition = json.loads(file.read_bytes()) | {"truncation": None, "padding": None}
        loaded: Any = Tokenizer.from_str(json.dumps(definition))
        # Version 1 compiles a tokenizer before use. LiteLLM holds installs back at version 0.
        self._tokenizer = loaded.compile() if hasattr(loaded, "compile") else loaded
        tokens: dict[str, int] = self._tokenizer.get_vocab()
        self.english_words = frozenset(tokens) if len(tokens) < MULTILINGUAL_TOKENS else None
        self._spelling = {} if self.english_words else {at: text for text, at in tokens.items()}
        self.start, self.end = self._tokenizer.encode("").ids
        self._word = lru_cache(REMEMBERED_WORDS)(lambda text: Word(text, self._tokens(text)))

    def read(self, passage: str) -> list[Word]:
        """The words that the model is given; at least one."""
        found = self._english(passage) if self.english_words else self._pieces(passage)
        return found or [self._word(".")]

    def _english(self, passage: str) -> list[Word]:
        # Leaving out punctuation saves a sixth of the time and costs no accuracy.
        return [self._word(text) for text in words(passage)]

    def _pieces(self, passage: str) -> list[Word]:
        """Not every language has spaces, so each token stands as a word."""
        spelt = [(self._spelling[token].strip("▁#"), token) for token in self._tokens(passage)]
        return [Word(text.lower(), [token]) for text, token in spelt if any(map(str.isalnum, text))]

    def _tokens(self, text: str) -> list[int]:
        tokens: list[int] = self._tokenizer.encode(text, add_special_tokens=False).ids
        return tokens


class LocalEmbedder:
    """Loads the model from `folder`, or else the default one, downloading it once."""

    def __init__(self, folder: Path | None = None) -> None:
        self._threads = ThreadPoolExecutor(THREADS, "embedder", _give_way_to_ingest)
        try:
            names = (MODEL_FILE, TOKENIZER_FILE)
            self._load(*(find_in(folder, name) if folder else fetch(name) for name in names))
        except Exception as error:  # The three libraries share no base class.
            source = folder or f"huggingface.co/{REPOSITORY}"
            raise EmbedderUnavailable(f"Cannot load the model from {source}: {error}") from error

    def _load(self, model: Path, vocabulary: Path) -> None:
        # Builds for Linux and macOS read this as they start; those for Windows need the call.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # Its own threads would spin while they wait, at the priority of ingest.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        self._inputs = [wanted.name for wanted in self._session.get_inputs()]
        self._vocabulary = Vocabulary(vocabulary)
        self.english_words = self._vocabulary.english_words
        with model.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        self.name = f"{'minilm' if self.english_words else 'multilingual'}-{digest[:8]}"

    def embed(self, passages: Sequence[str]) -> list[Embedding]:
        embeddings: dict[str, Embedding] = {}
        # With the longest first, the threads finish together.
        for some in chunked(sorted(passages, key=len, reverse=True), PASSAGES_AT_ONCE):
            try:
                results = self._threads.map(self._embed, some)
            except RuntimeError as error:
                raise EmbedderUnavailable("The worker is stopping.") from error
            embeddings.update(zip(some, results, strict=True))
        return [embeddings[passage] for passage in passages]

    def _embed(self, passage: str) -> Embedding:
        """Runs a passage alone: in a quantised model, neighbours would change its vectors."""
        words = self._vocabulary.read(passage)
        tokens = [token for word in words for token in word.tokens]
        states = np.concatenate(list(self._run(tokens)))
        vectors = self._word_vectors(words, states)
        return Embedding(
            vector=unit(vectors.sum(axis=0)),
            words=[word.text for word in words],
            word_vectors=vectors.astype(np.float16),
        )

    def _run(self, tokens: list[int]) -> Iterator[Floats]:
        for start in range(0, len(tokens) or 1, WINDOW_TOKENS):
            window = tokens[start : start + WINDOW_TOKENS]
            ids = np.array([[self._vocabulary.start, *window, self._vocabulary.end]], np.int64)
            inputs = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": np.zeros_like(ids),
            }
            yield self._session.run(None, {name: inputs[name] for name in self._inputs})[0][0, 1:-1]

    def _word_vectors(self, words: list[Word], states: Floats) -> Floats:
        """Each word's vector is the mean of its tokens'."""
        vectors, end = np.empty((len(words), states.shape[1]), np.float32), 0
        for position, word in enumerate(words):
            start, end = end, end + len(word.tokens)
            if not word.tokens or (self.english_words and not is_latin(word.text)):
                vectors[position] = _own_direction(word.text, states.shape[1])
            elif len(word.tokens) == 1:  # Most words are, and a mean costs ten times as much.
                vectors[position] = states[start]
            else:
                vectors[position] = states[start:end].mean(axis=0)
        return vectors


def _own_direction(word: str, size: int) -> Floats:
    """To an English model all other scripts look alike, so such a word matches only itself."""
    random = np.random.default_rng(zlib.crc32(word.encode(errors="replace")))
    return unit(random.standard_normal(size)) * np.float32(TYPICAL_WORD_NORM)


def _give_way_to_ingest() -> None:
    # Only Linux gives each thread a priority of its own.
    if sys.platform == "linux":
        os.nice(NICENESS)


def fetch(name: str) -> Path:
    """Download a file once: to Hugging Face's cache, or if that is read-only, the data folder."""
    from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

    own = settings.DATA_DIR / "models"
    for cache in (constants.HF_HUB_CACHE, own):
        found = try_to_load_from_cache(REPOSITORY, name, cache)
        if isinstance(found, str):
            return Path(found)
    if _is_writable(Path(constants.HF_HUB_CACHE)):
        return Path(hf_hub_download(REPOSITORY, name))
    # The downloader would keep its scratch files, and look for a token, in the home folder.
    os.environ.setdefault("HF_XET_CACHE", str(own / "xet"))
    return Path(hf_hub_download(REPOSITORY, name, cache_dir=own, token=False))


def _is_writable(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return False
    return os.access(folder, os.W_OK)
