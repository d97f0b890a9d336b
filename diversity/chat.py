"""Real students: a `call_model` for any OpenAI-compatible chat endpoint."""

import json
import logging
import math
import os
import random
import re
import time
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from diversity.common.http import Endpoint, Reply, Unreachable
from diversity.common.secrets import is_for_openai_key
from diversity.formats.values import as_list, first, word
from diversity.usage import note_settings, note_usage

__all__ = ["ChatError", "ChatModel", "Student"]

logger = logging.getLogger(__name__)

_LONGEST_WAIT = 60.0
_KEY_WITHHELD = (
    "OPENAI_API_KEY is not for this host; name its key with api_key_env or --api-key-env"
)
# The field's name in quotes. With a colon and a number after it, the request is only echoed.
_SEED_REFUSED = re.compile(rb"""["'`]seed\\?["'`](?!: ?-?\d)""")
# Some servers leave the reasoning in the answer; unclosed, it used up all the tokens. This takes
# less than `split_reasoning` would, since a harness may parse other tags out of the answer itself.
_REASONING = re.compile(r"\A\s*<think>.*?(?:</think>\s*|\Z)", re.DOTALL)


class ChatError(Exception):
    """The endpoint gave no answer. The message says why, and never holds the key.

    The message may end with the endpoint's own words, which can quote a prompt. `cause` has none.
    """

    def __init__(self, cause: str = "", quote: str = "") -> None:
        super().__init__(f"{cause}: {quote}" if quote else cause)
        self.cause = cause


@dataclass(frozen=True)
class Student:
    """How one student is asked. What is None is left to the server.

    `avoid_cache` makes each request unlike any other, with no change to what the model reads.
    `max_tokens` takes the place of the ChatModel's.
    """

    model: str
    temperature: float | None = None
    system_prompt: str | None = None
    top_p: float | None = None
    avoid_cache: bool = False
    max_tokens: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.model, str) or not self.model.strip():
            raise ValueError("model must be a name")
        temperature = 0 if self.temperature is None else self.temperature
        if not isinstance(temperature, int | float) or not 0 <= temperature < math.inf:
            raise ValueError(f"temperature must be a number from 0 up, not {temperature!r}")
        top_p = 1 if self.top_p is None else self.top_p
        if not isinstance(top_p, int | float) or not 0 <= top_p <= 1:
            raise ValueError(f"top_p must be a number from 0 to 1, not {top_p!r}")
        if not isinstance(self.system_prompt, str | None):
            raise ValueError("system_prompt must be text")
        _check_max_tokens(self.max_tokens)


