from playwright.sync_api import expect

from tests.stats.traffic import echo, sameness, traffic


def test_clicks_on_the_charts_lead_to_the_batches(server, page):
    def plant(record, chance):
        sameness(lambda record: record["mode"] == "shared", 0.4)(record, chance)
        echo(record, chance)

    server.api("batches", traffic(1, plant=plant))
    page.goto("/p/default/students/")
    page.get_by_text("who echoes whom").first.click()
    heatmap = page.locator("#echoes .nsewdrag")
    heatmap.scroll_into_view_if_needed()
    box = heatmap.bounding_box()
    page.mouse.click(box["x"] + box["width"] * 3 / 8, box["y"] + box["height"] / 8, delay=50)
    expect(page.get_by_role("heading", level=1)).to_have_text("Batches that b and c both answered")
    page.go_back()
    expect(heatmap).to_be_visible()

    page.get_by_role("link", name="Compare", exact=True).click()
    expect(page.get_by_role("heading", name="Isolation helped").first).to_be_visible()
    page.locator(".dots tbody tr").last.get_by_role("link").first.click()
    expect(page.locator("select[name=mode]")).to_have_value("isolated")
