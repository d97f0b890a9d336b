"""The two ways of comparing answers, which pages and the API choose with `by`."""

from django.http import QueryDict

from dashboard.common.parameters import one, one_of

KERNELS = {"wording": "Wording", "meaning": "Meaning"}


def read_kernel(parameters: QueryDict) -> str:
    return one(parameters, "by", one_of(list(KERNELS))) or "wording"
