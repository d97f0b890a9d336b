"""Files that other tools write. To add a tool, write a module like these and list it here."""

from importlib import import_module

from dashboard.transfer.tools.base import Tool

TOOLS: list[Tool] = [
    import_module(f"{__name__}.{name}")
    for name in (
        "inspect_ai",
        "lm_eval",
        "promptfoo",
        "promptfoo_csv",
        "helm",
        "batch_api",
        "openai_evals",
        "trl",
        "verl",
        "fastchat",
        "arena_hard",
    )
]
