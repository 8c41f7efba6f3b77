import http.client
import io
import re
from datetime import timedelta

import pytest
from PIL import Image

from copyhound.catalogue.rights import now
from copyhound_workers.console import gate, tokens
from tests.console.site import ROLES

PLATFORM = {"check_picture", "submit_picture", "read_verdicts", "erase_upload", "recheck_upload"}
REVIEWER = {
    *("check_picture", "read_verdicts", "recheck_upload", "read_status"),
    *("list_references", "read_reference", "list_conflicts", "list_floods"),
    *("list_cases", "read_case", "export_queue", "export_one_case", "decide"),
}
PAGES = ["/cases", "/groups", "/next", "/catalogue", "/reference?id=cat", "/conflicts", "/check", "/queues"]


def csrf(client):
    return {"x-csrf-token": re.search('name="csrf" content="(.+?)"', client.get("/cases").text)[1]}


def test_every_operation_needs_a_token_of_the_right_role(site):
    document = site.platform.get("/openapi.json").json()
    allowed = {role: set() for role in ROLES}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            address = re.sub("{.+?}", "nothing", path)
            assert operation["security"] == [{"HTTPBearer": []}]
            assert site.stranger.request(method, address).status_code == 401
            for role in ROLES:
                status = getattr(site, role).request(method, address).status_code
                assert status < 500
                if status != 403:
                    allowed[role].add(operation["operationId"])
    assert (allowed["platform"], allowed["reviewer"]) == (PLATFORM, REVIEWER)
    assert len(allowed["administrator"]) == sum(map(len, document["paths"].values()))


def test_pages_and_pictures_need_a_reviewer(site):
    for page in [*PAGES, f"/pictures/works/{site.desk.catalogue.get('cat').sha256}"]:
        assert site.stranger.get(page).headers["location"].startswith("/login")
        assert site.platform.get(page).status_code == 403
        assert site.reviewer.get(page, follow_redirects=True).status_code == 200
    assert [site.reviewer.get(page).status_code for page in ("/tokens", "/register")] == [403, 403]
    assert site.client("wrong").get("/v1/status").status_code == 401
    assert site.stranger.post("/login", data={"token": site.tokens["platform"]}).status_code == 403
    assert site.stranger.get("/healthz").status_code == 200


def test_a_cookie_alone_changes_nothing(site):
    browser, change = site.signed_in("administrator"), {"title": "Changed"}
    proof = csrf(browser)
    for headers in (
        {},
        csrf(site.signed_in("reviewer")),
        proof | {"origin": "http://127.0.0.1:1"},
        proof | {"sec-fetch-site": "same-site"},
    ):
        assert browser.patch("/v1/references/cat", json=change, headers=headers).status_code == 403
    assert site.desk.catalogue.get("cat").rights.title == "Chelsea"
    assert browser.patch("/v1/references/cat", json=change, headers=proof | {"origin": site.url}).is_success


def test_another_site_cannot_sign_a_browser_in(bare_site):
    form, headers = {"token": bare_site.tokens["reviewer"]}, {"sec-fetch-site": "cross-site"}
    assert bare_site.stranger.post("/login", data=form, headers=headers).status_code == 403


def test_signing_in_leads_only_to_the_consoles_own_pages(bare_site):
    def destination(then):
        form = {"token": bare_site.tokens["reviewer"], "then": then}
        return bare_site.client().post("/login", data=form).headers["location"]

    assert destination("/queues?a=1") == "/queues?a=1"
    assert {destination(then) for then in ("//a.invalid", "/\\a.invalid", "https://a.invalid")} == {"/cases"}


def test_a_session_ends_with_sign_out_revocation_or_time(bare_site, monkeypatch):
    leaving, revoked, lingering = (bare_site.signed_in(role) for role in ("administrator", *ROLES[1:]))
    cookies = dict(leaving.cookies)
    leaving.post("/logout", headers=csrf(leaving))
    leaving.cookies.update(cookies)
    bare_site.administrator.delete("/v1/tokens/reviewer")
    assert [client.get("/v1/status").status_code for client in (leaving, revoked, lingering)] == [
        401,
        401,
        200,
    ]
    monkeypatch.setattr(tokens, "now", lambda: now() + timedelta(hours=13))
    assert lingering.get("/v1/status").status_code == 401


def test_no_token_or_session_is_stored_as_it_is(bare_site):
    (session,) = bare_site.signed_in("reviewer").cookies.values()
    stored = str(bare_site.desk.rows("tokens", "token_names", "sessions"))
    assert "reviewer" in stored
    assert not any(secret in stored for secret in (session, *bare_site.tokens.values()))


@pytest.mark.parametrize(
    ("path", "length", "role", "status"),
    [
        ("/v1/checks", 200_000_000, "platform", 413),
        ("/v1/decisions", 2_000_000, "reviewer", 413),
        ("/login", 10_000, None, 413),
        ("/v1/checks", 1_000, None, 401),
    ],
)
def test_a_body_is_refused_before_any_of_it_is_sent(bare_site, path, length, role, status):
    connection = http.client.HTTPConnection("127.0.0.1", bare_site.port, timeout=60)
    headers = {"content-length": str(length), "authorization": f"Bearer {bare_site.tokens.get(role)}"}
    connection.request("POST", path, headers=headers)
    assert connection.getresponse().status == status
    connection.close()


def test_a_body_of_unstated_length_is_cut_off_at_the_limit(bare_site, monkeypatch):
    monkeypatch.setattr(gate, "MOST_OTHER_BYTES", 100)
    chunks, headers = iter([b" " * 150]), {"content-type": "application/json"}
    assert bare_site.reviewer.post("/v1/decisions", content=chunks, headers=headers).status_code == 413


def test_files_come_back_only_as_pictures_encoded_again(site, photos, copies):
    extra = b"<script>alert(1)</script>"
    site.desk.register("coffee", photos["coffee"] + extra, holder="Studio")
    site.desk.upload("u", copies["coffee"] + extra, {"coffee": 0.5})
    case = site.case("u")
    paths = [f"works/{case.evidence.reference_sha256}"] + [
        f"cases/{case.id}/{side}{form}"
        for side in ("upload", "reference")
        for form in ("", "?size=small", "/aligned")
    ]
    for path in paths:
        answer = site.reviewer.get(f"/pictures/{path}")
        assert (answer.headers["content-type"], answer.headers["x-content-type-options"]) == (
            "image/jpeg",
            "nosniff",
        )
        assert Image.open(io.BytesIO(answer.content)).format == "JPEG"
        assert extra not in answer.content
