import csv
import hashlib
import io
import json
import zipfile
from urllib.parse import quote

import pytest
import redis

from tests.moderation.desk import Desk


def test_a_picture_is_checked_at_once_and_nothing_is_kept(site, platform, copies):
    def check(data, **fields):
        return site.platform.post("/v1/checks", files={"file": data}, data=fields).raise_for_status().json()

    found = check(copies["cat"])
    assert (found["verdict"], found["matches"][0]["reference_id"]) == ("violation", "cat")
    assert check(copies["rocket"])["verdict"] == "clear"
    assert check(b"not a picture")["verdict"] == "unreadable"
    site.administrator.patch("/v1/references/cat", json={"licences": [{"uploader": "ann"}]})
    assert check(copies["cat"], uploader="ann")["verdict"] == "licensed"
    assert (platform.verdicts(), site.desk.rows("uploads", "past", "cases")) == ([], [])


def test_a_check_knows_what_reviewers_rejected(site, copies):
    site.desk.upload("u", copies["cat"], {"cat": 0.5})
    site.ledger.decide("u", "cat", 1, "not_a_copy", "first")
    assert site.platform.post("/v1/checks", files={"file": copies["cat"]}).json()["verdict"] == "clear"


def test_an_empty_catalogue_clears_nothing(bare_site, copies):
    assert bare_site.platform.post("/v1/checks", files={"file": copies["cat"]}).status_code == 409


def test_a_submitted_picture_is_judged_rechecked_and_erased(site, stages, copies):
    upload_id = "posts/é 1?#%2F.jpg\n"
    path, fields = quote(upload_id), {"upload_id": upload_id, "metadata": '{"post": 7}', "uploader": "bo"}
    sent = site.platform.post("/v1/uploads", files={"file": copies["cat"]}, data=fields)
    assert (sent.status_code, sent.json()) == (202, {"upload_id": upload_id})
    assert site.platform.get(f"/v1/uploads/{path}").status_code == 404
    stages.drain()
    site.platform.post(f"/v1/rechecks/{path}").raise_for_status()
    stages.drain()
    verdicts = site.platform.get(f"/v1/uploads/{path}").json()
    assert (verdicts["latest"]["verdict"], verdicts["latest"]["metadata"]) == ("violation", {"post": 7})
    assert [revision["cause"] for revision in verdicts["revisions"]] == ["upload", "recheck"]
    site.platform.delete(f"/v1/uploads/{path}").raise_for_status()
    stages.drain()
    assert site.platform.get(f"/v1/uploads/{path}").status_code == 404


def test_references_are_registered_changed_listed_and_withdrawn(site, platform, photos):
    admin, rights = site.administrator, {"title": "Café", "holder": "Studio"}
    answer = admin.put(
        "/v1/references/a/b", files={"file": photos["coffee"]}, data={"rights": json.dumps(rights)}
    )
    assert answer.json()["outcome"] == "indexed"
    admin.patch("/v1/references/a/b", json={"licences": [{"uploader": "ann", "from": "2024-01-01"}]})
    stored = admin.get("/v1/references/a/b").json()["rights"]
    assert (stored["title"], stored["licences"][0]["from"]) == ("Café", "2024-01-01T00:00:00Z")

    first = admin.get("/v1/references", params={"limit": 1}).json()
    second = admin.get("/v1/references", params={"limit": 1, "after": first["after"]}).json()
    assert [page["references"][0]["id"] for page in (first, second)] == ["a/b", "cat"]
    assert second["after"] is None
    assert len(admin.get("/v1/references", params={"search": "CAFÉ"}).json()["references"]) == 1

    assert admin.delete("/v1/references/a/b").json()["outcome"] == "removed"
    assert admin.get("/v1/references/a/b").status_code == 404
    assert platform.answers()[-1] == ("removed", "a/b")


def test_bad_requests_get_one_line_and_change_nothing(site, photos, blank):
    admin, before, picture = site.administrator, site.desk.store.head(), {"file": photos["coffee"]}
    answers = {
        "blank": admin.put("/v1/references/new", files={"file": blank}),
        "JSON": admin.put("/v1/references/new", files=picture, data={"rights": "{"}),
        "file": admin.put("/v1/references/new", data={"rights": "{}"}),
        "licenses": admin.patch("/v1/references/cat", json={"licenses": []}),
        "untill": admin.patch("/v1/references/cat", json={"licences": [{"uploader": "a", "untill": "2024"}]}),
        "expected a date": admin.patch("/v1/references/cat", json={"published_at": "yesterday"}),
        "title": admin.patch(
            "/v1/references/cat",
            content=rb'{"title": "\ud800"}',
            headers={"content-type": "application/json"},
        ),
        "metadata": admin.post("/v1/uploads", files=picture, data={"metadata": "{"}),
        "uploaded_at": admin.post("/v1/uploads", files=picture, data={"uploaded_at": "soon"}),
        "upload_id": admin.post("/v1/uploads", files=picture, data={"upload_id": "x" * 2000}),
        "status": admin.get("/v1/cases?status=odd"),
    }
    for word, answer in answers.items():
        assert answer.status_code == 422, word
        assert word in answer.json()["detail"]
    assert site.desk.store.head() == before


