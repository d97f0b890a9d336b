import json
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import OperationalError
from django.db.models import F
from django.utils.html import escape

from dashboard.batches import queueing
from dashboard.projects.models import Project
from dashboard.transfer import runner, storing, uploads
from dashboard.transfer.duplicates import positions
from dashboard.transfer.models import Import, Slice
from dashboard.work.models import Job
from tests.pages.support import words
from tests.support.records import HOSTILE, collapsed
from tests.transfer.conftest import batches, json_lines, load

PAGE = "/p/default/import/"
DATA = (json_lines(*[collapsed()] * 5) + '{"vendi_score": -1}\n').encode()
IMPORT = {"import": ""}
COUNTS = {"created": 5, "duplicates": 0, "skipped": 0, "rejected": 1}


@pytest.fixture(autouse=True)
def small_steps(monkeypatch):
    monkeypatch.setattr(uploads, "SLICE_BYTES", 300)
    monkeypatch.setattr(positions, "RECORDS_A_STEP", 2)


def begin(client, data=DATA, name="runs.jsonl"):
    files = json.dumps([[name, len(data)]])
    return client.post(f"{PAGE}begin/", {"files": files, "version": "1"}).json()


def send(client, wanted, data=DATA):
    part = data[wanted["start"] : wanted["end"]]
    return client.post(wanted["url"], part, "application/octet-stream").json()


def preview(client, data=DATA, **options):
    """Upload a file, and return the address of its preview."""
    wanted = begin(client, data, **options)
    while "url" in wanted:
        wanted = send(client, wanted, data)
    work()
    return wanted["page"]


def submit(client, address, **changes):
    shown = client.get(address).context
    fields = {name: value for name, value in shown["form"].initial.items() if value}
    return client.post(address, fields | {"shown": shown["shown"]} | changes)


def upload(client, data=DATA, **options):
    submit(client, preview(client, data, **options), **IMPORT)


def work():
    while uploads.tidy_next() or uploads.import_next():
        pass


def age(**length):
    Import.objects.update(touched_at=F("touched_at") - timedelta(**length))


def before_second_step(monkeypatch, action):
    store, steps = storing.store, []

    def store_step(*arguments):
        steps.append(1)
        if len(steps) == 2:
            action()
        return store(*arguments)

    monkeypatch.setattr(storing, "store", store_step)


def test_an_upload_is_imported_summarised_and_cleared_away(owner, member):
    upload(owner, name=HOSTILE)
    assert "waits for the background worker" in owner.get(PAGE).text
    work()
    assert Import.objects.get().counts == COUNTS
    assert not Slice.objects.exists()
    page = member.get(PAGE).text
    assert escape(HOSTILE) in page
    assert "vendi_score: -1 is not a score" in page


def test_the_plain_form_takes_several_files_and_reads_them_together(owner, project):
    sheet = "prompt,output\nAdd,{}\n".format
    files = [SimpleUploadedFile(f"{name}.csv", sheet(name * 400).encode()) for name in "ab"]
    address = owner.post(f"{PAGE}whole/", {"files": files}).url
    assert "Nothing is stored yet" in owner.get(address).text
    work()
    submit(owner, address, **IMPORT)
    work()
    assert batches(project) == [("Add", [("a", "a" * 400), ("b", "b" * 400)])]


def test_the_preview_names_the_encoding_and_the_form_overrules_it(owner, project):
    address = preview(owner, "prompt,response_1,response_2\nGröße?,groß,très\n".encode("mac-roman"))
    assert "The text was read as" in owner.get(address).text
    submit(owner, address, encoding="mac-roman")
    work()
    assert "The text was read as MAC-ROMAN." in owner.get(address).text
    submit(owner, address, **IMPORT)
    work()
    assert batches(project) == [("Größe?", [("student-1", "groß"), ("student-2", "très")])]


def test_the_preview_shows_the_batches_as_text_and_stores_nothing(owner, project):
    row = {"prompt": HOSTILE, "gpt-4o": "One\x00", f"claude {HOSTILE}": "Two"}
    page = owner.get(preview(owner, json_lines(row).encode())).text
    assert "This import will add 1 batch." in page
    assert escape(f"claude {HOSTILE}") in page
    assert HOSTILE not in page
    assert not project.batches.exists()


