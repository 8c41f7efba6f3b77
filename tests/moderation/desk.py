"""A ledger with a clock that tests can move, and a platform's bucket beside it."""

import hashlib
import json
from datetime import timedelta
from functools import cache

from copyhound import pipeline
from copyhound.catalogue import Rights, rights
from copyhound.catalogue.store import records
from copyhound.findings import Finding, Region
from copyhound.moderation import Checked, Ledger, Policy, Reviser, Upload
from copyhound.pictures import decode

WHOLE = Region(((0, 0), (1, 0), (1, 1), (0, 1)), 1.0)
THRESHOLDS = {"review_score": 0.3, "violation_score": 0.9}
"""Fixed, so that the scores in tests keep their meaning when the defaults are calibrated again."""


@cache
def described(data):
    picture = decode(data)
    return picture, pipeline.upload_features(picture)


class Desk:
    def __init__(self, catalogue, **policy):
        self.catalogue = catalogue
        self.store = catalogue.store
        self.offset = timedelta()
        self.bucket = {}
        self.ledger = Ledger(catalogue, Policy(**THRESHOLDS | policy), self.now)
        self.reviser = self.new_reviser()

    def now(self):
        return rights.now() + self.offset

    def wait(self, **duration):
        self.offset += timedelta(**duration)

    def new_reviser(self):
        return Reviser(self.ledger, lambda upload: self.bucket.get(upload.key))

    def register(self, reference_id, data, **given):
        sha256 = self.catalogue.works.deposit(data, descriptors=False)
        return self.catalogue.enrol(reference_id, sha256, Rights(**given))

    def event(self, upload_id, **fields):
        now = self.now()
        defaults = {"bucket": "uploads", "key": upload_id, "uploaded_at": now, "received_at": now}
        return Upload(upload_id=upload_id, **defaults | fields)

    def check(self, data, scores=None):
        """With `scores`, by reference id, verification is taken to have found those."""
        picture, features = described(data)
        subject = pipeline.Subject(features, picture.frames.__getitem__)
        if scores is None:
            findings = pipeline.verify(
                subject, self.catalogue.follower.search(features), self.catalogue.subject
            )
        else:
            findings = [Finding(key, score, WHOLE, WHOLE) for key, score in scores.items()]
        return Checked(
            hashlib.sha256(data).hexdigest(), self.store.head(), features, findings, subject.pixels
        )

    def upload(self, upload_id, data, scores=None, cause="upload", **fields):
        self.bucket[upload_id] = data
        return self.ledger.issue(self.event(upload_id, **fields), self.check(data, scores), cause=cause)

    def revise(self):
        while self.reviser.step():
            pass

    def expire(self):
        while self.ledger.expire():
            pass

    def rows(self, *tables):
        return [(table, *row) for table in tables for row in records(self.store, table)]


def listen(store, monkeypatch):
    """The verdicts that the store is given to announce, from now on."""
    heard, commit = [], store.commit

    def listening(transaction):
        head = commit(transaction)
        heard.extend(json.loads(a.data) for a in transaction.announcements if a.type == "verdict.issued.v1")
        return head

    monkeypatch.setattr(store, "commit", listening)
    return heard
