import pytest

from dashboard.batches import store
from dashboard.batches.models import Batch
from dashboard.transfer.duplicates import positions
from dashboard.transfer.models import ImportedFile, ReaderChange
from tests.transfer.conftest import json_lines, load

HEADER = "question,model,response\n"
ADD, HALVE, NEW = "Add,a,1\nAdd,b,2\n", "Halve,a,3\nHalve,b,3\n", "New,a,1\nNew,b,2\n"


@pytest.fixture(autouse=True)
def stored_by_other_rules(project):
    """As a reader that knew neither `question` nor that a model names its student."""
    records = [
        {
            "question": question,
            "step": "1",
            "phase_responses": [{"model": "a", "response": a}, {"model": "b", "response": b}],
        }
        for question, a, b in [("Add", "1", "2"), ("Halve", "3", "3")]
    ]
    load(project, json_lines(*records))
    ReaderChange.objects.create(last_batch_id=Batch.objects.latest("pk").pk)


def test_the_same_sheet_adds_nothing_and_the_summary_says_why(project):
    loaded = load(project, HEADER + ADD + HALVE)
    assert loaded.counts == {"duplicates": 2}
    assert "an earlier release has stored" in loaded.notes


def test_a_grown_sheet_adds_its_new_rows_once(project, monkeypatch):
    monkeypatch.setattr(positions, "RECORDS_A_STEP", 1)
    assert load(project, HEADER + ADD + HALVE + NEW).counts == {"duplicates": 2, "created": 1}
    assert load(project, HEADER + ADD + HALVE + NEW).counts == {"duplicates": 3}


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "Add,a,2\nAdd,b,2\n" + HALVE,
        HEADER + (ADD + HALVE).replace(",b,", ",c,"),
        HEADER + (ADD + HALVE).replace("Add", "Sum").replace("Halve", "Split"),
        "timestamp," + HEADER + "".join(f"2026-06-01,{row}\n" for row in (ADD + HALVE).split()),
    ],
    ids=["another day", "another model", "other tasks", "with times"],
)
def test_another_sheet_with_some_of_the_same_answers_is_stored_whole(project, text):
    assert load(project, text).counts == {"created": 2}


@pytest.mark.parametrize(("step", "counts"), [(1, {"duplicates": 2}), (2, {"created": 2})])
def test_the_same_answers_at_another_step_are_new(project, step, counts):
    assert load(project, HEADER + ADD + HALVE, sets=[f"step={step}"]).counts == counts


def test_another_project_gets_the_whole_sheet(other):
    assert load(other, HEADER + ADD + HALVE).counts == {"created": 2}


def test_a_file_that_is_read_again_in_another_way_is_not_doubled_in_silence(project):
    sheet = "prompt,output,other\nGo,a,b\nGo,c,d\n"
    assert "same file names" not in load(project, sheet).notes
    project.imports.update(state="done")
    assert "same file names" not in load(project, sheet).notes
    assert "same file names" in load(project, sheet, maps=["response=other"]).notes


def stored_before(project, prompts):
    load(project, json_lines(*({"prompt": p, "phase_responses": [p, "b"]} for p in prompts)))
    ReaderChange.objects.create(last_batch_id=Batch.objects.latest("pk").pk)


@pytest.mark.parametrize("fault", ["texts dropped", "garbled", "mended"])
def test_a_sheet_that_cannot_be_recognised_is_not_doubled_in_silence(project, fault):
    prompts = ["Сложи числа", "Раздели число"]
    is_garbled = fault == "garbled"
    stored_before(
        project, [p.encode("cp1251").decode("cp1252") if is_garbled else p for p in prompts]
    )
    if fault == "texts dropped":
        store.drop_texts(project, list(project.batches.values_list("pk", flat=True)))
    last = "c" if fault == "mended" else "b"
    sheet = "prompt,output\n{0},{0}\n{0},b\n{1},{1}\n{1},{2}\n".format(*prompts, last)
    (question,) = load(project, sheet.encode("cp1251"), encoding="cp1251").rejections
    assert "an earlier release has stored batches of the same tasks" in question
    loaded = load(project, sheet.encode("cp1251"), encoding="cp1251", again="new")
    assert loaded.counts == {"created": 2}


def test_batches_with_neither_texts_nor_prompt_are_not_doubled_in_silence(other):
    pairs = [("a red fox", "a red dog"), ("one two three four", "two three and five")]
    load(other, json_lines(*({"phase_responses": pair} for pair in pairs)))
    ImportedFile.objects.all().delete()
    ReaderChange.objects.create(last_batch_id=Batch.objects.latest("pk").pk)
    store.drop_texts(other, list(other.batches.values_list("pk", flat=True)))
    sheet = "question,gpt-4o,claude\nA,{},{}\nB,{},{}\n"
    (question,) = load(other, sheet.format(*pairs[0], *pairs[1])).rejections
    assert "an earlier release" in question
    assert load(other, sheet.format("w", "x", "y", "z")).counts == {"created": 2}


def test_records_of_which_the_first_was_mended_are_not_doubled_in_silence(project):
    records = [{"phase_responses": [text, "b"]} for text in "pqrs"]
    load(project, json_lines(*records))
    ImportedFile.objects.all().delete()
    ReaderChange.objects.create(last_batch_id=Batch.objects.latest("pk").pk)
    (question,) = load(
        project, json_lines({"phase_responses": ["o", "b"]}, *records[1:])
    ).rejections
    assert "an earlier release" in question


def test_a_tools_log_is_recognised_although_its_reader_has_changed(project):
    phases = [{"response": text, "reward": 1851} for text in "xy"]
    load(project, json_lines({"prompt": "Go", "step": 1, "phase_responses": phases}))
    ReaderChange.objects.create(last_batch_id=Batch.objects.latest("pk").pk)
    log = "step,prompt,completion,accuracy,advantage\n1,Go,x,1,0\n1,Go,y,0,0\n"
    assert load(project, log).counts == {"duplicates": 1}
