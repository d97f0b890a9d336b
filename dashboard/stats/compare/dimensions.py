"""The ways to split batches into groups, their order and names, and the filter that lists each."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, tzinfo
from functools import partial
from typing import Any

import numpy as np
from django.http import QueryDict
from django.utils.text import Truncator

from dashboard.batches import canonical, labels, setup
from dashboard.common.errors import BadValue
from dashboard.common.names import named
from dashboard.common.parameters import one
from dashboard.common.times import iso, read_time
from dashboard.common.values import read_label, shown
from dashboard.projects.models import Project
from dashboard.stats import listing, sampling
from dashboard.stats.columns import Categorical, categorical
from dashboard.stats.filters import Filters
from dashboard.stats.sampling import Sample

TITLES = {
    "mode": "Mode",
    "drop_rate": "Drop rate",
    "size": "Batch size",
    "difficulty": "Difficulty",
    "domain": "Domain",
    "run": "Run",
    "step": "Step",
    "model": "Model",
    "temperature": "Temperature",
    "top_p": "Top-p",
    "system_prompt": "System prompt",
    "time": "Time",
}
COLUMNS = ("drop_rate", "difficulty", "run", "step")
TAG = "tag:"
MOST_TAG_KEYS = 100
_NUMBERS = ("drop_rate", "temperature", "top_p")
# Words that have an order of their own.
_ORDER = (
    *("shared", "isolated", "easy", "medium", "hard"),
    *("before", "after", "unchanged", "changed", "baseline", "candidate"),
)
_SIDES = {
    "unchanged": "the unchanged side",
    "changed": "the changed side",
    "baseline": "the baseline",
    "candidate": "the candidate",
}
_VERSION = re.compile(r"(\D*)(\d+(?:\.\d+)*)(?:[-_.]?(dev|a|alpha|b|beta|rc)[-_.]?(\d*))?", re.I)

# Each row's group, or None where it has none.
Values = Categorical[str | None]
_PROMPT_CHARACTERS = 60
# Of what a prompt shares with another, this many words are shown before the first difference.
_LEAD_IN = 3


@dataclass(frozen=True)
class Dimension:
    # A key of TITLES, or "tag:KEY".
    name: str
    # The moment that splits "time".
    at: datetime | None = None
    # What to show for the values that say nothing to a reader.
    texts: Mapping[str, str] = field(default_factory=dict, compare=False)

    @classmethod
    def read(cls, text: str) -> "Dimension":
        kind, _, key = text.strip().partition(":")
        if kind.lower() == "tag" and key.strip():
            return cls(TAG + read_label(key))
        if (name := text.strip().lower().replace(" ", "_")) in TITLES:
            return cls(name)
        raise ValueError(f"{shown(text)} is not one of: {', '.join(TITLES)}, tag:KEY")

    def pairs(self) -> list[tuple[str, str]]:
        """Return the parameters that `asked` would turn into this dimension."""
        return [("dimension", self.name), *([("at", iso(self.at))] if self.at else [])]

    @property
    def tag(self) -> str | None:
        return self.name.removeprefix(TAG) if self.name.startswith(TAG) else None

    @property
    def title(self) -> str:
        return self.tag or TITLES[self.name]

    @property
    def is_a_scale(self) -> bool:
        """Whether each group is a step up from the one before."""
        return self.name in ("mode", "size", "step", "time", *_NUMBERS)

    @property
    def names_a_release(self) -> bool:
        return bool(re.search("release|version|build|commit|deploy", self.tag or "", re.I))

    def values(self, project: Project, sample: Sample) -> Values:
        values: Values
        if (key := self.tag) is not None:
            tags = sample.parsed("tags")
            values = tags.map(lambda each: labels.tag_text(each[key]) if key in each else None)
        elif self.name in setup.SETTINGS:
            values = sample.settings.map(partial(setup.value_of, name=self.name))
        elif self.at:
            is_after = np.arange(sample.size) >= sampling.count_before(sample, self.at)
            values = Categorical(["before", "after"], is_after.astype(np.intp))
        elif self.name == "size":
            # A batch that could stop early is small because its task was easy.
            sizes = np.where(sample.may_stop_early, 0, np.nan_to_num(sample.floats("size")))
            values = categorical(sizes.tolist()).map(lambda size: f"{size:.0f}" if size else None)
        elif self.name == "domain":
            names = dict(project.domains.values_list("pk", "name"))
            values = sample.categorical("domain_id").map(names.get)
        else:
            given = sample.categorical(self.name)
            values = given.map(lambda value: None if value in (None, "") else str(value))
        return values.merged()

    def order(self, value: str) -> tuple[Any, ...]:
        """A sort key that puts easy before hard, and run 9 before run 10."""
        if self.name in _NUMBERS:
            return (float(value),)
        if self.name == "step":
            return (int(value),)
        known = _ORDER.index(value) if value in _ORDER else len(_ORDER)
        parts = re.split(r"([0-9]+)", value)
        return known, [int(part) if at % 2 else part for at, part in enumerate(parts)]

    def as_versions(self, values: Collection[str]) -> list[str] | None:
        """Sort the values if all read as versions of one thing, such as v1.9, v1.10-rc1, v1.10."""
        found = [match for value in values if (match := _VERSION.fullmatch(value))]
        stems = {match[1].lower().removesuffix("v") for match in found}
        if not (self.tag or self.name == "run") or len(found) < len(values) or len(stems) != 1:
            return None
        # A bare 0.25 may be a number, and eu2 a region.
        is_marked = (m[1].lower().endswith("v") or m[2].count(".") > 1 for m in found)
        if not (self.names_a_release or any(is_marked)):
            return None
        return [match[0] for match in sorted(found, key=_version_key)]

    def name_of(self, value: str) -> str:
        """Name a group under the dimension's title."""
        if self.name in ("domain", "run"):
            return named(value, self.name)
        return self.texts.get(value, value)

    def label(self, value: str) -> str:
        """Name a group within a sentence."""
        if self.name == "size":
            return f"{value} students"
        if self.name == "difficulty":
            return f"{value} tasks"
        if self.name == "time":
            return "the time before" if value == "before" else f"the time {self.name_of(value)}"
        if self == SIDE and value in _SIDES:
            return _SIDES[value]
        if self.name in ("mode", "domain", "model"):
            return self.name_of(value)
        return f"{self.tag or self.title.lower()} {self.name_of(value)}"

    def narrow(self, filters: Filters, value: str) -> Filters:
        if self.tag is not None:
            return replace(filters, tag=(*filters.tag, f"{self.tag}:{value}"))
        if self.at and value == "before":
            return replace(filters, until=min(self.at, filters.until or self.at))
        if self.at:
            return replace(filters, since=max(self.at, filters.since or self.at))
        typed: Any = {"size": int, "step": int, "drop_rate": float}.get(self.name, str)(value)
        return replace(filters, **{self.name: typed})


