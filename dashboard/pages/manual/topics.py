"""Which part of the manual each page's Help link opens."""

from django.urls import reverse

# By how a page's route begins. The longest match wins, so a form shares its page's topic.
TOPICS = {
    "batches/": "browsing",
    "batches/<slug:uid>/": "browsing#reading-a-batch",
    "tasks/": "browsing#tasks",
    "alerts/": "alerts",
    "alerts/<int:pk>/": "alerts#from-a-message-to-a-proven-fix",
    "runs/": "training#a-runs-page",
    "repeats/": "browsing#repeats",
    "students/": "students",
    "compare/": "compare",
    "import/": "import-export",
    "settings/": "team",
    "settings/connect/": "records",
    "settings/rules/": "alerts#rules",
    "settings/channels/": "alerts#channels",
    "settings/comparing/": "comparing#overruling-the-choice",
    "settings/meaning/": "meaning",
    "settings/data/": "running#retention-and-deletion",
    "settings/status/": "running",
    "projects/": "team",
    "accounts/": "team#passwords",
    "accounts/invitation/": "team",
    "admin/": "browsing#reading-a-batch",
}
OVERVIEW = "browsing#the-overview"
_PROJECT = "p/<slug:slug>/"


def help_url(route: str) -> str:
    """A route that has no topic gets the manual's first page."""
    starts = [start for start in TOPICS if route.removeprefix(_PROJECT).startswith(start)]
    topic = TOPICS[max(starts, key=len)] if starts else ""
    return reverse("manual") + (OVERVIEW if route == _PROJECT else topic)
