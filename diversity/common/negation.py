"""Words and endings that negate, in the languages that models most often answer in."""

import re

# These stand alone between spaces or punctuation.
_WORDS = """
    not no never cannot neither nor none nothing nobody without
    nicht nichts nie niemals nein kein keine keinen keinem keiner keines ohne niet geen nooit nee
    ne pas jamais aucun aucune non sans nunca jamás ningún ninguna sin não nenhum nenhuma sem senza
    nu inte ikke ej aldrig ei nem değil değildir yok hayır tidak bukan jangan không chưa đừng
    не нет нельзя никогда без ні немає няма δεν μην όχι
    لا لم لن ليس ليست غير ولا ولم ولن نه نیست نہیں לא אין אל אינו אינה שלא ולא
    नहीं मत न नाही না নয় இல்லை 안 못
"""
_IDIOMS = "problem|worries|doubt|hesitate|only|just|nur|только"
# These are written with no space around them. The exceptions are common words that negate nothing.
_UNSPACED = """
    不(?![过過断斷仅僅但同少错錯]) 没 沒 [无無](?![论論]) 未(?![来來]) 非(?!常)
    (?<![特区區分类類性级級])[别別] 勿
    (?<![少危])な(?:い|かっ|く) ません ไม่ มิได้ อย่า(?!ง) ห้าม ບໍ່ 않 없 아니 아닙 마세요
"""
# To `\w` a vowel sign is no letter, so the Indic blocks are named, without their full stops.
_LETTER = r"[\w\u0900-\u0963\u0966-\u0dff]"

NEGATION = re.compile(
    rf"(?:(?<!{_LETTER})(?:{'|'.join(_WORDS.split())})(?!{_LETTER})|n['’]t\b|\bn['’](?=\w))"
    rf"(?! (?:{_IDIOMS})\b)"
    # Looking ahead spares ASCII text these alternatives.
    rf"|(?=[^\0-\x7f])(?:{'|'.join(_UNSPACED.split())})"
)
"""Finds each negation in text that is in lower case and in the composed form (NFC or NFKC)."""

PREFIXES = ("un", "in", "im", "ir", "il", "dis", "non", "не", "ne", "nie")
"""What turns a word into its opposite, as in "unsafe"."""
