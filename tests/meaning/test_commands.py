import io
import json

import pytest
from django.core.management import CommandError, call_command

from dashboard.batches import store
from dashboard.batches.models import Batch
from dashboard.batches.upkeep import recount
from dashboard.meaning import source
from tests.meaning.records import APART, HALF, SAME, record, score_all
from tests.support.records import reference_file

pytestmark = pytest.mark.usefixtures("scoring_on", "project")

LABELLED = [(SAME, True), (HALF, True), (HALF, False), (APART, False)]
LINES = "\n".join(json.dumps({"responses": r, "same_meaning": same}) for r, same in LABELLED)


def run(*arguments):
    output = io.StringIO()
    call_command(*arguments, stdout=output)
    return output.getvalue()


@pytest.fixture
def path(tmp_path):
    file = tmp_path / "labelled.jsonl"
    file.write_text(LINES)
    return file


def test_calibrate_reports_auc_recall_and_false_alarms_at_the_projects_threshold(path):
    figures = run("calibrate", path).splitlines()[-1].split()[-7:-1]
    assert figures == ["no", "4", "0.875", "0.78", "50.0%", "0.0%"]


def test_calibrate_counts_the_batches_that_would_converge(tmp_path):
    """Eight copies and two others have a mean similarity over 0.6, but no idea holds 90%."""
    file = tmp_path / "mostly.jsonl"
    file.write_text(
        json.dumps({"responses": APART[:1] * 8 + APART[1:2] * 2, "same_meaning": False})
    )
    (row,) = json.loads(run("calibrate", file, "--threshold=0.6", "--json"))["results"]
    assert row["false_alarm_rate"] == 0


def test_calibrate_takes_another_threshold_and_adds_up_several_files(path, tmp_path):
    other = tmp_path / "windows.jsonl"
    other.write_text(LINES.replace("same_meaning", "Same Meaning"), "utf-16", newline="\r\n")
    total = json.loads(run("calibrate", path, other, "--threshold=0.7", "--json"))["results"][-1]
    assert (total["file"], total["batches"]) == ("all", 8)
    assert (total["auc"], total["recall"], total["false_alarm_rate"]) == (0.875, 1, 0.5)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"responses": ["a", "b"]}', "line 5: same_meaning is missing"),
        ('{"responses": ["a", null], "same_meaning": 1}', "line 5: responses: it takes 2"),
        ('{"responses": ["a", "b"], "same_meaning": "maybe"}', "neither true nor false"),
        ("{oops", "line 5: not valid JSON"),
    ],
)
def test_calibrate_names_the_line_that_it_cannot_use(path, line, message):
    path.write_text(f"{LINES}\n{line}\n")
    with pytest.raises(CommandError, match=message):
        run("calibrate", path)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("names", "pooled_cosine"),
    [
        (["mcdiv-story", "mcdiv-dialogue", "mcdiv-completion"], 0.91),
        (["evouna"], 0.80),
        (["argkp"], 0.73),
    ],
)
def test_the_local_model_beats_pooled_cosine_on_public_data(settings, model, names, pooled_cosine):
    settings.MEANING_SOURCE = source.Local()
    files = [reference_file(f"labelled/{name}.jsonl") for name in names]
    assert (
        json.loads(run("calibrate", *files, "--json"))["results"][-1]["auc"] > pooled_cosine + 0.01
    )


def test_rescore_replaces_scores_retries_failures_and_keeps_those_without_texts(
    api, other_api, project, settings, endpoint
):
    api.send(record(SAME), record(["POISON", "b"]), record(APART))
    other_api.send(record(SAME))
    score_all()
    store.drop_texts(project, [project.batches.latest("pk").pk])
    settings.MEANING_SOURCE, endpoint.poison_status = source.Endpoint(endpoint.url, "new"), 200
    assert run("rescore") == (
        "Comparing 3 batches.\nScoring the meaning of 2 batches with align-3/new.\nDone.\n"
    )
    methods = Batch.objects.order_by("pk").values_list("meaning_method", flat=True)
    assert [name.removeprefix("align-3/") for name in methods] == ["new", "new", "counts", "counts"]
    assert list(recount.wrong_days(project)) == []


def test_verdicts_hold_when_rescore_is_cut_short(api, endpoint):
    api.send(record(SAME))
    score_all()
    endpoint.status = 503
    with pytest.raises(CommandError, match="HTTP 503"):
        run("rescore")
    summary = api.get("summary")
    assert (summary["converged"], summary["meaning_pending"]) == (1, 1)


def test_with_scoring_off_calibrate_says_how_to_turn_it_on(settings, path):
    settings.MEANING_SOURCE = None
    with pytest.raises(CommandError, match="Install the semantic extra"):
        run("calibrate", path)


def labelled(*responses):
    phases = [{"response": text, "label": label} for text, label in responses]
    return json.dumps({"phase_responses": phases})


def test_calibrate_holds_verdicts_against_labelled_responses_and_stores_nothing(path):
    lines = [
        labelled(("0.5", "half"), ("1/2", "half")),
        labelled((SAME[0], "cache"), (SAME[1], "cache")),
        labelled((APART[0], "speed"), (APART[1], "speed")),
        labelled(("3/7", "3/7"), ("7/3", "7/3")),
        labelled(("12", "1,200"), ("12.0", "12"), ("13", None)),
    ]
    path.write_text("\n".join(lines))
    (row,) = json.loads(run("calibrate", path, "--json"))["verdicts"]
    assert row["compared_by"] == {"answer": 3, "meaning": 2}
    assert row["unanimous_caught"] == {"count": 2, "of": 3, "rate": pytest.approx(2 / 3)}
    assert row["disagreeing_flagged"] == {"count": 0, "of": 2, "rate": 0}
    assert row["different_pairs_joined"] == {"count": 1, "of": 2, "rate": 0.5}
    assert not Batch.objects.exists()


def test_calibrate_says_when_records_have_no_labels(path):
    path.write_text(json.dumps(record(SAME)))
    with pytest.raises(CommandError, match="no response in it has a label or correct"):
        run("calibrate", path)
