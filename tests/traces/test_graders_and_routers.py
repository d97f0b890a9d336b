"""Calls that read the task but are no students, and students that only look like them."""

import pytest

from tests.traces.spans import TASK, A, B, C, call, said, span

QUESTION = "What is the capital of Australia?"
DOCUMENTS = [f"Note {n}: the city was founded in 19{n}0." for n in range(5)]


def told(system, *answers, **options):
    return call(*answers, before=[said("system", system)], **options)


def experts(answers=(A, B, C), start=2, gap=0, **options):
    return [
        told(f"You are expert {n}.", answer, at=start + n * gap, **options)
        for n, answer in enumerate(answers)
    ]


class TestChecks:
    @pytest.mark.parametrize(
        "marked",
        [
            {"attributes": {"openinference.span.kind": "GUARDRAIL"}},
            {"attributes": {"openinference.span.kind": "EVALUATOR"}},
            {"name": "output_guardrail"},
            {"ignore": "true"},
        ],
    )
    @pytest.mark.parametrize("task", [TASK, "Is this safe?"])
    def test_the_students_are_the_batch_and_their_checks_are_not(self, otlp, marked, task):
        root = span(batch_id="one") if task == TASK else span()
        guards = [span(parent=root, **marked) for _ in range(3)]
        students = [call(answer, parent=root) for answer in (A, B, C)]
        checks = [
            told(f"Check: {answer}", "SAFE", task=task, parent=guard, at=2)
            for answer, guard in zip((A, B, C), guards, strict=True)
        ]
        assert otlp.answers(root, *guards, *students, *checks) == [[A, B, C]]

    def test_a_guardrail_span_that_comes_late_takes_the_false_batch_away(self, otlp):
        guard = span({"openinference.span.kind": "GUARDRAIL"})
        assert otlp.answers(call("SAFE", parent=guard), call("SAFE", parent=guard)) != []
        assert otlp.answers(guard) == []

    def test_the_sender_can_say_that_calls_under_a_guardrail_count(self, otlp):
        guard = span({"openinference.span.kind": "GUARDRAIL"})
        calls = [call(answer, parent=guard, ignore="false") for answer in (A, B)]
        assert otlp.answers(guard, *calls) == [[A, B]]

    def test_a_program_named_after_its_guardrails_is_not_one(self, otlp):
        root = span(name="guardrails demo")
        inner = span(name="answer_with_guardrails", parent=root)
        assert otlp.answers(root, inner, call(A, parent=inner), call(B, parent=inner)) == [[A, B]]


ROUTERS = {
    "by its instructions": ("Route the question to a team.", f'{{"to": "maths", "why": "{C}"}}'),
    "by its label": ("Antworte mit einem Fachgebiet.", "Mathematik"),
    "by its tool call": ("Help.", {"type": "tool_call", "id": "1", "name": "to_maths"}),
}


class TestRouters:
    @pytest.mark.parametrize("router", ROUTERS.values(), ids=ROUTERS)
    @pytest.mark.parametrize("gap", [0, 2], ids=["together", "in turn"])
    def test_the_experts_after_a_router_are_the_batch(self, otlp, router, gap):
        root = span(name="route_question")
        calls = [told(*router, parent=root), *experts(gap=gap, parent=root)]
        assert otlp.answers(root, *calls) == [[A, B, C]]

    @pytest.mark.parametrize("router", ROUTERS.values(), ids=ROUTERS)
    def test_a_router_and_one_expert_are_no_batch(self, otlp, router):
        root = span()
        assert otlp.answers(root, told(*router, parent=root), *experts([A], parent=root)) == []

    def test_a_router_is_known_by_the_name_of_its_span(self, otlp):
        step = span(name="router")
        assert otlp.answers(step, call("geography", parent=step), call("Canberra", at=2)) == []

    def test_a_call_that_is_done_before_a_fan_out_starts_is_not_in_it(self, otlp):
        assert otlp.answers(told("Make a plan.", C), *experts([A, B])) == [[A, B]]

    @pytest.mark.parametrize("answers", [[A, B], [A, B, C], ["Sydney", "Canberra", "Canberra"]])
    def test_personas_that_answer_in_turn_are_all_students(self, otlp, answers):
        assert otlp.answers(*experts(answers, gap=2)) == [answers]

    def test_a_short_first_answer_to_the_same_prompt_is_an_answer(self, otlp):
        assert otlp.answers(call("Hash."), call(A, at=2), call(B, at=2)) == [["Hash.", A, B]]

    def test_students_that_all_classify_are_no_routers(self, otlp):
        calls = [told(f"Classify as critic {n}.", "spam", at=2 * n) for n in range(3)]
        assert otlp.answers(*calls) == [["spam"] * 3]

    def test_a_declared_student_is_never_a_router(self, otlp):
        first = told("You are a triage nurse.", "Rest.", student="nurse")
        assert otlp.answers(first, *experts([A, B])) == [["Rest.", A, B]]


class TestGraders:
    @pytest.mark.parametrize(
        ("instructions", "grade"),
        [
            ("Grade the relevance of this document:", "yes"),
            ("You are a grader.", '{"binary_score": "yes"}'),
            ("Rate this passage from 1 to 5.", "4"),
            ("Does the document help?", "<think>It might.</think>The note is not relevant."),
            ("Hilft dieser Text?", "No."),
        ],
    )
    @pytest.mark.parametrize("gap", [0, 2])
    def test_one_question_graded_for_each_document_is_no_batch(
        self, otlp, instructions, grade, gap
    ):
        calls = [
            told(f"{instructions}\n{document}", grade, task=QUESTION, at=n * gap)
            for n, document in enumerate(DOCUMENTS)
        ]
        assert otlp.answers(*calls, told("Answer.", "Canberra", task=QUESTION, at=20)) == []

    def test_the_students_after_the_graders_are_a_batch(self, otlp):
        task = f"## Task\n{TASK}\n## Document\n"
        graders = [call("yes", task=task + document) for document in DOCUMENTS]
        assert otlp.answers(*graders, *experts()) == [[A, B, C]]

    def test_personas_that_answer_a_yes_or_no_question_are_a_batch(self, otlp):
        assert otlp.answers(*experts(["Yes"] * 3, task="Is 7 prime?")) == [["Yes"] * 3]

    def test_a_panel_of_judges_on_one_document_is_a_batch(self, otlp):
        judges = [told(f"Grade the document as judge {n}.", "yes", model=f"m{n}") for n in range(3)]
        assert otlp.answers(*judges) == [["yes"] * 3]

    def test_students_that_answer_from_different_documents_are_a_batch(self, otlp):
        calls = [told(f"Use this document: {d}", "Canberra", task=QUESTION) for d in DOCUMENTS]
        assert otlp.answers(*calls) == [["Canberra"] * 5]
