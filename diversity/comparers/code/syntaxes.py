"""The languages that the code comparer reads besides Python, and how to recognise them."""

import re

SQL_DIALECTS = {
    **dict.fromkeys(("sql", "plsql", "plpgsql"), ""),
    **dict.fromkeys(("postgres", "postgresql", "psql", "pgsql"), "postgres"),
    **dict.fromkeys(("tsql", "t-sql", "mssql"), "tsql"),
    **{name: name for name in ("mysql", "sqlite", "bigquery", "snowflake", "duckdb")},
}

# These are Pygments' names. A lexer is listed only once it has been tried on hostile input.
WITH_BRACES = {
    *("c", "cpp", "cuda", "csharp", "java", "javascript", "typescript", "jsx", "tsx", "go"),
    *("rust", "kotlin", "swift", "scala", "dart", "php", "solidity", "zig"),
}
FREE_FORM = {
    *(*WITH_BRACES, "css", "scss", "html", "xml", "graphql", "lua", "perl", "clojure", "scheme"),
    *("racket", "common-lisp", "erlang", "prolog", "ocaml", "delphi", "verilog", "protobuf"),
    "sparql",
}
BY_LINES = {
    *("bash", "powershell", "docker", "ruby", "r", "julia", "elixir", "matlab", "fortran"),
    *("nasm", "vb.net", "terraform", "toml"),
}
BY_INDENTS = {"haskell", "fsharp", "nim", "make", "yaml"}
LEXED = FREE_FORM | BY_LINES | BY_INDENTS
ALIASES = {
    "js": "javascript",
    "node": "javascript",
    "ts": "typescript",
    "c++": "cpp",
    "h": "c",
    "c#": "csharp",
    "cs": "csharp",
    "golang": "go",
    "rs": "rust",
    "kt": "kotlin",
    "rb": "ruby",
    "sh": "bash",
    "shell": "bash",
    "zsh": "bash",
    "yml": "yaml",
    "hs": "haskell",
    "dockerfile": "docker",
    "makefile": "make",
    "ps1": "powershell",
    "hcl": "terraform",
    "lisp": "common-lisp",
    "pascal": "delphi",
    "asm": "nasm",
    "vb": "vb.net",
    "vba": "vb.net",
    "proto": "protobuf",
    "svg": "xml",
    "f#": "fsharp",
}

_STATEMENT = re.compile(
    r"""(?:\s*+--[^\n]*+|\s*+/\*.{0,500}?\*/)*+[\s(]*+
    (?:(?-i:SELECT)\b|select\b.{0,2000}?\bfrom\b|with\s++(?:recursive\s++)?\w++\s*+(?:as\s*+)?\(
      |insert\s++into\b|update\s++\S++\s++set\b|delete\s++from\b
      |(?:create|alter|drop)\s++(?:or\ replace\ |unique\ )?(?:table|view|index)\b)""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
# "Select one from each" is a valid query, so a bare one must show more than its grammar.
_QUERY_SIGNS = re.compile(r"[*=;(_<>`]|\w\.\w|\b(?:FROM|INTO|TABLE)\b")
_ASKS_FOR_A_QUERY = re.compile(r"(?i)sql|query")

# Pygments' own guess loads every lexer, and names a language for any prose.
_LINE_SIGNS = {
    "php": r"<\?php",
    "bash": r"#!/\S{0,40}(?: \w{0,4})?sh\b",
    "html": r"(?i:<!doctype html|<html\b)",
    "cpp": r"#include ?[<\"]",
    "go": r"func [\w(].{0,200}\{|package \w++$|\w++ := ",
    "rust": r"(?:pub )?fn \w++[(<]|let mut ",
    "kotlin": r"fun \w++\(",
    "csharp": r"using System",
    "java": r"(?:public|private|protected) .{0,200}(?:[{};]|\w\(.{0,200}\))$",
    "ruby": r"def [\w.?!]++(?:\(.{0,200}\))?$",
    "typescript": r"(?:export |async )*+(?:function\b.{0,80}\(|(?:const|let|var) \w++(?: ?=|:))",
    "c": r"(?:[\w<>:&\[\]]++[ *]++){1,4}\w++\(.{0,200}\)\s{0,20}\{"
    r"|(?:for|if|while) ?\(.{0,200}[{;]$|return\b.{0,200};$",
}
_LINE_SIGN = re.compile(
    "(?m)^[ \t]*+(?:" + "|".join(f"(?P<{n}>{sign})" for n, sign in _LINE_SIGNS.items()) + ")"
)
_ENDS_LIKE_CODE = re.compile(r"[;}>]$|\w\(.*\)$|^\s*end$|//|\*/$")


def guess_language(code: str, prompt: str, is_code: bool) -> str:
    """Name the language of a snippet that has no name, or return an empty string."""
    if _STATEMENT.match(code):
        is_query = is_code or _QUERY_SIGNS.search(code) or _ASKS_FOR_A_QUERY.search(prompt)
        return "sql" if is_query else ""
    sign = _LINE_SIGN.search(code)
    if sign is None or sign.lastgroup is None:
        return ""
    last_line = code.rpartition("\n")[2][-200:]
    is_code = is_code or sign.lastgroup == "bash" or bool(_ENDS_LIKE_CODE.search(last_line))
    return sign.lastgroup if is_code else ""
