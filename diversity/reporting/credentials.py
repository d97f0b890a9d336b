"""Hiding credentials in text. It covers the same ones as TRL does in its own logs."""

import os
import re
from collections.abc import Callable

_HIDDEN = "<REDACTED>"
_WORDS_OF_A_NAME = frozenset({"KEY", "PASSWORD", "SECRET", "TOKEN"})
# Shorter values, such as "1" or "true", occur in any text.
_SHORTEST_VALUE = 8
# Each issuer's prefix, and what follows it.
_TOKENS = (
    ("AKIA|ASIA", r"[A-Z\d]{16}\b"),  # AWS
    ("AIza", r"[\w-]{35}"),  # Google
    ("ghp_|gho_|ghu_|ghs_|ghr_", r"[a-zA-Z\d]{36,}"),  # GitHub
    ("github_pat_", r"\w{22,}"),
    ("hf_|api_org_", r"[a-zA-Z\d]{30,}"),  # Hugging Face
    ("sk-", r"[\w-]{20,}"),  # OpenAI and Anthropic
    ("xoxa-|xoxb-|xoxp-|xoxr-|xoxs-", r"[a-zA-Z\d-]{10,}"),  # Slack
)
_TOKEN = re.compile("|".join(rf"\b(?:{prefix}){rest}" for prefix, rest in _TOKENS), re.ASCII)
# A completion may be cut off before the key's last line.
_PRIVATE_KEY = re.compile(
    r"-{5}BEGIN [ A-Z]*PRIVATE KEY-{5}.*?(?:-{5}END [ A-Z]*PRIVATE KEY-{5}|\Z)", re.DOTALL
)


def credential_hider() -> Callable[[str], str]:
    """Return a function that hides well-known tokens, and the secrets now in the environment."""
    values = [
        value
        for name, value in os.environ.items()
        if len(value) >= _SHORTEST_VALUE and _WORDS_OF_A_NAME.intersection(name.upper().split("_"))
    ]
    # One secret may hold another.
    values.sort(key=len, reverse=True)

    def hide(text: str) -> str:
        for value in values:
            text = text.replace(value, _HIDDEN)
        return _TOKEN.sub(_HIDDEN, _PRIVATE_KEY.sub(_HIDDEN, text))

    return hide
