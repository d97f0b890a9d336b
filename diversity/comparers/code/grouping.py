"""Groups responses that are programs. Nothing is ever run."""

import ast
import re
from collections import Counter
from collections.abc import Callable, Hashable, Sequence

from diversity.comparers.base import Ideas, Span, fewest_to_read, verbatim
from diversity.comparers.code.python import (
    SIGNATURE,
    is_too_deep,
    parse_program,
    signature_in,
    tree_key,
)
from diversity.comparers.code.snippets import Snippet, find_snippet, may_hold_code
from diversity.comparers.code.syntaxes import (
    ALIASES,
    LEXED,
    SQL_DIALECTS,
    WITH_BRACES,
    guess_language,
)

# `Paris`, `x+3`, `y = sqrt(2)` and `return home` all parse, so code must show more than that.
_PYTHON_SIGNS = re.compile(
    r"""(?m)^[ \t]*+(?:(?:async\ )?def\ \w++\ ?\(|class\ \w++[(:]|from\ [\w.]++\ import\ |print\(
      |import\ [\w.]++(?:\n|\ as\ )
      |(?:for|while|if|with|except)\b[^\n]{0,200}:[ ]*+(?:$|\#|return\b)
      |(?:return|yield|assert|raise)\b(?:[^\n]{0,200}?[-+*/%<>=(\[_"]|\ (?:True|False|None|\d)))
    |\n[ \t]*+return\b|\.[a-z_]\w++\(|\blambda\ [\w, ]{1,40}+:|\[::|,\ [a-z_]{3,30}=\w++\)
    |\ for\ \w++\ in\ [^\n]{1,200}[\])}]""",
    re.VERBOSE,
)
_SHORT = 2_000
_BRACED_BLOCK = re.compile(r"\)\s?\{")
_NOT_IN_OUTLINE = re.compile(
    rf"""\#[^\n]*+|{SIGNATURE}|\"\"\"(?s:.*?)(?:\"\"\"|\Z)|'''(?s:.*?)(?:'''|\Z)"""
    r"""|"(?:[^"\\\n]++|\\(?s:.))*+"?|'(?:[^'\\\n]++|\\(?s:.))*+'?|e[-+](?=\d)(?<=\de.)"""
)
_ATTRIBUTE = re.compile(r"\.\s*+([a-z_]\w\w++)\s*+\(")
_NOT_OPERATORS = bytes(set(range(256)) - set(b"-+*/%<>=[{&|^~"))

Parser = Callable[[str, str], Hashable | None]
"""From a text and its language to a key that equal programs share, or None for no program."""

_LONGEST_LEXED = 20_000
_STRING = r""""(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?"""
_BLOCK_COMMENT = r"/\*(?s:.*?)(?:\*/|\Z)"
_C_TALK = re.compile(rf"//[^\n]*+|{_BLOCK_COMMENT}|{_STRING}")
_SQL_TALK = re.compile(rf"--[^\n]*+|{_BLOCK_COMMENT}|{_STRING}")
_NOT_MARKS = bytes(set(range(256)) - set(b"-+*/%<>=!&|^?:,.()[]{}"))
_SQL_LANDMARKS = {"select", "where", "group", "order", "having", "limit", "distinct", "desc", "or"}
_PLAINLY_A_QUERY = re.compile(r"SELECT\s.{0,2000}?\sFROM\s", re.DOTALL)


def group_by_code(
    texts: Sequence[str],
    prompt: str = "",
    force: bool = False,
    parser: Parser | None = None,
) -> Ideas | None:
    """Group programs that differ only in layout, comments and local names, or return None.

    Python is compared by its syntax tree. A function's body is read under the last signature in
    `prompt`. Other languages are read by `parser`. Half of the responses must be code, or with
    `force` one; each of the others is one idea with its exact copies.
    """
    needed = fewest_to_read(len(texts), force)
    likely = {text for text in set(texts) if force or may_hold_code(text)}
    if sum(map(likely.__contains__, texts)) < needed:
        return None
    found = {text: find_snippet(text, prompt, force) for text in dict.fromkeys(texts)}
    if sum(found[text] is not None for text in texts) < needed:
        return None
    snippets = list(dict.fromkeys(filter(None, found.values())))
    keys = _python_keys(snippets, prompt, force)
    others = [snippet for snippet in snippets if snippet not in keys]
    if others:
        keys.update(zip(others, _other_keys(others, prompt, force, parser), strict=True))
    read = [keys.get(found[text]) for text in texts]
    if len(read) - read.count(None) < needed:
        return None
    pairs = list(zip(read, texts, strict=True))
    return Ideas.from_keys(
        "code",
        [key or verbatim(text) for key, text in pairs],
        read_by=tuple("code" if key else None for key in read),
        spans=tuple(_span(found[text], text) if key else None for key, text in pairs),
    )


def _span(snippet: Snippet | None, text: str) -> Span | None:
    """Return where a program stands, unless it was put together from several blocks."""
    start = text.rfind(snippet.code) if snippet else -1
    return (start, start + len(snippet.code)) if snippet and start >= 0 else None


