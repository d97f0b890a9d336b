import json

import pytest

from dashboard.batches.models import Batch, Domain
from dashboard.batches.upkeep import recount
from tests.pages.support import words

PAGE = "/p/default/settings/comparing/"
RULINGS = [
    "The contract was signed under pressure. RULING>> void\nSee also clause 4.",
    "Nobody read it before signing, as the witness said. RULING>> void\nCosts follow.",
]
TICKETS = [json.dumps({"team": "billing", "priority": n}) for n in (1, 3)]


def send(api, responses):
    return api.send({"domain": "desk", "phase_responses": responses})[0]["id"]


def found(api, uid):
    batch = api.get(f"batches/{uid}")
    return batch["compared_by"], batch["ideas"], batch["verdict"]


@pytest.mark.parametrize(
    ("responses", "overrule", "before", "after"),
    [
        (RULINGS, {"marker": "RULING>>"}, ("wording", 2, "diverse"), ("answer", 1, "converged")),
        (
            TICKETS,
            {"json_fields": "team"},
            ("structure", 2, "diverse"),
            ("structure", 1, "converged"),
        ),
        (
            ["0.5", "1/2"],
            {"compared_by": "wording"},
            ("answer", 1, "converged"),
            ("wording", 2, "diverse"),
        ),
    ],
)
def test_an_overrule_holds_for_stored_and_new_batches_until_it_is_taken_back(
    api, owner, project, responses, overrule, before, after
):
    stored = send(api, responses)
    elsewhere = api.send({"phase_responses": responses})[0]["id"]
    owner.post(f"{PAGE}overrule/?domain=desk", overrule)
    assert (found(api, stored), found(api, send(api, responses))) == (after, after)
    assert found(api, elsewhere) == before

    owner.post(f"{PAGE}overrule/?domain=desk", dict.fromkeys(overrule, ""))
    assert found(api, stored) == before
    assert list(recount.wrong_days(project)) == []


def test_a_preview_shows_what_would_change_and_changes_nothing(api, member):
    uid = send(api, RULINGS)
    preview = words(member.get(f"{PAGE}preview/", {"domain": "desk", "marker": "RULING>>"}))
    assert "by final answer: both say void. Changed from diverse, ≈ 2 ideas" in preview
    assert (found(api, uid)[0], Domain.objects.get().marker) == ("wording", "")


def test_a_bad_choice_is_named_and_not_saved(api, owner):
    send(api, RULINGS)
    response = owner.post(f"{PAGE}overrule/?domain=desk", {"compared_by": "luck"})
    assert "luck is not one of the available choices" in words(response)
    assert Domain.objects.get().compared_by == ""


def test_comparing_again_works_with_meaning_scores_off(api, owner):
    uid = send(api, ["0.5", "1/2"])
    Batch.objects.update(
        comparers_version=0, compared_by=None, is_score_ours=None, is_collapsed_ours=None
    )
    owner.post(f"{PAGE}again/")
    assert found(api, uid) == ("answer", 1, "converged")
