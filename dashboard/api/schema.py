"""The types that give both the JSON of an answer and its schema in the OpenAPI document."""

from collections.abc import Collection, Iterable, Mapping
from typing import Annotated, Any, Required, Self, TypedDict

from msgspec import Meta, Struct

from dashboard.batches.models import Verdict
from dashboard.batches.records import Json


class Answer(Struct):
    """A JSON object that a route gives. A subclass's docstring is its public description."""

    @classmethod
    def of(cls, source: object, /, **given: Any) -> Self:
        """Read each field that is not given from the source's attribute of the same name."""
        read = {name: getattr(source, name) for name in cls.__struct_fields__ if name not in given}
        return cls(**read, **given)

    def http_status(self) -> int:
        return 200


class Error(Answer):
    error: str


def about(description: str) -> Meta:
    return Meta(description=description)


def among(choices: Iterable[str]) -> Meta:
    return Meta(extra_json_schema={"enum": list(choices)})


def object_of(
    kind: type, fields: Mapping[str, Json], required: Collection[str] = (), **more: Any
) -> Any:
    """Return the type of the JSON object that has these fields of a record, for the schema."""
    types: dict[str, Any] = {}
    for key, field in fields.items():
        schema: Any = Annotated[field.schema, about(field.about)] if field.about else field.schema
        types[key] = Required[schema] if key in required else schema
    described = TypedDict(kind.__name__, types | more, total=False)  # type: ignore[misc]
    described.__doc__ = kind.__doc__
    return described


VerdictName = Annotated[str, among(Verdict.values)]


RightRate = Annotated[
    float | None, about("The share of calls known to be right, in the batches that are graded.")
]
UndecidedRate = Annotated[
    float | None, about("The share of those calls that could be shown neither right nor wrong.")
]
