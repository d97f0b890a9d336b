"""A secret that nobody named, and that only lies in the environment, goes only to its own host."""

import os
from urllib.parse import urlsplit

_PORTS = {"http": 80, "https": 443}


def is_for_openai_key(url: str) -> bool:
    """Whether OPENAI_API_KEY is meant for this address."""
    if (origin := _origin(url)) is None:
        return False
    scheme, host, port = origin
    # Regions have hosts such as eu.api.openai.com.
    is_openai = (scheme, port) == ("https", 443) and f".{host}".endswith(".api.openai.com")
    return is_openai or origin == _origin(os.environ.get("OPENAI_BASE_URL", ""))


def dashboard_token(url: str) -> str:
    """Return DIVERSITY_TOKEN. Raises ValueError if DIVERSITY_URL says it is another server's."""
    token = os.environ.get("DIVERSITY_TOKEN", "").strip()
    home = os.environ.get("DIVERSITY_URL", "").strip()
    if token and home and _origin(url) != _origin(home):
        raise ValueError(
            "DIVERSITY_TOKEN belongs to the dashboard in DIVERSITY_URL, and is sent to no other. "
            "Change or unset DIVERSITY_URL if the token is for this one"
        )
    return token


def _origin(url: str) -> tuple[str, str, int] | None:
    try:
        parts = urlsplit(url.strip())
        return parts.scheme, parts.hostname or "", parts.port or _PORTS[parts.scheme]
    except (ValueError, KeyError):
        return None
