"""The figures of one import's batches, for the first screen after it."""

from datetime import datetime
from typing import Any
from urllib.parse import urlencode

from django.urls import reverse

from dashboard.pages.charts.intervals import as_percent, cell
from dashboard.projects.models import Project
from dashboard.stats import totals
from dashboard.stats.filters import Filters
from dashboard.stats.plans import advice, wording
from dashboard.transfer.models import Import

STUDENTS_SHOWN = 20


def shown(project: Project, job: Import, oldest: datetime) -> dict[str, Any]:
    filters = Filters(import_id=job.pk)
    # Without a start, the Students page would show the last month, and miss an old log.
    since = urlencode({"import_id": job.pk, "since": f"{oldest:%Y-%m-%dT%H:%MZ}"})
    return of_students(project, filters) | {
        "totals": totals.matching(project, filters),
        "batches_url": f"{reverse('activity', args=[project.slug])}?import_id={job.pk}",
        "students_url": f"{reverse('students', args=[project.slug])}?{since}",
    }


def of_students(project: Project, filters: Filters) -> dict[str, Any]:
    """What to call, in a sentence, and who is right, for `import/rights.html`."""
    asked = advice.read(project, filters)
    rates = {
        name: rate
        for number, name in enumerate(asked.names)
        if (rate := asked.outcomes.right_rate(asked.student == number))
    }
    best = sorted(rates.items(), key=lambda pair: -pair[1].estimate.value)[:STUDENTS_SHOWN]
    return {
        "summary": "".join(map(wording.sentence, advice.for_each_fanout(asked, most=1))),
        "rights": [(name, cell(rate.estimate, as_percent), rate.calls) for name, rate in best],
        "is_partial": asked.sample.is_sampled,
    }
