"""Makes a retry wait for its first try, which goes on after its sender has given up."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from dashboard.projects.models import Project


@dataclass(eq=False)
class _Request:
    project_id: int
    uids: set[str]

    def overlaps(self, other: "_Request") -> bool:
        return self.project_id == other.project_id and not self.uids.isdisjoint(other.uids)


_ended = threading.Condition()
_requests: list[_Request] = []


@contextmanager
def after_earlier_requests(project: Project, uids: Iterable[str]) -> Iterator[None]:
    """Work on these batches once this process's earlier requests for any of them have ended."""
    ours = _Request(project.pk, set(uids))
    try:
        with _ended:
            _requests.append(ours)
            _ended.wait_for(lambda: not any(map(ours.overlaps, _requests[: _requests.index(ours)])))
        yield
    finally:
        with _ended:
            _requests.remove(ours)
            _ended.notify_all()
