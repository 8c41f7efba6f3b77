import base64
import io

import numpy as np
import pytest
from PIL import Image, ImageOps
from playwright.sync_api import expect, sync_playwright

from tests.conftest import jpeg, program

MARKUP = "<img src=x onerror=document.title='run'>\"'</title></textarea>{{7*7}}"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def sign_in(browser, site):
    """Opens a window. No page may raise an error or ask anything of another host."""
    contexts, faults = [], []

    def open_window(role="reviewer"):
        contexts.append(browser.new_context(base_url=site.url))
        page = contexts[-1].new_page()
        page.on("dialog", lambda dialog: dialog.accept())
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith((site.url, "data:")) or faults.append(sent.url))
        page.goto("/")
        page.get_by_label("Your token").fill(site.tokens[role])
        page.keyboard.press("Enter")
        page.wait_for_url("**/cases")
        return page

    yield open_window
    for context in contexts:
        context.close()
    assert faults == []


def press_when_ready(page, key):
    expect(page.locator(f"[data-key={key}]")).to_be_enabled()
    page.wait_for_load_state()
    with page.expect_navigation():
        page.keyboard.press(key)


def test_a_reviewer_works_through_the_queue_with_single_keys(site, sign_in, platform, copies):
    for name, score in (("third", 0.4), ("first", 0.8), ("second", 0.6), ("fourth", 0.35)):
        site.desk.upload(name, copies["cat"] + name.encode(), {"cat": score})
    page = sign_in()
    press_when_ready(page, "s")
    page.keyboard.press("t")
    page.keyboard.type("except the crop")
    page.keyboard.press("Enter")
    for key in "cxjp":
        press_when_ready(page, key)
    expect(page.locator(".cases li")).to_have_count(1)
    expect(page.get_by_role("status")).to_contain_text("Permitted: fourth")
    assert [(v["upload_id"], v["verdict"]) for v in platform.verdicts()[4:]] == [
        ("first", "violation"),
        ("second", "clear"),
        ("fourth", "licensed"),
    ]
    assert site.case("first").history[-1].note == "except the crop"
    press_when_ready(page, "u")
    press_when_ready(page, "x")
    assert site.ledger.latest("fourth").verdict == "clear"


def test_the_second_of_two_reviewers_is_told_and_overwrites_nothing(site, sign_in, copies):
    site.desk.upload("u", copies["cat"], {"cat": 0.5})
    first, second = sign_in("reviewer"), sign_in("administrator")
    for page in (first, second):
        press_when_ready(page, "s")
    press_when_ready(first, "c")
    press_when_ready(second, "x")
    expect(second.get_by_role("status")).to_contain_text("not recorded")
    expect(second.locator(".history")).to_contain_text("by reviewer")
    assert site.ledger.latest("u").verdict == "violation"


def test_a_works_cases_are_decided_together(site, sign_in, photos, copies):
    site.desk.register("coffee", photos["coffee"], holder="Studio")
    for number in range(4):
        site.desk.upload(f"u{number}", copies["cat"], {"cat": 0.5})
    site.desk.upload("other", copies["coffee"], {"coffee": 0.5})
    page = sign_in()
    page.get_by_role("link", name="By work").click()
    page.get_by_role("link", name="4 cases").click()
    page.wait_for_load_state()
    for key in ("a", "j", "Space"):
        page.keyboard.press(key)
    site.ledger.decide("u3", "cat", 1, "permitted", "another")
    press_when_ready(page, "c")
    expect(page.get_by_role("status")).to_contain_text("Confirmed: 2 cases. 1 case had changed")
    verdicts = [site.ledger.latest(name).verdict for name in ("u0", "u1", "u2", "u3", "other")]
    assert verdicts == ["review", "violation", "violation", "licensed", "review"]


def test_the_overlay_lines_a_mirrored_copy_up_with_the_work(site, sign_in, copies):
    site.desk.upload("u", jpeg(ImageOps.mirror(Image.open(io.BytesIO(copies["cat"])))))
    page = sign_in()
    page.goto(f"/cases/{site.case('u').id}")
    expect(page.locator("polygon.line")).to_have_count(2)
    expect(page.get_by_text("mirrored")).to_be_visible()

    def shown(position):
        page.get_by_role("slider").fill(position)
        return np.asarray(Image.open(io.BytesIO(page.locator("#overlay").screenshot())).convert("L"), float)

    work, upload = shown("100"), shown("0")
    assert np.corrcoef(work.ravel(), upload.ravel())[0, 1] > 0.8
    assert upload.mean() > 1.03 * work.mean()  # The copy was brightened, so the wipe did change sides.
    page.keyboard.press("b")
    expect(page.locator("#overlay .above")).to_have_css("animation-name", "blink")


