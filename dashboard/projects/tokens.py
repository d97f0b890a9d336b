"""Issues and checks API tokens. Only a hash is stored."""

import hashlib
import secrets
from collections.abc import Collection
from contextlib import suppress
from datetime import timedelta

from django.utils import timezone

from dashboard.common.db import UNAVAILABLE, select_models, write_transaction
from dashboard.projects import audit_log
from dashboard.projects.models import Project, Token

SCOPES = ("ingest", "read")
# Noting every use would turn each read into a write.
LAST_USE_PRECISION = timedelta(minutes=10)


def issue(
    project: Project,
    name: str,
    scopes: Collection[str] = SCOPES,
    *,
    by: audit_log.Author = None,
    seed: bytes | None = None,
) -> str:
    """Create a token and return its text, which cannot be recovered later. One seed, one token."""
    secret = f"dd_{(seed or secrets.token_bytes(24))[:24].hex()}"
    rights = {"can_ingest": "ingest" in scopes, "can_read": "read" in scopes}
    with write_transaction():
        token, is_new = project.tokens.get_or_create(
            digest=digest(secret), defaults={"name": name, "hint": secret[:9], **rights}
        )
        if is_new:
            text = f"Created the token “{name}” ({token.hint}…), to {' and '.join(token.scopes)}."
            audit_log.record(by, project, "tokens", text)
    return secret


def authenticate(secret: str) -> Token | None:
    """Return the live token with this text, with its project loaded."""
    for token in select_models(Token, "digest = %s AND revoked_at IS NULL", [digest(secret)]):
        for project in select_models(Project, "id = %s", [token.project_id]):
            token.project = project
            _note_use(token)
            return token
    return None


def revoke(token: Token, by: audit_log.Author = None) -> None:
    with write_transaction():
        if Token.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now()):
            text = f"Revoked the token “{token.name}” ({token.hint}…)."
            audit_log.record(by, token.project, "tokens", text)


def _note_use(token: Token) -> None:
    now = timezone.now()
    if token.last_used_at is None or now - token.last_used_at > LAST_USE_PRECISION:
        with suppress(*UNAVAILABLE), write_transaction():  # Reads go on when the disk is full.
            Token.objects.filter(pk=token.pk).update(last_used_at=now)


def digest(secret: str) -> str:
    # A token is 192 random bits, so a slow, salted hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
