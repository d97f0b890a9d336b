"""Whether a retry's change worked. The dashboard has the statistics, so it is asked."""

from urllib.parse import urlencode

from diversity.cli.retry import SIDES
from diversity.cli.terminal import counted, printable
from diversity.common.http import Endpoint, Unreachable
from diversity.common.secrets import dashboard_token
from diversity.formats.values import as_list, word
from diversity.reporter import Reporter

_TIMEOUT = 30.0


def print_proof(retry_id: str, tasks: int, url: str, reporter: Reporter | None) -> None:
    untested = (
        f"These counts from {counted(tasks, 'task')} are not a test, and a difference may be chance"
    )
    if reporter is None or not reporter.last_url:
        print(f"{untested}. The dashboard's Compare tells, once the records are there.")
        return
    asked = {"tag": f"retry:{retry_id}", "dimension": "tag:side", "baseline": SIDES[0]}
    query = urlencode(asked | {"by": "ideas"}, safe=":")
    try:
        print(_conclusion(url, query, reporter))
    except (Unreachable, ValueError) as error:
        print(f"{untested}. The dashboard's test could not be read here ({printable(str(error))}).")
    project = reporter.last_url.rpartition("/batches/")[0]
    print(f"Compare: {printable(project)}/compare/?{query}")


def _conclusion(url: str, query: str, reporter: Reporter) -> str:
    if reporter.status().waiting:
        raise ValueError("some records have yet to reach it")
    endpoint = Endpoint(url.replace("/api/v1/batches", ""), "/api/v1/compare", dashboard_token(url))
    reply = endpoint.get(query, _TIMEOUT)
    answer = reply.json()
    difference = next(iter(as_list(answer.get("differences"))), None)
    if not word(difference, "headline"):
        raise ValueError(
            "a side has no measured batch" if answer.get("groups") else endpoint.explain(reply)
        )
    text = printable(f"{word(difference, 'headline')}. {word(difference, 'detail')}")
    return text + (" Some batches are still being scored." if answer.get("pending") else "")
