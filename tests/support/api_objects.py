"""One answer as each provider's own SDK holds it. The SDKs check the fields."""

import json

from anthropic import types as anthropic
from google.genai import interactions
from google.genai import types as gemini
from openai.types import Completion
from openai.types.chat import ChatCompletion
from openai.types.responses import Response

ARGUMENTS = {"city": "Zürich", "days": 2}
TOOL_CALL = [{"name": "forecast", "arguments": ARGUMENTS}]


def chat(*texts, calls=False, finish="stop"):
    function = {"name": "forecast", "arguments": json.dumps(ARGUMENTS)}
    tool_calls = [{"id": "call_1", "type": "function", "function": function}] if calls else None
    message = {"role": "assistant", "reasoning_content": "Hm.", "tool_calls": tool_calls}
    return ChatCompletion(
        id="chatcmpl-1",
        object="chat.completion",
        created=1_780_000_000,
        model="m",
        choices=[
            {"index": n, "finish_reason": finish, "message": message | {"content": text}}
            for n, text in enumerate(texts)
        ],
        usage={"prompt_tokens": 10, "completion_tokens": 7, "total_tokens": 17},
    )


def text_completion(*texts):
    choices = [{"index": n, "finish_reason": "stop", "text": t} for n, t in enumerate(texts)]
    return Completion(id="c", object="text_completion", created=1, model="m", choices=choices)


def responses_api(text, calls=False, **fields):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    search = {"type": "search", "query": "q"}
    output = [
        {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": "Hm."}]},
        {"type": "web_search_call", "id": "ws_1", "status": "completed", "action": search},
        {"type": "message", "id": "m_1", "role": "assistant", "status": "completed"}
        | {"content": content},
    ]
    call = {"type": "function_call", "call_id": "call_2", "name": "forecast"}
    return Response(
        id="resp_1",
        object="response",
        created_at=1_780_000_000,
        model="m",
        output=output + [call | {"arguments": json.dumps(ARGUMENTS)}] * calls,
        parallel_tool_calls=True,
        tool_choice="auto",
        tools=[],
        usage={
            "input_tokens": 10,
            "output_tokens": 7,
            "total_tokens": 17,
            "input_tokens_details": {"cached_tokens": 4, "cache_write_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 2},
        },
        **{"status": "completed"} | fields,
    )


def claude(text, calls=False):
    content = [
        anthropic.ThinkingBlock(type="thinking", thinking="Hm.", signature="c2ln"),
        anthropic.TextBlock(type="text", text=text[:2]),
        anthropic.TextBlock(type="text", text=text[2:]),
    ]
    call = anthropic.ToolUseBlock(type="tool_use", id="toolu_1", name="forecast", input=ARGUMENTS)
    return anthropic.Message(
        id="msg_1",
        type="message",
        role="assistant",
        model="m",
        content=content + [call] * calls,
        stop_reason="end_turn",
        usage=anthropic.Usage(input_tokens=6, cache_read_input_tokens=4, output_tokens=7),
    )


def google(*texts, calls=False):
    call = gemini.Part.from_function_call(name="forecast", args=ARGUMENTS)
    thought = gemini.Part(text="Hm.", thought=True, thought_signature=b"\xff\xfe")
    contents = [[thought, gemini.Part(text=text), *[call] * calls] for text in texts]
    return gemini.GenerateContentResponse(
        model_version="m",
        candidates=[
            gemini.Candidate(content=gemini.ModelContent(parts), finish_reason="STOP")
            for parts in contents
        ],
        usage_metadata={
            "prompt_token_count": 10,
            "candidates_token_count": 5,
            "thoughts_token_count": 2,
        },
    )


def interaction(text, calls=False):
    call = {"type": "function_call", "id": "call_3", "name": "forecast", "arguments": ARGUMENTS}
    steps = [
        {"type": "user_input", "content": [{"type": "text", "text": "Where?"}]},
        {"type": "thought", "signature": "c2ln", "summary": [{"type": "text", "text": "Hm."}]},
        {"type": "google_search_call", "id": "s", "arguments": {"queries": ["q"]}},
        {"type": "google_search_result", "call_id": "s", "result": []},
        {"type": "model_output", "content": [{"type": "text", "text": text}]},
    ]
    usage = {"total_input_tokens": 10, "total_output_tokens": 5, "total_thought_tokens": 2}
    return interactions.Interaction(
        id="v1_1", model="m", status="completed", steps=steps + [call] * calls, usage=usage
    )


def on_the_wire(value):
    """The JSON that the provider's HTTP API sends."""
    if isinstance(value, list):
        return [on_the_wire(item) for item in value]
    return value.model_dump(mode="json", by_alias=True, exclude_unset=True)
