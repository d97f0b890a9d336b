"""Decides which fields of a batch's JSON count, and when two values are equal."""

import re
import unicodedata
from collections.abc import Hashable, Iterator
from decimal import Decimal
from enum import Enum, auto
from functools import lru_cache
from typing import Any

from diversity.finals import same_answer
from diversity.finals.literals import as_literal, literal_of


class Role(Enum):
    ANSWER = auto()
    """The answer itself. Any prose beside it is working, unless it is `CONTENT`."""
    JUDGEMENT = auto()
    """A label or a score. `REMARK`s beside it are working."""
    REASONING = auto()
    REASON = auto()
    """Reasoning if it is free text, but it may be a code such as `out_of_stock`."""
    REMARK = auto()
    """Reasoning beside a judgement, and otherwise the content: a recipe's steps, a review."""
    CONFIDENCE = auto()
    PROBABILITY = auto()
    """Confidence beside a judgement, and otherwise the answer."""
    CONTENT = auto()
    CODE = auto()
    """Text in which every character counts."""
    STATUS = auto()
    """Says that the work was done, not what came of it."""
    OTHER = auto()


DEEPEST = 40
_JUDGEMENTS = (Role.ANSWER, Role.JUDGEMENT)
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3000-\u9fff\uff0c"
_PROSE = re.compile(rf"(?: [^\s\d=(){{}}<>+*/_\\]++){{5}}|[{_UNSPACED}]{{14}}")
_CODE = re.compile(r"[;{:]\n[ \t]++[\w#/]|\);|\w\(\)")
_FREE_TEXT = re.compile(rf"\S\s++\S++\s++\S|=|[.!。]$|[{_UNSPACED}]{{6}}")
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,2}(?:,[0-9]{3})++|[1-9][0-9]*+)(?:\.[0-9]++)?")
# The postcode "02134" and the version "1.10" are not numbers.
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,30})(?:\.[0-9]{0,30}[1-9])?")
_MATHS = re.compile(r"[0-9\\½¼¾π√]")
_MIXED_CASE = re.compile(r"[a-z][A-Z]")
_MOST_SPELLINGS = 16
_YES_AND_NO = {"yes": "true", "no": "false"}
_WORDS = {
    Role.ANSWER: """answer ans final verdict decision choice
        respuesta resposta réponse antwort risposta
        antwoord odpowiedź cevap jawaban svar ответ відповідь decisión décision decisão decisione
        entscheidung veredicto 答案 答え 回答 解答 정답 답변 답 उत्तर الإجابة الجواب คำตอบ đáp_án""",
    Role.JUDGEMENT: """result label option letter class classification category sentiment
        score rating grade prediction winner vote intent outcome judgement judgment conclusion
        move diagnosis route selection guess
        recommendation severity priority resultado résultat ergebnis risultato результат
        etiqueta 结果 結果 结论 結論 标签 判定 결과""",
    Role.REASONING: """reasoning rationale explanation explanations explain thought thoughts
        thinking think justification scratchpad cot reflection deliberation monologue working
        workings derivation thought_process thinking_process reasoning_process reasoning_steps
        reasoning_trace reasoning_content reasoning_summary reasoning_chain step_by_step
        razonamiento explicación justificación pensamiento raisonnement explication réflexion
        begründung erklärung erläuterung gedanken überlegung lösungsweg rechenweg raciocínio
        explicação justificativa ragionamento spiegazione motivazione redenering uitleg
        toelichting uzasadnienie wyjaśnienie rozumowanie açıklama gerekçe penjelasan penalaran
        resonemang förklaring рассуждение рассуждения объяснение обоснование пояснение пояснення
        推理 思考 解释 解釋 解析 思路 推理过程 思考过程 推論 解説 根拠 思考過程 추론 풀이 근거
        तर्क व्याख्या स्पष्टीकरण التفسير الشرح تفسير شرح คำอธิบาย giải_thích lập_luận""",
    Role.REASON: """reason reasons why because razón motivo raison grund razão reden powód alasan
        причина 理由 原因 이유 कारण السبب เหตุผล lý_do""",
    Role.REMARK: """analysis steps work solution calculation calculations computation note notes
        comment comments commentary feedback critique evidence logic
        approach assessment evaluation observation observations discussion argument proof
        análisis analyse análise analisi pasos étapes schritte анализ решение 分析 步骤 说明 説明
        분석 설명""",
    Role.CONFIDENCE: """confidence certainty uncertainty confidence_score confidence_level
        confianza confiance konfidenz confiança confidenza уверенность
        置信度 信頼度 確信度 신뢰도""",
    Role.PROBABILITY: "probability prob likelihood",
    Role.CONTENT: """question problem prompt text message content body reply response input output
        story
        sentence passage title options choices translation email pregunta frage pergunta вопрос
        问题 質問 질문""",
    Role.STATUS: "success successful ok done complete completed finished error",
    Role.CODE: "code sql query command cmd script patch diff regex pattern expression path url",
}
_WORD_BREAK = re.compile(r"[\s_.-]+|(?<=[a-z])(?=[A-Z])")


