"""Issues and checks API tokens. Only a hash is stored."""

import hashlib
import secrets
from collections.abc import Collection
from contextlib import suppress
from datetime import timedelta

from django.utils import timezone

from dashboard.common.db import UNAVAILABLE, write_transaction
from dashboard.common.rows import select_objects
from dashboard.projects.models import Project, Token

SCOPES = ("ingest", "read")
# Noting every use would turn each read into a write.
LAST_USE_PRECISION = timedelta(minutes=10)


def issue(project: Project, name: str, scopes: Collection[str] = SCOPES) -> str:
    """Create a token and return its text, which cannot be recovered later."""
    secret = f"dd_{secrets.token_hex(24)}"
    with write_transaction():
        project.tokens.create(
            name=name,
            digest=_digest(secret),
            hint=secret[:9],
            can_ingest="ingest" in scopes,
            can_read="read" in scopes,
        )
    return secret


def authenticate(secret: str) -> Token | None:
    """Return the live token with this text, with its project loaded."""
    for token in select_objects(Token, "digest = %s AND revoked_at IS NULL", [_digest(secret)]):
        for project in select_objects(Project, "id = %s", [token.project_id]):
            token.project = project
            _note_use(token)
            return token
    return None


def revoke(token: Token) -> None:
    with write_transaction():
        Token.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now())


def _note_use(token: Token) -> None:
    now = timezone.now()
    if token.last_used_at is None or now - token.last_used_at > LAST_USE_PRECISION:
        with suppress(*UNAVAILABLE), write_transaction():  # Reads go on when the disk is full.
            Token.objects.filter(pk=token.pk).update(last_used_at=now)


def _digest(secret: str) -> str:
    # A token is 192 random bits, so a slow, salted hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
