import pytest

from dashboard.batches.models import Batch
from dashboard.transfer.duplicates import positions
from dashboard.transfer.models import ReaderChange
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
