"""The numbers and findings of the Students and Compare pages."""

from typing import Annotated, Any, Self

from django.http import HttpRequest
from msgspec import Meta

from dashboard.api.http import Route
from dashboard.api.openapi import filter_parameters
from dashboard.api.schema import Answer, about, among
from dashboard.common.errors import BadValue
from dashboard.common.links import absolute_url
from dashboard.common.parameters import one
from dashboard.common.values import read_label, shown
from dashboard.projects.models import Project
from dashboard.stats import estimates, findings
from dashboard.stats.compare import comparisons, dimensions, scores
from dashboard.stats.compare import findings as comparison_findings
from dashboard.stats.compare.dimensions import TITLES, Dimension
from dashboard.stats.filters import VIEWS, Filters, read_view
from dashboard.stats.sampling import Sample
from dashboard.stats.students import findings as student_findings
from dashboard.stats.students import layout, report

View = Annotated[str, among(VIEWS)]
AnAnswer = Annotated[float | None, about("The mean for one answer, where it was sent.")]
MOST_WRONG_WITH = 5


class Estimate(Answer):
    """A value with its 95% interval, whose ends are null with too few tasks."""

    value: float
    low: float | None
    high: float | None
    batches: int
    tasks: int


class Figures(Answer):
    @classmethod
    def of(cls, source: object, /, **given: Any) -> Self:
        """Also give each estimate the form above."""
        answer = super().of(source, **given)
        for name in cls.__struct_fields__:
            if isinstance(value := getattr(answer, name), estimates.Estimate):
                low, high = value.interval or (None, None)
                setattr(answer, name, Estimate.of(value, low=low, high=high))
        return answer


class Basis(Figures):
    batches: Annotated[int, about("In the range.")]
    pending: Annotated[int, about("Of those read, the ones whose result may yet change.")]
    read: Annotated[int, about("How many of them all other figures come from.")]
    sampled: bool
    retries: Annotated[int, about("Batches of retries, left out unless a tag of theirs is named.")]
    estimated: Annotated[int, about("Of those read, the ones whose ideas are an estimate.")]
    may_stop_early: Annotated[
        int, about("Of those read, those that only right rates count, for a `stopped_early` tag.")
    ]


class LinkedFinding(Answer):
    kind: str
    students: list[str]
    headline: str
    detail: str
    url: str


class WrongWith(Answer):
    student: str
    batches: int


class Student(Figures):
    student: str
    batches: int
    failure_rate: Estimate | None
    selection_rate: Estimate | None
    selection_chance: float | None
    contribution: Estimate | None
    right_rate: Estimate | None
    undecided_rate: Annotated[float | None, about("Such calls count as not right.")]
    alone_right_rate: Annotated[Estimate | None, about("How often no other student is right.")]
    majority_change: Annotated[
        Estimate | None, about("What dropping all its responses does to the majority's right rate.")
    ]
    wrong_with: Annotated[list[WrongWith], about("Who most often gives the same wrong answer.")]
    input_tokens: AnAnswer
    output_tokens: AnAnswer
    cost: AnAnswer
    url: str


class Pair(Figures):
    students: list[str]
    similarity: float
    agreement: Estimate | None


class Students(Basis):
    """Students by name, and the most alike pairs first."""

    by: View
    findings: list[LinkedFinding]
    students: list[Student]
    pairs: list[Pair]


class Change(Figures):
    outcome: Annotated[str, among(comparisons.OUTCOMES)]
    paired: bool
    change: Estimate | None


class Difference(Answer):
    value: str
    baseline: Annotated[str | None, about("Null for all other groups together.")]
    kind: Annotated[str, among(comparison_findings.KINDS)]
    headline: str
    detail: str
    diversity: Change
    collapse_rate: Change
    failure_rate: Change
    right_rate: Annotated[Change | None, about("Null unless both sides have grades.")]
    reward: Annotated[Change | None, about("Stands in for `right_rate` where there is none.")]
    fall: Annotated[
        dict[str, float] | None,
        about("If the right rate fell: how much each other outcome's share of the calls rose."),
    ]


class Group(Figures):
    value: str
    name: Annotated[str, about("The value as pages show it, such as a system prompt's words.")]
    batches: int
    vendi: Estimate | None
    normalised: Estimate | None
    unlike: Annotated[Estimate | None, about("The share of pairs of answers whose ideas differ.")]
    ideas: Estimate | None
    collapse_rate: Estimate | None
    failure_rate: Estimate | None
    right_rate: Estimate | None
    reward: Annotated[Estimate | None, about("As a share of the range of 0, 1 and all rewards.")]
    undecided_rate: float | None
    url: str


