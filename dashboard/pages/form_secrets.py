"""Makes the secret that a form shows once, such as a token, the same when it is sent again.

Such a form cannot redirect, since a redirect would have to store the secret. So a reload sends it
again, and finds what it made the first time.
"""

import json
import secrets

from django.http import HttpRequest
from django.middleware.csrf import CSRF_TOKEN_LENGTH
from django.utils.crypto import salted_hmac

_TOKEN_FIELD = "csrfmiddlewaretoken"


def seed_of(request: HttpRequest) -> bytes:
    """Return 32 bytes that nobody but the sender of this very form can have made again."""
    # Django masks the token with new random letters in each page that it renders.
    rendered = next(iter(request.POST.getlist(_TOKEN_FIELD)), "")
    if len(rendered) != CSRF_TOKEN_LENGTH:
        return secrets.token_bytes(32)
    values = dict(request.POST.lists()) | {_TOKEN_FIELD: [rendered]}
    whole = json.dumps([request.session.session_key, request.path, values])
    return salted_hmac(__name__, whole, algorithm="sha256").digest()
