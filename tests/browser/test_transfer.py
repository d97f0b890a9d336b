import csv

from playwright.sync_api import expect

from tests.support.records import collapsed, diverse
from tests.transfer.conftest import json_lines


def test_a_file_past_the_request_limit_is_uploaded_and_then_exported(page, server, tmp_path):
    path = tmp_path / "runs.jsonl"
    # Blank space makes the file large, and the test no slower.
    padding = " " * (36 << 20)
    path.write_text(f'{json_lines(diverse())}{padding}{json_lines(collapsed(id="c"))}{{"id": 1}}\n')
    page.goto("/p/default/batches/")
    page.get_by_role("link", name="Import", exact=True).click()
    page.get_by_label("Files").set_input_files(path)
    page.get_by_role("button", name="Preview import").click()
    page.get_by_role("button", name="Import").click(timeout=90_000)
    expect(page.get_by_text("Done, with rejections")).to_be_visible(timeout=90_000)
    page.reload()
    expect(page.get_by_role("row", name="3 phase_responses: a record needs")).to_be_visible()
    assert server.api("summary")["batches"] == 2

    page.goto("/p/default/batches/?verdict=collapsed")
    with page.expect_download() as download:
        page.get_by_text("Export", exact=True).click()
        page.get_by_role("link", name="Batches as CSV").click()
    with open(download.value.path(), encoding="utf-8-sig", newline="") as file:
        assert [row["id"] for row in csv.DictReader(file)] == ["c"]


def test_files_are_previewed_corrected_imported_and_undone(page, server, tmp_path):
    (folder := tmp_path / "answers").mkdir()
    for name in ("ada.csv", "bob.csv", "notes.md"):
        (folder / name).write_text(f"asked,said\nName a colour.,Blue from {name[:3]}\n")
    before = server.api("summary")
    page.goto("/p/default/import/")
    page.get_by_label("Or a whole folder").set_input_files(folder)
    # The second menu is changed while the server still reads for the first.
    page.get_by_label("said", exact=True).select_option("Response", timeout=30_000)
    page.get_by_label("asked", exact=True).select_option("Prompt")
    expect(page.get_by_role("row", name="bob Blue from bob")).to_be_visible(timeout=30_000)
    assert server.api("summary") == before
    page.get_by_role("button", name="Import").dblclick()
    page.get_by_role("link", name="See the 1 new batch").click(timeout=30_000)
    expect(page.get_by_text("Name a colour.")).to_be_visible()
    page.go_back()
    page.get_by_role("link", name="Undo").first.click(timeout=30_000)
    page.get_by_role("button", name="Delete 1 batch").click()
    expect(page.get_by_text("have been deleted")).to_be_visible(timeout=30_000)
    assert server.api("summary") == before


def test_an_upload_goes_on_after_a_reload_and_can_be_stopped(page, tmp_path):
    path = tmp_path / "runs.jsonl"
    path.write_text(" " * (8 << 20))
    offsets = []
    page.on("request", lambda request: offsets.extend(request.url.split("offset=")[1:]))
    page.on("dialog", lambda dialog: dialog.accept())
    # The second half of the file is held up for good.
    page.route(f"**/slice/?offset={4 << 20}", lambda route: None)
    for _ in range(2):
        page.goto("/p/default/import/")
        page.get_by_label("Files").set_input_files(path)
        with page.expect_request(f"**/slice/?offset={4 << 20}"):
            page.get_by_role("button", name="Preview import").click()
        expect(page.get_by_text("Uploading 50%")).to_be_visible(timeout=30_000)
    assert list(map(int, offsets)) == [0, 2 << 20, 4 << 20, 4 << 20]
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_text("Stopped")).to_be_visible(timeout=30_000)