class Comparison(Basis):
    by: View
    dimension: str
    measure: Annotated[str, among(comparison_findings.MEASURE_TITLES)]
    differences: list[Difference]
    groups: list[Group]
    left_out: int
    rerun_collapse_rate: Estimate | None


def list_students(request: HttpRequest, project: Project) -> Students:
    """What each student adds, which students echo each other, and what stands out."""
    filters = Filters.read(request.GET)
    found = report.report(layout.read(project, filters, read_view(request.GET)))
    by, activity = found.layout.by, _page(request, project, "activity")
    rows = [
        Student.of(
            student,
            student=student.name,
            selection_chance=student.chance,
            wrong_with=[WrongWith(*each) for each in found.wrong_with(place, MOST_WRONG_WITH)],
            **student.spent,
            url=activity + filters.with_students(student.name).query_string(),
        )
        for place, student in enumerate(found.students)
    ]
    pairs = [Pair.of(pair, students=pair.names) for pair in found.pairs]
    findings = [linked(request, project, each, by) for each in student_findings.findings(found)]
    return Students(
        **basis(found.layout.sample), by=by, findings=findings, students=rows, pairs=pairs
    )


def compare(request: HttpRequest, project: Project) -> Comparison:
    """Diversity, collapse rate and right rate in groups of batches, and how the groups differ."""
    filters, asked = Filters.read(request.GET), dimensions.asked_of(project, request.GET)
    baseline = one(request.GET, "baseline", read_label)
    found = scores.read(project, filters, read_view(request.GET))
    comparison = comparisons.compare(found, asked or Dimension("mode"), baseline)
    values = [group.value for group in comparison.groups]
    if baseline is not None and baseline not in values:
        known = ", ".join(values) or "there are none"
        raise BadValue("baseline", f"baseline: {shown(baseline)} is not among the groups ({known})")
    groups = []
    for group in comparison.groups:
        page, query = comparison.link(filters, group)
        name, url = comparison.dimension.name_of(group.value), _page(request, project, page) + query
        groups.append(
            Group.of(group, name=name, undecided_rate=group.calls.undecided_rate, url=url)
        )
    return Comparison.of(
        comparison,
        **basis(comparison.scores.sample),
        by=found.by,
        dimension=comparison.dimension.name,
        differences=[_difference(each) for each in comparison_findings.findings(comparison)],
        groups=groups,
        rerun_collapse_rate=found.reruns,
    )


def _page(request: HttpRequest, project: Project, name: str) -> str:
    return f"{absolute_url(name, project.slug, request=request)}?"


def linked(
    request: HttpRequest, project: Project, finding: findings.Finding, by: str
) -> LinkedFinding:
    filters, evidence = Filters.read(request.GET), finding.evidence
    page = _page(request, project, "student-batches")
    query = "&".join(filter(None, [evidence.query_string(), f"by={by}", filters.query_string()]))
    return LinkedFinding.of(finding, url=page + query)


def basis(sample: Sample) -> dict[str, Any]:
    return {
        "batches": sample.total,
        "pending": sample.pending,
        "read": sample.size,
        "sampled": sample.is_sampled,
        "retries": sample.retries,
        "estimated": sample.estimated,
        "may_stop_early": int(sample.may_stop_early.sum()),
    }


def _difference(finding: comparison_findings.Conclusion) -> Difference:
    difference, fall = finding.difference, finding.difference.fall
    changes = {
        name: change and Change.of(change, paired=change.is_paired, change=change.estimate)
        for name in ("diversity", "collapse_rate", "failure_rate", "right_rate", "reward")
        for change in [getattr(difference, name)]
    }
    parts = {part.outcome: part.points / 100 for part in fall.parts} if fall else None
    return Difference.of(
        finding, value=difference.value, baseline=difference.baseline, fall=parts, **changes
    )


_ASKED = filter_parameters() | {
    "by": Annotated[
        View, about("How answers are compared; by default, ideas if most batches have them.")
    ]
}
_DIMENSION = Meta(pattern=f"^({'|'.join(TITLES)}|tag:.+)$")
_GROUPING = {
    "dimension": Annotated[str, _DIMENSION, about("What to group by; mode by default.")],
    "baseline": Annotated[str, about("The group to compare each of the others with.")],
    "at": Annotated[str, about("The moment that splits the dimension `time`.")],
}

ROUTES = [
    Route("GET", "/api/v1/students", list_students, query=_ASKED),
    Route("GET", "/api/v1/compare", compare, query=_ASKED | _GROUPING),
]