def _words(name: str) -> list[str]:
    """Split a name into words, without the case and the accents that field names often drop."""
    letters = unicodedata.normalize("NFD", _WORD_BREAK.sub(" ", name).casefold())
    return re.sub("[\u0300-\u036f]", "", letters).split()


_ROLES = {"_".join(_words(name)): role for role, names in _WORDS.items() for name in names.split()}


def role_of(name: str) -> Role:
    return _role_of(name) if len(name) <= 60 else Role.OTHER


@lru_cache(maxsize=1024)
def _role_of(name: str) -> Role:
    words = _words(name)
    # The head of `reason_for_decision` is its first word, and of `decision_reason` its last.
    for link in ("for", "behind", "of"):
        if link in words[1:] and words[0] != "chain":
            words = words[: words.index(link, 1)]
    for start in range(max(0, len(words) - 3), len(words)):
        role = _ROLES.get("_".join(words[start:]))
        if role:
            return role
    # Many languages put the head first: `respuesta_final`, `explicación_breve`.
    first = _ROLES.get(words[0]) if words else None
    return Role.REASON if first is Role.REASONING else Role.OTHER


def set_working_aside(values: list[Any], in_call: bool = False, depth: int = 0) -> None:
    """Delete the fields of reasoning and confidence from a batch, and spell equal answers alike.

    A field is judged on all the responses, so one terse reason is dropped with the wordy ones.
    """
    if depth > DEEPEST:
        raise RecursionError
    objects = [value for value in values if isinstance(value, dict)]
    items = [item for value in values if isinstance(value, list) for item in value]
    if items:
        set_working_aside(items, in_call, depth + 1)
    columns: dict[str, list[Any]] = {}
    for fields in objects:
        for name, value in fields.items():
            columns.setdefault(name, []).append(value)
    aside = _working_fields(columns, in_call)
    for fields in objects:
        for name in aside.intersection(fields):
            del fields[name]
    for name, column in columns.items():
        if name not in aside and role_of(name) in _JUDGEMENTS:
            _spell_alike(name, objects, column)
        inner = [value for value in column if isinstance(value, (dict, list))]
        if inner and name not in aside:
            set_working_aside(inner, in_call, depth + 1)


def _spell_alike(name: str, objects: list[dict[str, Any]], column: list[Any]) -> None:
    """Write equal maths one way, so that `1/2`, `0.5` and `\\frac{1}{2}` are one answer."""
    if any(isinstance(value, str) and literal_of(value) for value in column):
        for fields in objects:
            if isinstance(fields.get(name), str):
                fields[name] = as_literal(fields[name])
        return
    if not any(isinstance(value, str) and _is_unusual_maths(value) for value in column):
        return
    spellings = list(dict.fromkeys(str(v) for v in column if isinstance(v, (str, Decimal))))
    # Every pair is compared, so the spellings must be few and short.
    if len(spellings) > _MOST_SPELLINGS or max(map(len, spellings)) > 60:
        return
    usual: dict[str, str] = {}
    for spelling in spellings:
        equals = (other for other in set(usual.values()) if same_answer(other, spelling))
        usual[spelling] = min(equals, default=spelling)
    for fields in objects:
        if isinstance(fields.get(name), (str, Decimal)):
            spelling = str(fields[name])
            fields[name] = fields[name] if usual[spelling] == spelling else usual[spelling]


