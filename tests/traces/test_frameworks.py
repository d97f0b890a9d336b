"""Spans that real frameworks emitted, asking the mock model. See `frameworks/`."""

import json

import pytest

from dashboard.traces.models import Inbox
from tests.traces.chat_server import ANSWERS, INPUT_TOKENS, OUTPUT_TOKENS, THOUGHT
from tests.traces.frameworks.capture import load

NAMED = ["ada", "bo", "cy"]
MODELS = ["small-0", "small-1", "small-2"]
DATED = [f"{model}-2026-01-01" for model in MODELS]
OPENAI = {"parallel": MODELS, "responses": MODELS, "routed": MODELS, "no parent": ["small"] * 3}
# For each capture, the scenes that are a batch, with their students. No other scene is one.
BATCHES = {
    "genai": OPENAI,
    # It writes no span for a call to the Responses API.
    "openai_v2": {scene: names for scene, names in OPENAI.items() if scene != "responses"},
    "openinference": OPENAI,
    "openllmetry": OPENAI,
    "litellm": {"parallel": DATED, "choices": ["small-2026-01-01"] * 3},
    "litellm_request_spans": dict.fromkeys(["parallel", "streamed", "responses", "in_turn"], MODELS)
    | {"choices": ["small"] * 3},
    "vercel": dict.fromkeys(["parallel", "responses", "streamed", "tool_loops"], MODELS),
    "dspy": {"in_turn": MODELS, "choices": ["small"] * 3, "bare": MODELS},
    "dspy_3_0": {"in_turn": MODELS, "choices": ["small"] * 3, "bare": MODELS},
    "agents": dict.fromkeys(["guarded", "streamed", "streamed_chat", "chat"], NAMED),
    "langgraph": dict.fromkeys(["parallel", "routed", "nested"], NAMED),
    "autogen": {"parallel": NAMED},
    "autogen_openai": {"parallel": NAMED},
}


def scene_of(batch):
    """DSPy puts a line before the question and more after it."""
    lines = batch["prompt"].splitlines()
    return lines[1] if len(lines) > 1 else lines[0]


def by_scene(otlp, capture):
    batches = otlp.batches(*load(capture))
    scenes = {
        scene_of(b): sorted(b["phase_responses"], key=lambda p: p["student"]) for b in batches
    }
    assert len(scenes) == len(batches)
    return scenes


@pytest.mark.parametrize("capture", BATCHES)
def test_a_framework_gives_its_fan_outs_and_nothing_else(otlp, capture):
    scenes = by_scene(otlp, capture)
    students = {scene: [p["student"] for p in phases] for scene, phases in scenes.items()}
    assert students == BATCHES[capture]
    for scene, phases in scenes.items():
        if scene == "no parent":
            pages = [json.loads(phase["response"])[0]["arguments"]["page"] for phase in phases]
            assert pages == [0, 1, 2]
        elif (capture, scene) != ("dspy", "choices"):  # Three equal calls, for one with `n`.
            assert all(a in p["response"] for a, p in zip(ANSWERS, phases, strict=False))
    assert Inbox.objects.get().calls_without_content == 0


@pytest.mark.parametrize(
    ("capture", "scene", "reasoning"),
    [
        ("genai", "parallel", None),
        ("openinference", "parallel", THOUGHT),
        ("openllmetry", "parallel", THOUGHT),
        ("litellm", "parallel", THOUGHT),
        ("vercel", "responses", THOUGHT),
        ("dspy", "in_turn", None),
        ("langgraph", "parallel", None),
    ],
)
def test_usage_finish_reason_and_reasoning_are_read(otlp, capture, scene, reasoning):
    phase = by_scene(otlp, capture)[scene][0]
    assert (phase["input_tokens"], phase["output_tokens"]) == (INPUT_TOKENS, OUTPUT_TOKENS)
    assert (phase["finish_reason"], phase.get("reasoning")) == ("stop", reasoning)


@pytest.mark.parametrize(
    ("capture", "advice", "mended_in"),
    [
        ("openai_v2_without_opt_in", "OPT_IN=gen_ai_latest_experimental", "openai_v2"),
        ("litellm", "USE_OTEL_LITELLM_REQUEST_SPAN=true", "litellm_request_spans"),
        ("openinference", "no parent span in common", "langgraph"),
    ],
)
def test_connect_says_what_to_set(otlp, owner, capture, advice, mended_in):
    otlp.batches(*load(mended_in))
    assert advice not in owner.get("/p/default/settings/connect/").text
    otlp.batches(*load(capture))
    assert advice in owner.get("/p/default/settings/connect/").text


def test_dspy_gives_the_temperature_of_the_call_and_not_its_default(otlp):
    assert {p.get("temperature") for p in by_scene(otlp, "dspy_3_0")["choices"]} == {0.7}
