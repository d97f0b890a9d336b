"""How much goes into one request. Only the dashboard's answers show what records cost it."""

from collections.abc import Iterable, Iterator, Sequence

from diversity._spool import size_of

MOST_RECORDS = 500
MOST_BYTES = 4 * 2**20
FIRST_BYTES = 256 * 2**10
# Far below the timeouts of the reporter and of proxies, and short enough to let others in.
TARGET_SECONDS = 3.0


class Pace:
    """Starts small, grows while answers are quick, and shrinks when one is slow or missing."""

    def __init__(self, least_weight: int) -> None:
        self._least_weight = least_weight
        self._budget: float = FIRST_BYTES

    def requests(self, names: Iterable[str]) -> Iterator[list[str]]:
        """Cut the files into requests, in order, each by the budget that holds when it is due."""
        request: list[str] = []
        weight = 0
        for name in names:
            more = self._weight([name])
            if request and (len(request) == MOST_RECORDS or weight + more > self._budget):
                yield request
                request, weight = [], 0
            request.append(name)
            weight += more
        yield request

    def answered(self, names: Sequence[str], seconds: float) -> None:
        weight = self._weight(names)
        in_time = weight * TARGET_SECONDS / max(seconds, 0.001)
        # A far or crowded dashboard is slow at any size, and tiny requests would only add to that.
        self._budget = min(max(in_time, FIRST_BYTES), 2 * max(weight, self._budget), MOST_BYTES)

    def failed(self, names: Sequence[str]) -> None:
        self._budget = min(self._weight(names), self._budget) / 4

    def _weight(self, names: Sequence[str]) -> int:
        return sum(max(size_of(name), self._least_weight) for name in names)
