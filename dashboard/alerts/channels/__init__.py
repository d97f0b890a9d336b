"""The kinds of channel. To add one, write a `Transport` in a module of its own and list it here."""

from django.utils.module_loading import import_string

from dashboard.alerts.channels.base import Transport

TRANSPORTS: dict[str, Transport] = {
    kind: import_string(f"{__name__}.{kind}.{kind.title().replace('_', '')}")()
    for kind in (
        "webhook",
        "slack",
        "discord",
        "teams",
        "pagerduty",
        "email",
    )
}
