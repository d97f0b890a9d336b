"""What a JSON field is for, going by its name."""

import re
import unicodedata
from enum import Enum, auto
from functools import lru_cache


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
