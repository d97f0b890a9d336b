"""JSON, signed as https://www.standardwebhooks.com describes."""

import hmac
import secrets
import time
from base64 import b64decode, b64encode
from typing import Any

from dashboard.alerts.channels.posting import Poster
from dashboard.alerts.letters import Letter
from dashboard.alerts.models import Channel
from dashboard.common.db import to_json
from dashboard.common.times import iso

_PREFIX = "whsec_"


class Webhook(Poster):
    title = "Webhook"

    def new_secret(self) -> str:
        return _PREFIX + b64encode(secrets.token_bytes(32)).decode()

    def send(self, channel: Channel, letter: Letter) -> str:
        body, now = to_json(_payload(letter)).encode(), str(int(time.time()))
        key = b64decode(channel.secret.removeprefix(_PREFIX))
        signature = hmac.digest(key, f"{letter.uid}.{now}.".encode() + body, "sha256")
        headers = {
            "webhook-id": letter.uid,
            "webhook-timestamp": now,
            "webhook-signature": f"v1,{b64encode(signature).decode()}",
        }
        return self.post(channel.target, body, headers)


def _payload(letter: Letter) -> dict[str, Any]:
    data: dict[str, Any] = {"project": letter.project, "title": letter.title}
    if alert := letter.alert:
        resolved_at = alert.resolved_at if letter.is_resolved else None
        data |= {
            "id": alert.pk,
            "rule": alert.rule_name,
            "kind": alert.kind,
            "domain": alert.domain,
            "state": "resolved" if resolved_at else "open",
            "batches": letter.batches,
            "opened_at": iso(alert.opened_at),
            "resolved_at": resolved_at and iso(resolved_at),
        }
    data |= {"summary": letter.summary, "url": letter.url, **letter.texts}
    return {"type": f"alert.{letter.kind}", "timestamp": iso(letter.created_at), "data": data}
