"""The Batch APIs of OpenAI and Anthropic: a file of requests, and one of results in any order."""

import marshal
import sqlite3
import weakref
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from dashboard.common.errors import Unreadable
from dashboard.common.values import shown
from dashboard.ingest.cleaning import Fields
from dashboard.ingest.items import Malformed
from dashboard.transfer.choices import Doubted
from dashboard.transfer.rows import dig
from dashboard.transfer.tools.base import ODD_ROW, Log, Together
from diversity.formats.responses import is_completion, read_responses
from diversity.formats.settings import read_sampling, with_read
from diversity.formats.values import as_text, first

NAME = "a Batch API's requests and results, joined by custom_id"
FAN_OUT = "send each prompt in several requests, or import the results of several models together"

_NO_REQUESTS = "No file of requests was given, so the batches have no prompts."
_IDS_ALONE = (
    "without the files of requests, nothing shows that results with the same custom_id answer the "
    "same task; import the requests with them"
)


def matches(log: Log) -> bool:
    return _is_request(log.first_row) or _is_result(log.first_row)


def responses(row: Fields, log: Log) -> Iterator[Fields]:
    if _is_request(row):
        if not any(_is_result(each.first_row) for each in log.together.logs):
            raise Unreadable(
                "the file holds a batch's requests, and no answers; "
                "import it together with the file of its results"
            )
        return
    requests = log.together.survey(_Requests)
    if requests.are_given:
        request = requests.find(row["custom_id"], log)
        # A failed request tells no model, and an answer may tell a longer name.
        common, sampling = {"prompt": request.prompt, "student": request.model}, request.sampling
    else:
        are_several = sum(_is_result(each.first_row) for each in log.together.logs) > 1
        if are_several and not log.together.choices.anyway:
            raise Doubted(_IDS_ALONE)
        log.note(_NO_REQUESTS)
        common, sampling = {"task_id": row["custom_id"]}, {}
    for said in _said(row):
        yield with_read(common | {"custom_id": row["custom_id"]} | said, sampling)


def _is_request(row: Fields) -> bool:
    is_openai = "url" in row and isinstance(row.get("body"), dict)
    return "custom_id" in row and (is_openai or isinstance(dig(row, "params.messages"), list))


def _is_result(row: Fields) -> bool:
    response = row.get("response")
    is_wrapped = isinstance(response, dict) and "status_code" in response
    has_failed = response is None and {"id", "response"} <= row.keys() and row.get("error")
    is_anthropic = dig(row, "result.type") in ("succeeded", "errored", "canceled", "expired")
    return "custom_id" in row and bool(is_wrapped or has_failed or is_anthropic)


def _said(row: Fields) -> list[Fields]:
    body = dig(row, "response.body") or dig(row, "result.message")
    error = row.get("error") or dig(body, "error") or dig(row, "result.error.error")
    if error:
        return [{"response": None, "error": as_text(first(error, "message") or error)}]
    if is_completion(body):
        return read_responses(body)
    status = dig(row, "result.type") or row["response"]["status_code"]
    if status in (200, "succeeded"):
        raise Malformed("the result holds no answer of a model")
    return [{"response": None, "error": str(status)}]


class _Request(NamedTuple):
    prompt: Any
    model: str | None
    sampling: Fields


class _Requests:
    """The prompts by `custom_id`, in a temporary file, since they may be hundreds of megabytes."""

    def __init__(self, together: Together) -> None:
        logs = [log for log in together.logs if _is_request(log.first_row)]
        self.are_given = bool(logs)
        self._file = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._file.close)
        self._file.execute("CREATE TABLE requests (id, folder, request)")
        for log in logs:
            for _, row in log.rows():
                with suppress(*ODD_ROW):
                    body = row.get("body") or row["params"]
                    packed = marshal.dumps((_prompt(body), body.get("model"), read_sampling(body)))
                    cells = ascii(row["custom_id"]), ascii(log.source.folder), packed
                    self._file.execute("INSERT INTO requests VALUES (?, ?, ?)", cells)
        self._file.execute("CREATE INDEX by_id ON requests (id)")

    def find(self, custom_id: object, log: Log) -> _Request:
        """Ids are unique only within a batch, so a request in the result's own folder wins."""
        sql = "SELECT folder = ?, request FROM requests WHERE id = ?"
        rows = self._file.execute(sql, (ascii(log.source.folder), ascii(custom_id))).fetchall()
        if not rows:
            raise Malformed(f"no request has the custom_id {shown(custom_id)}")
        nearest = [row for row in rows if row[0]] or rows
        one, *others = (_Request(*marshal.loads(packed)) for _, packed in nearest)
        if any(other.prompt != one.prompt for other in others):
            raise Malformed(
                f"requests with different prompts have the custom_id {shown(custom_id)}; "
                "import each batch's requests and results by themselves"
            )
        model = one.model if all(other.model == one.model for other in others) else None
        is_alike = all(other.sampling == one.sampling for other in others)
        return _Request(one.prompt, model, one.sampling if is_alike else {})


def _prompt(body: Fields) -> Any:
    sent, system = first(body, "messages", "input", "prompt"), first(body, "system", "instructions")
    if sent is None:
        raise ValueError("the request has no prompt")
    if not system:
        return sent
    turns = [{"role": "user", "content": sent}] if isinstance(sent, str) else sent
    return [{"role": "system", "content": system}, *turns]