# Tells apart two sides that ran the same tasks in order to be compared, as a retry's do.
SIDE = Dimension(TAG + "side")


def asked(parameters: QueryDict, zone: tzinfo = UTC) -> Dimension | None:
    """Read `dimension` and `at`. Raises BadValue."""
    dimension = one(parameters, "dimension", Dimension.read)
    at = one(parameters, "at", partial(read_time, zone=zone))
    if at is None:
        if dimension and dimension.name == "time":
            raise BadValue("at", "at: the dimension time needs the moment that splits it")
        return dimension
    if dimension and dimension.name != "time":
        raise BadValue("at", "at: only the dimension time takes it")
    moment = f"{at.astimezone(zone):%Y-%m-%d %H:%M %Z}"
    return Dimension("time", at, {"before": f"before {moment}", "after": f"since {moment}"})


def asked_of(project: Project, parameters: QueryDict) -> Dimension | None:
    """Like `asked`, but refuse a dimension that the project lacks, and list those that it has."""
    try:
        dimension = asked(parameters)
    except BadValue as error:
        if error.field != "dimension":
            raise
        cause = str(error)
    else:
        if dimension is None or _is_in(project, dimension):
            return dimension
        cause = f"dimension: no batch in this project has {shown(dimension.name)}"
    tags = project.labels.filter(kind=labels.TAG).order_by("name").values_list("name", flat=True)
    known = [name for name in TITLES if _is_in(project, Dimension(name))]
    known += [TAG + key for key in tags.distinct()[:MOST_TAG_KEYS]]
    raise BadValue("dimension", f"{cause}; the project has: {', '.join(known) or 'none'}")


def tag_dimensions(sample: Sample) -> list[Dimension]:
    """Return a dimension for each of the commonest tag keys, those that name a release first."""
    keys: Counter[str] = Counter()
    tags = sample.with_retries.parsed("tags")
    for each, count in zip(tags.values, np.bincount(tags.codes).tolist(), strict=True):
        keys.update(dict.fromkeys(each, count))
    found = [Dimension(TAG + key) for key, _ in keys.most_common(MOST_TAG_KEYS)]
    return sorted(
        found, key=lambda each: (each.tag != "release", not each.names_a_release, each.name)
    )


def _is_in(project: Project, dimension: Dimension) -> bool:
    name, batches = dimension.name, project.batches
    if dimension.tag is not None:
        return project.labels.filter(kind=labels.TAG, name=dimension.tag).exists()
    if name in (*setup.SETTINGS, labels.DIFFICULTY):
        return project.labels.filter(kind=name).exists()
    if name in ("domain", "time"):
        return batches.exists()
    has_it = {"mode__gt": ""} if name == "mode" else {f"{name}__isnull": False}
    return batches.filter(**has_it).exists()


def _version_key(match: re.Match[str]) -> tuple[list[int], int, int]:
    """A pre-release comes before its release: dev, alpha, beta, rc."""
    stage = "dabrz".index((match[3] or "z")[0].lower())
    return [int(part) for part in match[2].split(".")], stage, int(match[4] or 0)


def name_system_prompts(project: Project, batch_of: Mapping[str, int]) -> dict[str, str]:
    """Name each fingerprint by the words that differ, given a batch that has it and its texts."""
    words: dict[str, list[str]] = {}
    for batch in listing.with_texts(project, set(batch_of.values())):
        if content := canonical.content_of(batch):
            given = [content.task.system_prompt, *(each.system_prompt for each in content.phases)]
            words |= {setup.fingerprint(text): text.split() for text in given if text}
    words = {mark: own for mark, own in words.items() if mark in batch_of}
    names = {}
    for mark, own in words.items():
        others = (other for its, other in words.items() if its != mark)
        shared = max((_shared_start(own, other) for other in others), default=0)
        start = max(shared - _LEAD_IN, 0) if len(" ".join(own)) > _PROMPT_CHARACTERS else 0
        names[mark] = (
            f"“{'…' * bool(start)}{Truncator(' '.join(own[start:])).chars(_PROMPT_CHARACTERS)}”"
        )
    every = list(names.values())
    return {
        mark: f"{name} ({mark})" if every.count(name) > 1 else name for mark, name in names.items()
    }


def _shared_start(one: list[str], other: list[str]) -> int:
    differing = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))