def test_a_decision_is_published_in_the_tokens_name_and_only_once(site, platform, copies):
    site.desk.upload("u", copies["cat"], {"cat": 0.5})
    decision = {"upload_id": "u", "reference_id": "cat", "expected_revision": 1, "outcome": "confirmed"}
    assert site.reviewer.post("/v1/decisions", json=decision | {"decided_by": "another"}).status_code == 200
    assert (
        site.administrator.post("/v1/decisions", json=decision | {"outcome": "permitted"}).status_code == 409
    )
    assert [(v["verdict"], v["revision"]) for v in platform.verdicts()] == [("review", 1), ("violation", 2)]
    (case,) = site.reviewer.get("/v1/cases?status=decided").json()["cases"]
    assert case["history"][-1]["decided_by"] == "reviewer"


def test_a_registration_revises_past_uploads_through_the_workers(site, platform, stages, photos, copies):
    platform.upload("u", copies["coffee"])
    stages.drain()
    rights = json.dumps({"holder": "Studio", "published_at": "2020-01-01"})
    site.administrator.put("/v1/references/work", files={"file": photos["coffee"]}, data={"rights": rights})
    stages.revise()
    site.administrator.delete("/v1/references/work")
    stages.revise()
    assert [(verdict["verdict"], verdict["cause"]) for verdict in platform.verdicts()] == [
        ("clear", "upload"),
        ("violation", "reference_registered"),
        ("clear", "reference_withdrawn"),
    ]


def test_a_flood_is_shown_until_it_is_lifted(site, copies):
    desk = Desk(site.desk.catalogue, flood_matches=1)
    for name in "ab":
        desk.upload(name, copies["cat"], {"cat": 0.99})
    assert [flood["reference_id"] for flood in site.reviewer.get("/v1/floods").json()] == ["cat"]
    assert "Its matches now go to review" in site.reviewer.get("/cases").text
    assert [site.administrator.delete("/v1/floods/cat").status_code for _ in range(2)] == [204, 404]
    assert site.reviewer.get("/v1/status").json()["floods"] == 0


def test_a_case_exports_as_one_file_that_can_be_verified(site, copies):
    site.desk.upload("<b>u", copies["cat"], {"cat": 0.99}, metadata={"address": "private"})
    case = site.case("<b>u")
    bundle = zipfile.ZipFile(io.BytesIO(site.reviewer.get(f"/v1/cases/{case.id}/export").content))
    sums = dict(line.split()[::-1] for line in bundle.read("SHA256SUMS").decode().splitlines())
    assert sums.keys() == {"case.html", "case.json", "upload.jpg", "reference.jpg"}
    assert sums == {name: hashlib.sha256(bundle.read(name)).hexdigest() for name in sums}
    evidence = json.loads(bundle.read("case.json"))["evidence"]
    assert evidence["upload_sha256"] == hashlib.sha256(copies["cat"]).hexdigest()
    assert evidence["previews"]["upload"] == sums["upload.jpg"]
    assert b"private" not in bundle.read("case.json")
    assert b"&lt;b&gt;u" in bundle.read("case.html")


@pytest.mark.parametrize("text", ["=1+1", "@SUM(A1)"])
def test_a_spreadsheet_runs_nothing_from_the_csv_export(site, copies, text):
    site.administrator.patch("/v1/references/cat", json={"title": text})
    site.desk.upload(text, copies["cat"], {"cat": 0.5}, uploader='a,"b"\nc')
    site.ledger.decide(text, "cat", 1, "confirmed", text, text)
    exported = site.reviewer.get("/v1/cases.csv?status=decided").content.decode("utf-8-sig")
    (row,) = csv.DictReader(io.StringIO(exported))
    assert {row[column] for column in ("upload", "title", "decided_by", "note")} == {f"'{text}"}
    assert row["uploader"] == 'a,"b"\nc'


def test_an_outage_is_a_503(site, service, monkeypatch):
    def unreachable(*_):
        raise redis.ConnectionError("refused")

    monkeypatch.setattr(service.store, "page", unreachable)
    assert site.reviewer.get("/v1/cases").status_code == 503
    monkeypatch.setattr(service.store, "read", unreachable)
    assert site.reviewer.get("/cases").status_code == 503
