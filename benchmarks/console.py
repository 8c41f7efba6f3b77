"""Times HTTP checks, and the console's pages with many cases, on real Redis and MinIO.

    python -m benchmarks.console PHOTOS [--cases 100000] [--references 100] [--requests 40]

PHOTOS is a folder of unrelated photos. The cases are clones of a real one, with other ids, scores, ages
and references. Each figure is for one request at a time, from sending it to the end of its answer.
"""

import argparse
import random
import statistics
import tempfile
import time
from datetime import timedelta
from functools import partial
from pathlib import Path

import httpx

from benchmarks.material import camera_sized, edited, repost, thumbnail
from copyhound import pipeline
from copyhound.catalogue.rights import now
from copyhound.moderation import Checked, Upload, cases
from copyhound.moderation.draft import transact
from copyhound.moderation.keys import digest
from copyhound.photos import shuffled_photos
from copyhound.pictures import decode
from copyhound_workers.console.tokens import Caller, Tokens
from copyhound_workers.local.processes import free_port
from copyhound_workers.local.servers import Servers
from copyhound_workers.local.workers import console_process
from copyhound_workers.service import Service


def open_real_case(service, copies):
    catalogue = service.catalogue
    for data in copies:
        picture, upload_id = decode(data), digest(data.hex())
        upload = pipeline.upload_subject(picture)
        findings = pipeline.verify(upload, catalogue.follower.search(upload.features), catalogue.subject)
        event = Upload(upload_id=upload_id, bucket="", key="", uploaded_at=now(), received_at=now())
        service.ledger.issue(event, Checked(upload_id, 0, upload.features, findings, upload.pixels))
        for case_id in service.ledger.standing(upload_id).cases:
            return service.ledger.cases.get(case_id)
    raise SystemExit("no copy was found, so there is no case to clone")


def add_clones(draft, case, numbers, references):
    chance = random.Random(numbers.start)
    for number in numbers:
        # A few works draw most of the cases.
        reference_id = str(int(references * chance.random() ** 3))
        match = case.evidence.match.model_copy(
            update={"score": chance.uniform(0.3, 0.9), "reference_id": reference_id}
        )
        opened = case.history[0].model_copy(update={"at": now() - timedelta(seconds=number)})
        evidence = case.evidence.model_copy(update={"match": match})
        clone = {"id": digest(str(number)), "status": "review", "evidence": evidence, "history": (opened,)}
        cases.replace(draft, None, case.model_copy(update=clone))


def row(what, requests):
    """The first request is not timed."""
    seconds = []
    for request in [requests[0], *requests]:
        started = time.perf_counter()
        request().raise_for_status()
        seconds.append(time.perf_counter() - started)
    print(
        f"| {what} | {1000 * statistics.median(seconds[1:]):.1f} | {1000 * max(seconds[1:]):.1f} |",
        flush=True,
    )


def time_checks(http, strangers, copies):
    def checks(pictures):
        return [partial(http.post, "/v1/checks", files={"file": data}) for data in pictures]

    row("check an unrelated thumbnail", checks([edited(path, thumbnail) for path in strangers]))
    row("check an unrelated photo", checks([path.read_bytes() for path in strangers]))
    row("check a copy", checks(copies))
    row("check 24 megapixels", checks([edited(strangers[0], camera_sized)] * 5))
    row("submit a photo", [partial(http.post, "/v1/uploads", files={"file": data}) for data in copies])


def time_pages(http, service, case, options):
    middle = service.ledger.cases.get(digest(str(options.cases // 2)))
    pages = {
        "the queue, first page": "/cases",
        "the queue, from its middle": f"/cases?order=oldest&after={middle.position('oldest')}",
        "the queue by work": "/groups",
        "the largest work's cases": "/cases?reference=0",
        "one case": f"/cases/{case.id}",
        "a thumbnail": f"/pictures/cases/{case.id}/upload?size=small",
        "the aligned upload": f"/pictures/cases/{case.id}/upload/aligned",
        "export a case": f"/v1/cases/{case.id}/export",
        "the catalogue": "/catalogue",
        "the workers' queues": "/queues",
    }
    for what, path in pages.items():
        row(what, [partial(http.get, path)] * options.requests)

    revisions = iter(range(case.revision, case.revision + options.requests + 1))
    pair = {"upload_id": case.upload_id, "reference_id": case.reference_id, "outcome": "confirmed"}

    def decide():
        return http.post("/v1/decisions", json=pair | {"expected_revision": next(revisions)})

    row("a decision", [decide] * options.requests)


def measure(service, options):
    photos = shuffled_photos([options.photos])
    for number, path in enumerate(photos[: options.references]):
        service.catalogue.register(str(number), path.read_bytes())
    copies = [edited(path, repost) for path in photos[: min(options.requests, options.references)]]
    strangers = photos[options.references :][: options.requests]
    case = open_real_case(service, copies)
    before = service.database.memory()[0]
    for start in range(0, options.cases, 1000):
        numbers = range(start, min(start + 1000, options.cases))
        transact(
            service.store, partial(add_clones, case=case, numbers=numbers, references=options.references)
        )
    each = (service.database.memory()[0] - before) / options.cases
    print(f"{options.references} references; {options.cases:,} cases, at {each:,.0f} bytes of Redis each\n")

    port = free_port()
    token = Tokens(service.store).create(Caller(name="benchmark", role="administrator"))
    console = console_process(service.settings, port)
    console.start()
    try:
        console.wait_until_ready()
        headers = {"authorization": f"Bearer {token}"}
        with httpx.Client(
            base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=60, trust_env=False
        ) as http:
            print("| request | median, ms | slowest, ms |\n|---|--:|--:|")
            time_checks(http, strangers, copies)
            time_pages(http, service, case, options)
    finally:
        console.stop()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--cases", type=int, default=100_000)
    parser.add_argument("--references", type=int, default=100)
    parser.add_argument("--requests", type=int, default=40)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Servers(Path(folder)).running() as servers:
        service = Service(servers.settings())
        service.prepare()
        measure(service, options)


if __name__ == "__main__":
    main()
