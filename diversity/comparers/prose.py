"""Tells prose from responses whose meaning as a whole says nothing about their answer.

Two solutions that mark different answers, or two queries that differ in one clause, mean nearly
the same to an embedding model.
"""

from diversity.comparers.base import Answers
from diversity.comparers.code.snippets import find_snippet, may_hold_code
from diversity.comparers.structure.json_text import find_json, may_hold_json
from diversity.comparers.structure.tool_calls import read_tool_calls
from diversity.finals.question import question_of
from diversity.finals.readers import read_final


def is_prose(answers: Answers) -> bool:
    """Whether most responses are neither marked answers, code nor tool calls."""
    if answers.overrule.comparer == "meaning" or not answers.texts:
        return True
    is_exact = {text: _is_exact(text, answers) for text in set(answers.texts)}
    return 2 * sum(map(is_exact.__getitem__, answers.texts)) < len(answers.texts)


def _is_exact(text: str, answers: Answers) -> bool:
    if may_hold_json(text) and read_tool_calls(find_json(text, anywhere=False)):
        return True
    snippet = find_snippet(text, answers.prompt, False) if may_hold_code(text) else None
    if snippet and snippet.is_fenced:
        return True
    final = read_final(text, question_of(answers.prompt), answers.overrule.marker)
    return final is not None and final.is_marked