def test_a_dropped_picture_is_checked(site, sign_in, copies):
    page = sign_in()
    page.goto("/check")
    dropped = page.evaluate_handle(
        """([name, bytes]) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([Uint8Array.from(atob(bytes), (c) => c.charCodeAt(0))], name));
            return transfer;
        }""",
        ["<i>cat.jpg", base64.b64encode(copies["cat"]).decode()],
    )
    page.dispatch_event("#drop", "drop", {"dataTransfer": dropped})
    expect(page.locator("#result")).to_contain_text("Chelsea")
    expect(page.locator("#result h1")).to_have_text("<i>cat.jpg")
    page.set_input_files("#file", {"name": "a.jpg", "mimeType": "image/jpeg", "buffer": b"no picture"})
    expect(page.locator("#result .badge")).to_have_text("unreadable")


def test_an_administrator_registers_settles_licenses_and_withdraws(site, sign_in, copies):
    page, catalogue = sign_in("administrator"), site.desk.catalogue
    page.goto("/register")
    page.set_input_files(
        "[name=file]", {"name": "a/b.jpg", "mimeType": "image/jpeg", "buffer": copies["cat"]}
    )
    page.get_by_label("Holder", exact=True).fill("Rival")
    page.get_by_role("button", name="Register").click()
    page.get_by_role("link", name="See the conflicts").click()
    page.wait_for_load_state()
    page.get_by_role("button", name="Accept it").click()
    expect(page.get_by_text("No conflicts")).to_be_visible()
    assert catalogue.get("a/b.jpg").settled_by == "administrator"

    page.goto("/catalogue?search=rival")
    page.locator(".cards a").click()
    page.wait_for_load_state()
    site.administrator.patch("/v1/references/a/b.jpg", json={"title": "Changed meanwhile"})
    page.get_by_role("button", name="Add a licence").click()
    page.get_by_label("Licensee's account").fill("ann")
    page.get_by_label("Until", exact=True).fill("2030-12-31")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("status")).to_have_text("Saved.")
    expect(page.get_by_label("Until", exact=True)).to_have_value("2030-12-31")
    rights = catalogue.get("a/b.jpg").rights
    assert (rights.title, rights.licences[0].uploader) == ("Changed meanwhile", "ann")

    page.get_by_role("button", name="Withdraw").click()
    page.wait_for_url("**/catalogue")
    assert catalogue.get("a/b.jpg") is None


def test_an_administrator_hands_out_a_token(site, sign_in):
    page = sign_in("administrator")
    page.goto("/tokens")
    page.get_by_label("Name").fill("night shift")
    page.keyboard.press("Enter")
    expect(page.locator("#tokens")).to_contain_text("night shift")
    assert site.client(page.locator("#created code").inner_text()).get("/v1/cases").is_success


def test_names_titles_and_notes_stay_text_on_every_page(site, sign_in, platform, stages, photos, copies):
    rights = {"title": MARKUP, "holder_accounts": [MARKUP], "licences": [{"uploader": MARKUP}]}
    site.desk.register(MARKUP, photos["coffee"], holder=MARKUP, **rights)
    site.desk.register(MARKUP + "2", copies["cat"], holder=MARKUP, **rights)
    site.desk.upload(MARKUP, copies["coffee"], {MARKUP: 0.5}, uploader=MARKUP + "3", metadata=MARKUP)
    site.ledger.decide(MARKUP, MARKUP, 1, "confirmed", MARKUP, MARKUP)
    site.administrator.post("/v1/tokens", json={"name": MARKUP, "role": "reviewer"}).raise_for_status()
    platform.send_event("review.decided.v1", {"upload_id": MARKUP})
    stages.drain("extract")
    page = sign_in("administrator")
    for path in (
        *("/cases?status=decided", f"/cases?status=decided&reference={MARKUP}", "/groups?status=decided"),
        *(f"/catalogue?search={MARKUP}", f"/reference?id={MARKUP}", f"/upload?id={MARKUP}"),
        *("/conflicts", "/queues", "/tokens", f"/cases/{site.case(MARKUP).id}"),
    ):
        assert page.goto(path).ok
        expect(page.locator("main")).to_contain_text(MARKUP)
        assert page.locator("img[src=x]").count() == 0
    press_when_ready(page, "p")
    assert site.ledger.latest(MARKUP).verdict == "licensed"
