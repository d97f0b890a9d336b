"""The library's code comparer, with a parser for SQL and lexers for other languages."""

from collections.abc import Hashable
from functools import partial

from diversity.comparers import code
from diversity.comparers.code.syntaxes import SQL_DIALECTS


def parse(text: str, language: str) -> Hashable | None:
    # These are imported when first needed, so an install that sees no such code never loads them.
    if language in SQL_DIALECTS:
        from dashboard.comparers.queries import query_key

        return query_key(text, SQL_DIALECTS[language])
    from dashboard.comparers.tokens import token_key

    return token_key(text, language)


COMPARER = code.COMPARER._replace(compare=partial(code.compare, parser=parse))