class ChatModel:
    """Call it as `(student_id, prompt, seed)` to get that student's answer, or a ChatError.

    `base_url` usually ends in `/v1`. The key, if any, is read from the environment variable that
    `api_key_env` names. Without one, OPENAI_API_KEY goes to OpenAI and to the host in
    OPENAI_BASE_URL only. `timeout` is in seconds for each attempt. Safe to share between threads.
    Each call's settings, tokens and finish reason reach the record through `diversity.usage`.
    """

    def __init__(
        self,
        base_url: str,
        students: Mapping[str, Student],
        *,
        api_key_env: str | None = None,
        max_tokens: int | None = None,
        timeout: float = 120.0,
        retries: int = 2,
    ) -> None:
        if not 0 < timeout <= 86_400:
            raise ValueError(f"timeout must be above 0 and at most 86400 seconds, not {timeout}")
        if retries < 0:
            raise ValueError(f"retries must be 0 or more, not {retries}")
        _check_max_tokens(max_tokens)
        key = os.environ.get("OPENAI_API_KEY" if api_key_env is None else api_key_env)
        self._withholds_key = bool(key) and api_key_env is None and not is_for_openai_key(base_url)
        self._endpoint = Endpoint(
            base_url, "/chat/completions", None if self._withholds_key else key
        )
        self._students = dict(students)
        self._max_tokens = max_tokens
        self._timeout = timeout
        self._retries = retries
        self._limit_fields: dict[str, str] = {}
        self._without_seed: set[str] = set()

    @property
    def models(self) -> dict[str, str]:
        """Each student's model, which the director and the conductor add to what they report."""
        return {name: student.model for name, student in self._students.items()}

    def __call__(self, student_id: str, prompt: str, seed: int) -> str:
        if student_id not in self._students:
            known = ", ".join(self._students)
            raise ChatError(f"no student is named {student_id!r}; the students are {known}")
        return self.ask(self._students[student_id], prompt, seed)

    def ask(self, student: Student, prompt: str, seed: int | None = None) -> str:
        """Ask any student, also one that this model was not given."""
        student = replace(student, max_tokens=student.max_tokens or self._max_tokens)
        note_settings(
            model=student.model,
            temperature=student.temperature,
            top_p=student.top_p,
            system_prompt=student.system_prompt or None,
            max_tokens=student.max_tokens,
        )
        while True:
            request = self._request(student, prompt, seed)
            reply = self._post(request)
            if not self._adapt(request, reply):
                return self._answer(reply)

    def _adapt(self, request: dict[str, Any], reply: Reply) -> bool:
        """If the model refused a field that it can do without, remember that and return True."""
        if reply.status not in (400, 422):
            return False
        # OpenAI's reasoning models refuse max_tokens, and Ollama knows nothing else.
        if "max_tokens" in request and b"max_completion_tokens" in reply.body:
            self._limit_fields[request["model"]] = "max_completion_tokens"
            return True
        if "seed" in request and _SEED_REFUSED.search(reply.body):
            logger.warning("%s takes no seed, so its answers may not repeat", request["model"])
            self._without_seed.add(request["model"])
            return True
        return False

    def _request(self, student: Student, prompt: str, seed: int | None) -> dict[str, Any]:
        messages = [{"role": "user", "content": prompt}]
        if student.system_prompt:
            messages.insert(0, {"role": "system", "content": student.system_prompt})
        request = {
            "model": student.model,
            "messages": messages,
            "seed": None if student.model in self._without_seed else seed,
            "temperature": student.temperature,
            "top_p": student.top_p,
            # A gateway's cache knows a request by its fields, and no model reads this one.
            "user": uuid.uuid4().hex if student.avoid_cache else None,
            self._limit_fields.get(student.model, "max_tokens"): student.max_tokens,
        }
        return {key: value for key, value in request.items() if value is not None}

    def _post(self, request: dict[str, Any]) -> Reply:
        body = json.dumps(request).encode()
        attempt = 0
        while True:
            is_last = attempt == self._retries
            pause = min(0.5 * 2 ** min(attempt, 4), 8.0) * random.SystemRandom().uniform(0.75, 1)
            try:
                reply = self._endpoint.post(
                    body, {"Content-Type": "application/json"}, self._timeout
                )
            except Unreachable as error:
                if is_last:
                    raise ChatError(str(error)) from None
            else:
                if is_last or not _may_pass(reply):
                    return reply
                asked = reply.retry_after()
                pause = pause if asked is None else min(asked, _LONGEST_WAIT)
            time.sleep(pause)
            attempt += 1

    def _answer(self, reply: Reply) -> str:
        try:
            choice = reply.json()["choices"][0]
            message = choice["message"]
            text = _REASONING.sub("", _text(message.get("content")))
        except (LookupError, TypeError, AttributeError):
            raise self._failure(reply) from None
        note_usage(reply.json().get("usage"), choice.get("finish_reason"))
        note_settings(response_id=word(reply.json(), "id") or None)
        if choice.get("error"):
            cause = _error_inside(reply).get("message") or choice["error"]
            raise ChatError("the answer broke off", self._endpoint.conceal(str(cause)))
        if text.strip():
            return self._endpoint.conceal(text)
        if message.get("refusal"):
            raise ChatError("the model refused", self._endpoint.conceal(str(message["refusal"])))
        if choice.get("finish_reason") == "length":
            raise ChatError("the tokens ran out before the answer began; raise max_tokens")
        raise ChatError("the model gave an empty answer")

    def _failure(self, reply: Reply) -> ChatError:
        cause = self._endpoint.status_of(reply)
        if self._withholds_key and reply.status in (401, 403):
            cause += f" ({_KEY_WITHHELD})"
        return ChatError(cause, self._endpoint.reason_in(reply))


def _check_max_tokens(max_tokens: int | None) -> None:
    if max_tokens is not None and max_tokens < 1:
        raise ValueError(f"max_tokens must be at least 1, not {max_tokens}")


def _may_pass(reply: Reply) -> bool:
    status = reply.status
    if status == 200:
        code = str(_error_inside(reply).get("code"))
        status = int(code) if re.fullmatch("[0-9]{3}", code) else status
    if status == 429:
        return b"insufficient_quota" not in reply.body
    return status in (408, 409) or status >= 500


def _error_inside(reply: Reply) -> dict[str, Any]:
    """A gateway that has already sent its 200 puts a failure in the body, or in the choice."""
    body = reply.json()
    error = body.get("error") or first(next(iter(as_list(body.get("choices"))), None), "error")
    return error if isinstance(error, dict) else {}


def _text(content: Any) -> Any:
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") == "text")
    return content or ""