def _is_unusual_maths(text: str) -> bool:
    return bool(_MATHS.search(text)) and not _NUMBER.fullmatch(text)


def _working_fields(columns: dict[str, list[Any]], in_call: bool) -> set[str]:
    roles = {name: role_of(name) for name in columns}
    has_answer = Role.ANSWER in roles.values()
    has_judgement = has_answer or any(
        role is Role.JUDGEMENT
        or (role is not Role.STATUS and isinstance(columns[name][0], bool) and not in_call)
        for name, role in roles.items()
    )
    working, confidence = set(), set()
    for name, role in roles.items():
        column = columns[name]
        if role is Role.REASONING:
            # An object of reasoning with no judgement beside it may hold the answer.
            kinds = (str, list, type(None), dict) if has_judgement else (str, list, type(None))
            is_working = all(isinstance(value, kinds) for value in column)
        elif role is Role.REMARK and has_answer:
            is_working = not any(isinstance(value, (Decimal, bool)) for value in column)
        elif role is Role.REASON or (role is Role.REMARK and has_judgement and not in_call):
            is_working = any(map(_FREE_TEXT.search, _strings(column))) or all(
                value in (None, "") for value in column
            )
        else:
            is_unknown = role is Role.OTHER and has_answer and not in_call
            is_working = is_unknown and any(map(_PROSE.search, _strings(column)))
        if is_working:
            working.add(name)
        elif role is Role.CONFIDENCE or (role is Role.PROBABILITY and has_judgement):
            confidence.add(name)
    # Confidence is the answer where nothing else is.
    return working | confidence if len(working) + len(confidence) < len(roles) else working


def _strings(value: Any) -> Iterator[str]:
    waiting = [value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, (dict, list)):
            waiting.extend(value.values() if isinstance(value, dict) else value)


class Reading:
    """A JSON value in a form that can be compared, with its prose kept apart."""

    def __init__(self, value: Any, role: Role, in_call: bool) -> None:
        self.prose: list[str] = []
        self.plain_values = 0
        self._in_call = in_call
        self.outline = self._freeze(value, role, 0)

    def _freeze(self, value: Any, role: Role, depth: int) -> Hashable:
        if depth > DEEPEST:
            raise RecursionError
        if isinstance(value, dict):
            return frozenset(
                [
                    (name, self._freeze(value[name], role_of(name), depth + 1))
                    for name in sorted(value)
                ]
            )
        if isinstance(value, list):
            return tuple([self._freeze(item, role, depth + 1) for item in value])
        if isinstance(value, str):
            value = unicodedata.normalize("NFC", value.strip())
            if role in _JUDGEMENTS and literal_of(value):
                self.plain_values += 1
                return str(value)
            if role is not Role.CODE and _PROSE.search(value) and not _CODE.search(value):
                self.prose.append(" ".join(value.split()))
                return ...
        self.plain_values += 1
        if isinstance(value, bool):  # To Python, True is 1.
            return str(value).lower() if role in _JUDGEMENTS else (bool, value)
        if not isinstance(value, str):
            return value  # type: ignore[no-any-return]
        if role in _JUDGEMENTS:
            return _answer_key(value)
        if role is Role.CODE or self._in_call:
            return value
        if _PLAIN_NUMBER.fullmatch(value):
            return Decimal(value)
        return value.casefold() if len(value) > 2 and value.isalpha() else value


def _answer_key(text: str) -> Hashable:
    text = text.removesuffix(".").strip("*$ ")
    if len(text) <= 3 and text.strip("()").isalpha():
        text = text.strip("()")
    if len(text) < 100 and _NUMBER.fullmatch(text):
        return Decimal(text.replace(",", ""))
    # Case counts inside a word, as in the genotype AaBb.
    text = text if _MIXED_CASE.search(text) else " ".join(text.casefold().split())
    return _YES_AND_NO.get(text, text)
