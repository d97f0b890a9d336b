import re

from dashboard.pages import reports


def test_a_report_is_a_download_that_holds_its_styles_and_loads_nothing():
    response = reports.download("naïve-compare", "report.html", {})
    html = response.content.decode()
    assert response["Content-Disposition"].startswith("attachment; filename*=utf-8''na%C3%AFve-")
    assert html.lstrip().startswith("<!doctype html>")
    assert "prefers-color-scheme: dark" in html
    assert re.findall(r"<script|url\(|@import|(?:src|href)=\"(?!data:)", html) == []
