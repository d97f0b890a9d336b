import io

import pytest
from django.core.management import CommandError, call_command

from dashboard.batches.models import Batch
from dashboard.batches.upkeep import retention
from dashboard.projects import tokens
from dashboard.projects.models import Change, Project
from tests.conftest import Api
from tests.support.records import diverse


def run(*arguments):
    output = io.StringIO()
    call_command(*arguments, stdout=output)
    return output.getvalue().strip()


@pytest.mark.parametrize("named_by", [lambda secret: secret, lambda s: s[:9], lambda _: "CI"])
def test_a_token_is_listed_until_it_is_removed(project, other_api, named_by):
    secret = run("create_token", "--name", "CI", "--scope", "ingest")
    assert run("list_tokens").splitlines()[1].split() == [secret[:9], "ingest", "never", "CI"]
    run("remove_token", named_by(secret))
    assert Api(secret).post(diverse()).status_code == 401
    assert run("list_tokens") == "The project default has no token."
    assert list(project.changes.values_list("via", "topic")) == [("command", "tokens")] * 2


def test_no_token_is_removed_on_a_guess(project, other_api):
    for _ in range(2):
        tokens.issue(project, "CI\n\x1b[2J")
    for meant, cause in [
        ("CI\n\x1b[2J", "2 tokens match"),
        ("", "no such"),
        (other_api.token, "no"),
    ]:
        with pytest.raises(CommandError, match=cause) as raised:
            run("remove_token", meant)
        assert other_api.token not in str(raised.value)
    assert [line.isprintable() for line in run("list_tokens").splitlines()] == [True] * 3


@pytest.mark.django_db(transaction=True)
def test_a_project_is_removed_only_when_confirmed_and_the_log_remembers(
    api, other_api, owner, monkeypatch
):
    api.send(diverse())
    assert run("list_projects").splitlines()[1].split() == ["default", "1", "1", "default"]
    monkeypatch.setattr("sys.stdin", io.StringIO("yes\ndefault\n"))
    with pytest.raises(CommandError, match="Nothing was deleted"):
        run("remove_project", "default")
    run("remove_project", "default")
    assert "default" not in run("list_projects")
    with pytest.raises(CommandError, match="no project"):
        run("remove_project", "default", "--yes")
    while retention.advance_next():
        pass
    assert not Batch.objects.exists()
    assert Change.objects.get(project=None).text == "Deleted the project “default” (default)."
    run("remove_project", "other", "--yes")
    assert not Project.objects.filter(is_deleted=False).exists()
