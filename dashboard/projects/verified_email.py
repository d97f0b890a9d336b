"""Whether an OpenID provider vouches that a person holds their email address."""

from collections.abc import Mapping
from typing import Any

GOOGLE = ("https://accounts.google.com", "accounts.google.com")
_GMAIL = ("@gmail.com", "@googlemail.com")
# Microsoft Entra ID has a claim of its own.
_VERIFICATIONS = ("email_verified", "xms_edov")


def objection(issuer: str, claims: Mapping[str, Any]) -> str | None:
    """Say why the claims do not prove the address in them, or return None if they do."""
    address = claims.get("email")
    if not address or not isinstance(address, str):
        return "The provider did not give your email address, which a first sign-in needs."
    said = [claims[name] for name in _VERIFICATIONS if claims.get(name) is not None]
    # Providers send true, "true" and "1".
    if not said or any(str(value).lower() not in ("true", "1") for value in said):
        return f"The provider does not say that {address} is verified. Verify it there."
    # Google checked any other address only once, and its mailbox may have changed hands since.
    if issuer in GOOGLE and not (claims.get("hd") or address.lower().endswith(_GMAIL)):
        return (
            f"That is a personal Google account, so Google does not vouch for {address}. "
            "Use a Google Workspace or Gmail account."
        )
    return None
