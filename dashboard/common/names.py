"""How people are shown a name. The API and addresses keep the name itself."""

from diversity.records import DEFAULT_DOMAIN


def named(name: str, kind: str = "domain") -> str:
    """Batches that name no domain, or no run, are kept under the same stand-in."""
    return f"(no {kind})" if name == DEFAULT_DOMAIN else name
