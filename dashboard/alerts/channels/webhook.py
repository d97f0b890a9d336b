"""JSON, signed as https://www.standardwebhooks.com describes."""

import hmac
import time
from base64 import b64decode, b64encode
from typing import Any

from dashboard.alerts.channels.posting import Poster
from dashboard.alerts.message_text import MessageText
from dashboard.alerts.models import Channel
from dashboard.common.db import to_json
from dashboard.common.times import iso

_PREFIX = "whsec_"


class Webhook(Poster):
    title = "Webhook"

    def new_secret(self, seed: bytes) -> str:
        return _PREFIX + b64encode(seed).decode()

    def send(self, channel: Channel, message: MessageText) -> str:
        body, now = to_json(_payload(message)).encode(), str(int(time.time()))
        key = b64decode(channel.secret.removeprefix(_PREFIX))
        signature = hmac.digest(key, f"{message.uid}.{now}.".encode() + body, "sha256")
        headers = {
            "webhook-id": message.uid,
            "webhook-timestamp": now,
            "webhook-signature": f"v1,{b64encode(signature).decode()}",
        }
        return self.post(channel.target, body, headers)


def _payload(message: MessageText) -> dict[str, Any]:
    data: dict[str, Any] = {"project": message.project, "title": message.title}
    if alert := message.alert:
        resolved_at = alert.resolved_at if message.is_resolved else None
        data |= {
            "id": alert.pk,
            "rule": alert.rule_name,
            "kind": alert.kind,
            "domain": alert.domain,
            "state": "resolved" if resolved_at else "open",
            "batches": message.batches,
            "estimated": message.estimated,
            "likely_cause": message.cause or None,
            "opened_at": iso(alert.opened_at),
            "resolved_at": resolved_at and iso(resolved_at),
        }
    data |= {"summary": message.summary, "url": message.url, **message.texts}
    return {"type": f"alert.{message.kind}", "timestamp": iso(message.created_at), "data": data}
