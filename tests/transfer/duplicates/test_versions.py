import pytest

from dashboard.batches import store
from dashboard.transfer import runner
from dashboard.transfer.files import File
from dashboard.transfer.models import ReplacedBatch
from tests.support.records import collapsed, diverse
from tests.transfer.conftest import batches, json_lines, load, stored, written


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


def answers(count=20, *, ids=False, day="a", alike=0):
    """A row a batch. The first `alike` batches are the same on any day."""
    rows = [[f"Q{n}", f"Task {n}", "x", "x" if n < alike else f"{day}{n}"] for n in range(count)]
    return [row[not ids :] for row in [["id", "prompt", "gpt-4o", "claude"], *rows]]


def held(rows):
    return sorted((row[-3], [("gpt-4o", row[-2] or None), ("claude", row[-1])]) for row in rows[1:])


@pytest.mark.parametrize("ids", [False, True])
@pytest.mark.parametrize(("at", "before"), [(-1, "typo"), (-2, ""), (-3, "Tsak")])
def test_a_mended_cell_replaces_its_batch_and_nothing_else(api, project, ids, at, before):
    first, mended = answers(ids=ids), answers(ids=ids)
    first[2][at] = before
    load(project, written(first))
    places = list(project.batches.order_by("pk").values_list("uid", "timestamp"))
    loaded = load(project, written(mended))
    assert loaded.counts == {"duplicates": 20}
    assert "1 of the duplicates" in loaded.notes
    assert sorted(batches(project)) == held(mended)
    assert list(project.batches.order_by("pk").values_list("uid", "timestamp")) == places
    assert api.get("summary")["batches"] == 20
    assert "new version" not in load(project, written(mended)).notes


def test_a_sheet_that_is_sorted_grown_or_renamed_adds_only_its_new_rows(project):
    header, *rows = answers(6)
    load(project, written([header, *rows[:4]]))
    grown = ("copy.csv", written([header, *reversed(rows)]))
    assert load(project, grown).counts == {"created": 2, "duplicates": 4}
    assert load(project, grown).counts == {"duplicates": 6}


def test_another_days_file_is_stored_whole_although_it_starts_alike(project):
    monday, tuesday = (written(answers(5, day=day, alike=2)) for day in "ab")
    load(project, monday)
    assert load(project, tuesday).counts == {"created": 5}
    assert load(project, monday).counts == load(project, tuesday).counts == {"duplicates": 5}


@pytest.mark.parametrize(
    "alike", [{"ids": True}, {"ids": True, "alike": 2}, {"alike": 4}], ids=["ids", "both", "most"]
)
@pytest.mark.parametrize("again", ["new", "update"])
def test_where_it_could_be_either_the_user_says(project, alike, again):
    monday, tuesday = (answers(5, day=day, **alike) for day in "ab")
    load(project, ("monday.csv", written(monday)))
    file = ("tuesday.csv", written(tuesday))
    (question,) = load(project, file).rejections
    assert "a new version of a file, or another file" in question
    assert sorted(batches(project)) == held(monday)
    load(project, file, again=again)
    assert load(project, file).counts == {"duplicates": 5}
    assert sorted(batches(project)) == sorted(held(tuesday) + held(monday) * (again == "new"))


def test_an_undone_import_leaves_nothing_to_ask_about(project):
    load(project, ("monday.csv", written(answers(5, alike=4))))
    runner.Runner(project.imports.get()).undo()
    assert load(project, written(answers(5, day="b", alike=4))).counts == {"created": 5}


def three_versions(project, ids=False):
    """Import each, and return the imports with what was stored after them."""
    found = []
    for text in ("first", "x", "third"):
        rows = answers(ids=ids)
        rows[2][-1] = text
        load(project, written(rows))
        found.append((project.imports.latest("pk"), stored(project), written(rows)))
    return found


@pytest.mark.parametrize("ids", [False, True])
def test_undo_brings_back_what_the_import_replaced(api, project, ids):
    (_, first, file), (second, mended, _), (third, _, _) = three_versions(project, ids)
    assert runner.Runner(third).undo() == (0, 1)
    assert stored(project) == mended
    runner.Runner(second).undo()
    assert stored(project) == first
    assert project.batches.filter(is_score_ours=True).count() == api.get("summary")["batches"] == 20
    again = load(project, file)
    assert (again.counts, "new version" in again.notes) == ({"duplicates": 20}, False)


def test_undoing_an_earlier_version_leaves_the_later_one(project):
    (_, first, _), (second, _, _), (third, last, _) = three_versions(project)
    runner.Runner(second).undo()
    assert stored(project) == last
    runner.Runner(third).undo()
    assert stored(project) == first


@pytest.mark.parametrize("remove", [store.drop_texts, store.delete])
def test_replaced_versions_go_with_the_batchs_texts(project, remove):
    three_versions(project)
    assert ReplacedBatch.objects.count() == 2
    remove(project, list(project.batches.values_list("pk", flat=True)))
    assert not ReplacedBatch.objects.exists()


def test_a_file_is_read_once_and_its_faults_come_through(project, monkeypatch):
    load(project, json_lines(diverse()))
    read, rows = [], File.rows
    monkeypatch.setattr(File, "rows", lambda *given: read.append(1) or rows(*given))
    deep = '{"vendi_score": 2, "x": ' + "[" * 700 + "]" * 700 + "}\n"
    loaded = load(project, json_lines(collapsed()) + "{broken\n" + deep)
    assert (loaded.counts, len(read)) == ({"created": 1, "rejected": 2}, 1)
    assert loaded.rejections[0].startswith("2: not valid JSON")
    assert loaded.rejections[1] == "3: nesting is past the limit of 64 levels"
