from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from tests.conftest import program

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        yield browser.new_page()
        browser.close()


@pytest.mark.usefixtures("folders")
def test_the_report_shows_each_match_outlined_and_needs_no_other_file(run, write, page):
    Path("uploads/copy.jpg").rename(f"uploads/{MARKUP}.jpg")
    write("uploads/broken.jpg", b"broken")
    run("register", "catalogue", "works", "--title", MARKUP)
    run("scan", "catalogue", "uploads", "--report", "report.html")
    requested, address = [], Path("report.html").absolute().as_uri()
    page.on("request", lambda request: requested.append(request.url))
    page.goto(address)

    assert [url for url in requested if not url.startswith("data:")] == [address]
    assert page.locator("article").inner_text().count(MARKUP) == 2
    assert page.locator("img").evaluate_all("all => all.map(each => each.naturalWidth > 0)") == [True, True]
    assert "broken.jpg" in page.locator("table").inner_text()
    picture, outline = (page.locator(selector).first.bounding_box() for selector in ("img", "polygon"))
    assert outline["width"] / picture["width"] == pytest.approx(0.9, abs=0.06)


@pytest.mark.usefixtures("write")
def test_the_demo_finds_its_copies_and_nothing_else(run):
    lines = run("demo").out.splitlines()[1:]
    assert len(lines) == 7
    for line in lines:
        work = line.partition("uploads/")[2].partition("-")[0]
        assert line.startswith("clear") if work == "unrelated" else f"references/{work}.jpg" in line
    assert Path("copyhound-demo/report.html").read_text().count("<article") == 5
    assert run("demo", ".").failed_with("holds other files")
