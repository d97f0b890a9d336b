"""The kinds of rule. To add one, write a `Condition` in a module of its own and list it here."""

from django.utils.module_loading import import_string

from dashboard.alerts.conditions.base import Condition

CONDITIONS: dict[str, type[Condition]] = {
    kind: import_string(f"{__name__}.{kind}.{kind.title().replace('_', '')}")
    for kind in (
        "count",
        "wrong",
        "converged",
        "share",
        "baseline",
        "repeat",
        "failures",
        "silence",
    )
}
