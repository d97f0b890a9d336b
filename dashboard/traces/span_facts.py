"""What is stored of a span: its facts, and apart from them its texts."""

from typing import Any

from msgspec import Struct


# Without its defaults, a span that is no LLM call takes a few bytes.
class Facts(Struct, omit_defaults=True):
    """Holds nothing of a prompt or an answer but hashes and flags. Stored by these names."""

    parent: str = ""
    # These pass down to the span's descendants, and so does the agent.
    batch_id: str = ""
    student: str = ""
    domain: str = ""
    # Whether the calls under it are left out, as those under a guardrail are. None defers.
    is_ignored: bool | None = None
    # Its name or its instructions speak of routing.
    routes: bool = False
    is_agent: bool = False
    agent: str = ""
    # LiteLLM's copy of what it sent to the provider.
    is_raw: bool = False

    # The rest is for LLM calls.
    is_call: bool = False
    service: str = ""
    model: str = ""
    answering_model: str = ""
    seed: int | None = None
    # A hash of the mark by which DSPy tells equal requests apart as samples.
    rollout: int = 0
    # Epoch microseconds.
    start: int = 0
    end: int = 0
    task: int = 0
    # The sender dropped attributes, and none of the others holds the whole input.
    lost_task: bool = False
    # The student that the prompt addresses by name.
    addressee: str = ""
    # A hash of what the call was told beside the task.
    instructions: int = 0
    # Its answer is a verdict on something in its instructions, and no answer to the task.
    grades: bool = False
    # The number of messages in the input.
    turns: int = 0
    # Hashes of the assistant's texts and tool calls: those in the input, and those in the output.
    history: list[int] = []
    marks: list[int] = []
    choices: int = 0
    calls_tools: bool = False
    has_answer: bool = False
    # The length of the first answer, without its reasoning.
    answer_length: int = 0
    failed: bool = False
    text_bytes: int = 0
    finish_reasons: list[str] = []
    usage: dict[str, Any] = {}
    # Any of `temperature`, `top_p` and `cached`.
    settings: dict[str, Any] = {}
    response_id: str = ""

    @property
    def lacks_content(self) -> bool:
        """Whether a call that went well lacks its answer, or the task that would place it."""
        hidden = not self.choices or (self.has_answer and not self.marks)
        placed = self.task or self.lost_task or self.batch_id or self.choices > 1
        return self.is_call and not self.failed and (hidden or not placed)


class Texts(Struct, omit_defaults=True):
    # The last user message.
    message: str = ""
    # The end of the rest of the input.
    context: str = ""
    answers: list[str | None] = []
    # One for each answer, unless no answer has any.
    reasonings: list[str] = []
    error: str = ""
    system_prompt: str = ""