def test_columns_can_be_corrected_and_only_what_was_shown_is_stored(owner, project):
    address = preview(owner, b"asked,said\nAdd,1\nAdd,2\n")
    page = owner.get(address)
    assert "No column is known to hold the responses" in page.text
    assert "--map" not in page.text
    submit(owner, address, column_0="prompt", column_1="response", **IMPORT)
    work()
    assert not project.batches.exists()
    submit(owner, address, shown=page.context["shown"], **IMPORT)
    work()
    assert not project.batches.exists()
    submit(owner, address, **IMPORT)
    work()
    assert batches(project) == [("Add", [("student-1", "1"), ("student-2", "2")])]
    assert Import.objects.get().preview == {}


@pytest.mark.parametrize(("ticked", "due"), [({}, 0), ({"alerts": "on"}, 5)])
def test_an_upload_reaches_the_alert_rules_only_if_the_user_asks(owner, ticked, due):
    submit(owner, preview(owner), **IMPORT, **ticked)
    work()
    assert queueing.count(Job.ALERTS, Project.objects.get()) == due


def test_the_summary_leads_to_the_batches_and_undo_takes_only_those(owner, api, project):
    api.send(collapsed(id="live"))
    data = json_lines(collapsed(id="live"), *(collapsed(timestamp=f"2026-0{n}-01") for n in (1, 2)))
    upload(owner, data.encode())
    work()
    number = Import.objects.get().pk
    assert f'batches/?import_id={number}">See the 2 new batches' in owner.get(PAGE).text
    assert len(owner.get(f"/p/default/batches/?import_id={number}").context["batches"]) == 2
    for _ in range(2):
        owner.post(f"{PAGE}{number}/undo/")
        work()
    assert [batch.source_id for batch in project.batches.all()] == ["live"]
    assert api.get("summary")["batches"] == 1
    assert "have been deleted" in owner.get(PAGE).text


def test_a_repeated_slice_is_harmless_and_the_same_file_goes_on_where_it_stopped(owner):
    first = begin(owner)
    second = send(owner, first)
    assert send(owner, first) == begin(owner) == second
    assert second["start"] == 300
    upload(owner)
    work()
    assert Import.objects.get().counts == COUNTS


def test_a_slice_past_the_files_end_is_refused(owner):
    wanted = begin(owner, b"abc")
    assert owner.post(wanted["url"], b"abcd", "application/octet-stream").status_code == 400


def test_every_rejection_can_be_listed_by_file_and_line(owner):
    upload(owner, b"vendi_score\n" + b"x\n" * 30, name="bad.csv")
    work()
    assert "All 30 rejected records" in owner.get(PAGE).text
    response = owner.get(f"{PAGE}{Import.objects.get().pk}/rejected/")
    assert b"".join(response.streaming_content).decode().splitlines() == [
        f'bad.csv:{line}: vendi_score: "x" is not a score' for line in range(2, 32)
    ]


def test_an_interrupted_import_is_taken_up_where_it_stopped(owner, project, monkeypatch):
    def fail():
        raise OperationalError("the connection is lost")

    upload(owner)
    before_second_step(monkeypatch, fail)
    with pytest.raises(OperationalError):
        work()
    assert project.batches.count() == 2
    assert Import.objects.get().state == "importing"
    work()
    assert (Import.objects.get().state, Import.objects.get().counts) == ("done", COUNTS)


def test_a_stopped_import_keeps_and_counts_what_it_stored(owner, project, monkeypatch):
    upload(owner)
    before_second_step(monkeypatch, lambda: owner.post(f"{PAGE}{Import.objects.get().pk}/stop/"))
    work()
    assert Import.objects.get().state == "stopped"
    assert Import.objects.get().counts["created"] == project.batches.count() == 4
    assert not Slice.objects.exists()


def test_an_unexpected_error_fails_one_upload_and_not_the_next(owner, monkeypatch):
    for address in [preview(owner), preview(owner)]:
        submit(owner, address, **IMPORT)
    before_second_step(monkeypatch, lambda: 1 / 0)
    work()
    assert [each.state for each in Import.objects.order_by("pk")] == ["failed", "done"]


def test_an_abandoned_upload_loses_its_bytes_and_its_preview(owner):
    preview(owner)
    send(owner, begin(owner))
    work()
    assert Slice.objects.exists()
    age(hours=7)
    work()
    assert list(Import.objects.values_list("state", "preview")) == [("stopped", {})] * 2
    assert not Slice.objects.exists()


