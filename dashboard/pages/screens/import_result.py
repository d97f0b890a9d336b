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
from dashboard.stats.students import layout, report
from dashboard.transfer.models import Import

STUDENTS_SHOWN = 20


def shown(project: Project, job: Import, oldest: datetime) -> dict[str, Any]:
    filters = Filters(import_id=job.pk)
    laid_out = layout.read(project, filters, None)
    for_plans = advice.read(project, filters, laid_out.answers)
    rates = [(each.name, each.right_rate) for each in report.report(laid_out).students]
    graded = sorted(((name, rate) for name, rate in rates if rate), key=lambda pair: -pair[1].value)
    # Without a start, the Students page would show the last month, and miss an old log.
    since = urlencode({"import_id": job.pk, "since": f"{oldest:%Y-%m-%dT%H:%MZ}"})
    return {
        "totals": totals.matching(project, filters),
        "summary": "".join(map(wording.sentence, advice.for_each_fanout(for_plans, most=1))),
        "rights": [(name, cell(rate, as_percent)) for name, rate in graded[:STUDENTS_SHOWN]],
        "is_partial": laid_out.sample.is_partial,
        "batches_url": f"{reverse('activity', args=[project.slug])}?import_id={job.pk}",
        "students_url": f"{reverse('students', args=[project.slug])}?{since}",
    }
