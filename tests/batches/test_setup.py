import pytest

from dashboard.batches import store
from dashboard.batches.models import Batch, BatchLabel, Label
from dashboard.batches.upkeep import recompare
from dashboard.comparers import version


def record(name, *details, **fields):
    phases = [{"response": str(number), **each} for number, each in enumerate(details)]
    return {"id": name, "phase_responses": phases, **fields}


RECORDS = [
    record("cold", {"model": "a"}, {"model": "a"}, temperature=0, system_prompt="Be brief."),
    record("mixed", {"model": "b", "temperature": "0.70"}, {"model": "a"}, Temperature=1),
    record("named", {}, {"top_p": 0.9}, model="b", temperature="warm"),
    record("sliced", {"context_blocks": {"vault": "42"}}, {"context_blocks": ["prior"]}, {}),
    record("texts", {"context_blocks": ["The code is 42."]}, {"context_blocks": []}),
]


def found(api, **filters):
    return [batch["source_id"] for batch in api.get("batches", **filters)["results"]]


@pytest.mark.parametrize(
    ("filters", "names"),
    [
        ({"model": "a"}, ["cold"]),
        ({"model": "B"}, ["named"]),
        ({"model": "a + b"}, ["mixed"]),
        ({"temperature": "0.0"}, ["cold"]),
        ({"temperature": "0.7 + 1"}, ["mixed"]),
        ({"temperature": "warm"}, []),
        ({"top_p": ".90"}, ["named"]),
        ({"block": "vault"}, ["sliced"]),
        ({"block": "prior", "model": "a"}, []),
    ],
)
def test_batches_are_found_by_their_settings_and_blocks(api, filters, names):
    assert {each["status"] for each in api.send(*RECORDS)} == {"created"}
    assert found(api, **filters) == names


def test_no_text_outlives_the_others(api, project):
    api.send(*RECORDS)
    store.drop_texts(project, list(Batch.objects.values_list("pk", flat=True)))
    kept = str([*Batch.objects.values(), *Label.objects.values()])
    assert "brief" not in kept
    assert "vault" not in kept
    fingerprint = Batch.objects.get(source_id="cold").setup["system_prompt"]
    assert found(api, system_prompt=fingerprint) == ["cold"]


def test_a_response_that_names_no_context_is_not_taken_to_have_had_none(api):
    api.send(RECORDS[3])
    assert Batch.objects.get().setup == {"blocks": {"vault": [0], "prior": [1]}, "no_context": [2]}


def test_a_list_of_texts_names_no_blocks(api):
    api.send(RECORDS[4])
    assert Batch.objects.get().setup is None


def test_an_upgrade_finds_the_settings_of_stored_batches(api, monkeypatch):
    api.send(*RECORDS)
    Batch.objects.update(setup=None)
    others = Label.objects.exclude(kind="student")
    BatchLabel.objects.filter(label__in=others.values("pk")).delete()
    others.delete()
    assert found(api, temperature="0") == []
    monkeypatch.setattr(version, "VERSION", version.VERSION + 1)
    recompare.start_upgrade()
    while recompare.advance_next():
        pass
    assert (found(api, temperature="0"), found(api, block="vault")) == (["cold"], ["sliced"])