def test_an_old_import_forgets_its_rejections_and_can_still_be_undone(owner):
    upload(owner)
    work()
    age(days=8)
    work()
    assert not Import.objects.get().rejections.exists()
    assert runner.can_be_undone(Import.objects.get())


def test_a_tried_suggestion_is_one_click_and_the_next_such_file_gets_the_same(owner, project):
    address = preview(owner, b"asked,said\nAdd,one\nAdd,two\n", name="monday.csv")
    assert "Use said as the response, asked as the prompt" in owner.get(address).text
    submit(owner, address, suggestion=0)
    work()
    submit(owner, address, **IMPORT)
    work()
    address = preview(owner, b"said,asked\nsix,Halve\nten,Halve\n")
    assert "the choices that you made for monday.csv" in owner.get(address).text
    assert "This import will add 1 batch." in owner.get(address).text
    submit(owner, address, reset="")
    work()
    assert "Say which column is which" in owner.get(address).text
    assert [prompt for prompt, _ in batches(project)] == ["Add"]


def test_a_menu_can_take_a_column_out_of_use(owner, project):
    address = preview(owner, b"prompt,gpt-4o,claude,llama,target\nAdd,1,2,3,2\n")
    submit(owner, address, column_3="", column_4="")
    work()
    submit(owner, address, **IMPORT)
    work()
    assert batches(project) == [("Add", [("gpt-4o", "1"), ("claude", "2")])]
    assert project.batches.get().grade is None


def test_the_page_asks_whether_a_file_with_used_ids_is_another_one(owner, project):
    sheet = "id,prompt,gpt-4o,claude\nQ1,{},1,2\n".format
    upload(owner, sheet("Add").encode())
    work()
    address = preview(owner, sheet("Halve").encode())
    assert "Is this a new version, or another file?" in owner.get(address).text
    for pressed in ({"again": "new"}, IMPORT):
        submit(owner, address, **pressed)
        work()
    assert [prompt for prompt, _ in batches(project)] == ["Add", "Halve"]


def test_the_first_screen_gives_the_undecided_share_beside_a_right_rate(owner):
    sheet = b"prompt,expected,model,response\nOne,1,bob,1\nOne,1,bob,I cannot say.\n"
    address = submit(owner, preview(owner, sheet), **IMPORT).url
    work()
    assert "bob 50% undecided 50.0%" in words(owner.get(address))


def test_the_first_screen_says_who_is_right_in_this_import(owner, api):
    api.send(collapsed(expected="x"))
    rows = "".join(f"Task {n},{n},{n},{n if n < 2 else 9}\n" for n in range(1, 5))
    address = submit(owner, preview(owner, f"prompt,target,ada,bob\n{rows}".encode()), **IMPORT).url
    assert "You can leave this page" in owner.get(address).text
    work()
    shown = owner.get(address).context
    assert [(name, cell.value) for name, cell, _ in shown["rights"]] == [
        ("ada", "100.0%"),
        ("bob", "25.0%"),
    ]
    assert (shown["totals"].batches, shown["totals"].mean_ideas) == (4, 1.75)


def test_a_killed_command_shows_as_interrupted_and_can_be_undone(owner, project):
    load(project, json_lines(collapsed()))
    # As a kill leaves it: still importing.
    Import.objects.update(is_from_command=True)
    assert "Interrupted" not in owner.get(PAGE).text
    age(minutes=1)
    page = owner.get(PAGE).text
    assert "Interrupted" in page
    assert "Undo" in page
    owner.post(f"{PAGE}{Import.objects.get().pk}/undo/")
    work()
    assert (Import.objects.get().state, project.batches.count()) == ("undone", 0)


def test_only_owners_upload_and_only_to_their_own_project(owner, member, other):
    theirs = uploads.begin(other, [("theirs", 10)])
    for action in (
        "begin/",
        "whole/",
        f"{theirs.pk}/slice/",
        f"{theirs.pk}/stop/",
        f"{theirs.pk}/",
        f"{theirs.pk}/undo/",
    ):
        assert member.post(PAGE + action).status_code == 403
    for action in ("", "stop/", "undo/"):
        assert owner.post(f"{PAGE}{theirs.pk}/{action}").status_code == 404
    assert owner.get(f"{PAGE}{theirs.pk}/rejected/").status_code == 404
    assert "Only an owner" in member.get(PAGE).text