def _python_keys(
    snippets: list[Snippet], prompt: str, force: bool
) -> dict[Snippet | None, Hashable]:
    """Return the keys of the snippets that are Python, with mistakes or without."""
    signature = signature_in(prompt)
    trees: dict[str, ast.Module | None] = {}

    def tree_of(code: str) -> ast.Module | None:
        if code not in trees:
            trees[code] = parse_program(code, signature)
        return trees[code]

    def is_python(snippet: Snippet) -> bool:
        if snippet.language:
            return snippet.language == "python"
        code = snippet.code
        opens_like_python = code.startswith(("def ", "import ", "from "))
        if not opens_like_python and (code.startswith("SELECT") or _BRACED_BLOCK.search(code)):
            return False
        completes_prompt = signature is not None and code.lstrip().startswith(("return ", "pass"))
        if not (force or completes_prompt or _PYTHON_SIGNS.search(code)):
            return False
        may_be_other = force or ";" in code or code.endswith("end")
        is_sure = (opens_like_python or signature is not None) and not may_be_other
        return is_sure or bool(tree_of(code))

    python = list(filter(is_python, snippets))
    programs = sorted({snippet.code for snippet in python}, key=lambda code: (len(code), code))
    is_beyond_doubt = any(_is_a_short_function(code, signature) for code in programs)
    if not is_beyond_doubt and not any(map(tree_of, programs)):
        return {}
    # Parsing is slow, and is needed only for programs whose outlines are the same.
    outlines = {code: _python_outline(code) for code in programs}
    sharing = Counter(outlines.values())
    keys = {
        code: _key(tree_of(code), code, prompt) if sharing[outline] > 1 else verbatim(code)
        for code, outline in outlines.items()
    }
    return {snippet: keys[snippet.code] for snippet in python}


def _is_a_short_function(code: str, signature: str | None) -> bool:
    return (
        len(code) <= _SHORT
        and "  return " in code
        and (signature or signature_in(code)) is not None
        and not is_too_deep(code)
    )


def _python_outline(code: str) -> Hashable:
    """Return something quick to find that equal programs share."""
    code = _NOT_IN_OUTLINE.sub("", code)
    return code.encode(errors="replace").translate(None, _NOT_OPERATORS), *_ATTRIBUTE.findall(code)


def _key(tree: ast.Module | None, code: str, prompt: str) -> Hashable:
    if tree is None:
        return verbatim(code)
    # One response repeats the prompt's imports and another takes them as read.
    given = set(prompt.splitlines())
    tree.body = [
        statement
        for statement in tree.body
        if not isinstance(statement, (ast.Import, ast.ImportFrom))
        or ast.unparse(statement) not in given
    ]
    try:
        return tree_key(tree)
    except RecursionError:
        return verbatim(code)


def _other_keys(
    snippets: Sequence[Snippet], prompt: str, force: bool, parser: Parser | None
) -> list[Hashable | None]:
    """Return a key for each snippet, equal for equal programs, or None if it is not read."""
    languages = _languages(snippets, prompt, force)
    # Parsers and lexers are slow, and programs whose outlines differ cannot be equal.
    outlines = [_outline(s.code, name) for s, name in zip(snippets, languages, strict=True)]
    sharing = Counter(outlines)
    if parser is None and len(sharing) < len(snippets):
        return [None] * len(snippets)  # Some may be equal, and only a parser could tell.
    keys: list[Hashable | None] = []
    for snippet, language, outline in zip(snippets, languages, outlines, strict=True):
        text = snippet.code
        is_known = language in LEXED or language in SQL_DIALECTS
        if not is_known or len(text) > _LONGEST_LEXED or is_too_deep(text):
            keys.append(None)
        elif outline and sharing[outline] == 1 and _is_plainly_code(snippet, language):
            keys.append(text)
        else:
            keys.append(parser(text, language) if parser else None)
    return keys


def _languages(snippets: Sequence[Snippet], prompt: str, force: bool) -> list[str]:
    """Name each snippet's language. The nameless are read alike, since lexers split differently."""
    named = [ALIASES.get(snippet.language, snippet.language) for snippet in snippets]
    guesses = [
        name or guess_language(snippet.code, prompt, snippet.is_fenced or force)
        for snippet, name in zip(snippets, named, strict=True)
    ]
    votes = Counter(filter(None, named if any(named) else guesses))
    usual = max(sorted(votes), key=votes.__getitem__, default="")
    return [
        name or (usual if guess or snippet.is_fenced or force else "")
        for snippet, name, guess in zip(snippets, named, guesses, strict=True)
    ]


def _outline(text: str, language: str) -> Hashable:
    """Return something quick to find that equal programs share, or None."""
    if language in SQL_DIALECTS:
        text = _SQL_TALK.sub(" ", text).lower()
        words = text.replace("(", " ").replace(")", " ").replace(";", " ").split()
        landmarks = [word for word in words if word in _SQL_LANDMARKS]
        return (*landmarks, words.count("and"), text.count(",")) if landmarks else None
    if language in WITH_BRACES:
        marks = _C_TALK.sub("", text).encode(errors="replace").translate(None, _NOT_MARKS)
        is_whole = marks.count(b"{") == marks.count(b"}") and marks.count(b"(") == marks.count(b")")
        return marks if is_whole else None
    return None


def _is_plainly_code(snippet: Snippet, language: str) -> bool:
    if snippet.language or language in WITH_BRACES:
        return bool(snippet.language) or ";" in snippet.code or "{" in snippet.code
    return "\n\n" not in snippet.code and _PLAINLY_A_QUERY.match(snippet.code) is not None
