import pytest

from dashboard.batches import search
from dashboard.batches.models import Batch
from dashboard.batches.upkeep import project_deletion, recount
from dashboard.ingest import pipeline
from dashboard.ingest.items import Item
from dashboard.projects.models import Change, Project
from tests.batches.upkeep.conftest import PAGE, settle
from tests.support import rows
from tests.support.queries import indexed
from tests.support.records import ago, collapsed, diverse

pytestmark = pytest.mark.usefixtures("small_steps")


def fill(api, slug):
    project = Project.objects.get(slug=slug)
    api.send(*(diverse(timestamp=ago(days=n), difficulty="hard", prompt=slug) for n in range(8)))
    search.catch_up(project)
    api.send(collapsed(tags={"a": "b"}, domain="waits for the index", prompt=slug))
    rows.add_rows(project, each=3)


def test_deleting_a_project_empties_every_table_and_spares_the_others(
    other_api, monkeypatch, request
):
    monkeypatch.setattr(project_deletion, "ROWS_A_STEP", 2)
    fill(other_api, "other")
    before = rows.everything()
    api, owner = request.getfixturevalue("api"), request.getfixturevalue("owner")
    fill(api, "default")
    assert len(indexed("default")) == 8

    assert owner.post(f"{PAGE}delete/", {"slug": "default"}).status_code == 302
    assert settle() > 20
    # Only the line that tells the administrators of the deletion stays.
    assert Change.objects.filter(project=None, text__contains="Deleted").delete()[0] == 1
    after = rows.everything()
    for model in rows.our_models():
        assert after[model._meta.label] == before[model._meta.label], model
    assert (len(indexed("default")), len(indexed("other"))) == (0, 8)


def test_a_deleted_project_is_gone_at_once_and_its_name_is_free(api, project, superuser):
    api.send(diverse())
    response = superuser.post(f"{PAGE}delete/", {"slug": "default"}, follow=True)
    assert "“default” is deleted" in response.content.decode()
    assert api.post(diverse()).status_code == 401
    assert superuser.get(f"/p/{Project.objects.get().slug}/").status_code == 404
    with pytest.raises(Project.DoesNotExist, match="has been deleted"):
        pipeline.ingest(project, [Item(diverse())])

    superuser.post("/projects/new/", {"name": "Again", "slug": "default"})
    settle()
    assert [each.name for each in Project.objects.all()] == ["Again"]


@pytest.mark.parametrize("typed", ["", "Default", "other"])
def test_deleting_a_project_takes_its_exact_name(owner, typed):
    assert b"errorlist" in owner.post(f"{PAGE}delete/", {"slug": typed}).content
    assert not Project.objects.get().is_deleted


def test_a_member_deletes_nothing(api, member):
    page = f"/p/default/batches/{api.send(diverse())[0]['id']}/"
    assert b"Delete" not in member.get(page).content + member.get(PAGE).content
    assert member.post(f"{page}delete/").status_code == 403
    assert member.post(f"{PAGE}delete/", {"slug": "default"}).status_code == 403
    assert Batch.objects.count() == 1


def test_an_owner_deletes_one_batch_of_their_own(api, other_api, owner, project):
    gone, kept = (f"/p/default/batches/{r['id']}/" for r in api.send(collapsed(), diverse()))
    theirs = other_api.send(diverse())[0]["id"]
    assert b"Delete batch" in owner.get(gone).content
    assert owner.get(f"{gone}delete/").url == gone
    assert owner.post(f"/p/default/batches/{theirs}/delete/").status_code == 404

    assert b"The batch is deleted" in owner.post(f"{gone}delete/", follow=True).content
    assert (owner.get(gone).status_code, owner.get(kept).status_code) == (404, 200)
    assert (api.get("summary")["batches"], api.get("summary")["collapsed"]) == (1, 0)
    assert list(recount.wrong_days(project)) == []
