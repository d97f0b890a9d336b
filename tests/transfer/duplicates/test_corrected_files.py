import pytest

from tests.support.records import collapsed, diverse
from tests.transfer.conftest import json_lines, load


def sheet(*seeds):
    # The last two batches are equal, as those of a collapsed harness are.
    rows = [f"{prompt},x,y,{seed}" for prompt, seed in zip("ABCDD", seeds, strict=False)]
    return "\n".join(["prompt,response_1,response_2,seed_1", *rows, ""])


@pytest.mark.parametrize("bad", ["soon", "1,2"], ids=["bad cell", "too many cells"])
@pytest.mark.parametrize("at", [0, 2])
def test_a_mended_sheet_adds_only_the_mended_batch_and_only_once(project, bad, at):
    seeds = [bad if n == at else 1 for n in range(5)]
    assert load(project, sheet(*seeds)).counts == {"created": 4, "rejected": 1}
    assert load(project, sheet(*seeds)).counts == {"duplicates": 4, "rejected": 1}
    assert load(project, sheet(1, 1, 1, 1, 1)).counts == {"created": 1, "duplicates": 4}
    assert load(project, sheet(1, 1, 1, 1, 1)).counts == {"duplicates": 5}


def test_a_sheet_can_be_mended_a_row_at_a_time(project):
    load(project, sheet("x", "x", 1, 1, 1))
    assert load(project, sheet("x", 1, 1, 1, 1)).counts["created"] == 1
    assert load(project, sheet(1, 1, 1, 1, 1)).counts["created"] == 1
    assert project.batches.count() == 5


def test_a_row_of_a_batch_can_be_mended(project):
    table = "prompt,model,output,seed\nA,a,x,1\nB,a,x,1\nA,b,y,{}\nB,b,y,1\nC,a,x,1\nC,b,y,1\n"
    load(project, table.format("soon"))
    assert load(project, table.format(2)).counts == {"created": 1, "duplicates": 2}


def test_deleting_the_rejected_record_adds_nothing(project):
    load(project, json_lines(diverse(), {"vendi_score": -1}, collapsed()))
    assert load(project, json_lines(diverse(), collapsed())).counts == {"duplicates": 2}


def test_another_file_that_shares_a_record_is_no_mended_version(project):
    load(project, json_lines(diverse(), {"vendi_score": -1}, collapsed()))
    assert load(project, json_lines(diverse(domain="x"), collapsed())).counts == {"created": 2}
