"""Sends uploads through real workers while killing them and their servers, and checks every verdict.

    python -m benchmarks.service_faults --photos FOLDER [--uploads 10000] [--kills 3] [--seed 0]

Each kind of worker, Redis and MinIO get SIGKILL `--kills` times, at random moments, while references are
registered and withdrawn. Each upload must get exactly one first verdict, equal to what the engine alone
gives for the catalogue at the sequence number that the verdict names.
"""

import argparse
import json
import os
import random
import sys
import tempfile
import time
from collections import Counter, defaultdict
from datetime import datetime
from functools import cache
from pathlib import Path

from benchmarks.service_harness import Cluster, Platform, eventually, make_service, sample_photos, shrunk
from benchmarks.service_poisonable import DEADLY, LAUNCHER
from copyhound import pipeline
from copyhound.catalogue import Catalogue, Rights
from copyhound.errors import UnreadableError
from copyhound.pictures import decode
from copyhound.verdicts import Verdict, judge
from copyhound_workers import keys
from copyhound_workers.client import Listener
from copyhound_workers.local.servers import Servers
from copyhound_workers.messages import ReferenceWithdrawn
from copyhound_workers.status import survey

RIGHTS = Rights(published_at="2000-01-01")
VICTIMS = ("extract", "index", "verify", "redis", "minio")


class QuietRun:
    """The engine in this process, with no queue and no fault."""

    def __init__(self, folder, references, files):
        self._catalogue = Catalogue.open(folder, create=True)
        self._references, self._files = references, files
        self._subject, self._findings = cache(self._describe), cache(self._compare)

    def apply(self, outcome, name):
        if outcome == "indexed":
            self._catalogue.register(name, self._references[name], RIGHTS)
        else:
            self._catalogue.withdraw(name)

    def verdict(self, key):
        if self._files[key].endswith(DEADLY):
            return Verdict.unreadable("crashed", None)
        try:
            features = self._subject(key).features
        except UnreadableError as error:
            return Verdict.unreadable(error.reason, error.detail)
        findings = self._findings(
            key, tuple(pipeline.worth_verifying(self._catalogue.follower.search(features)))
        )
        return judge(findings, self._catalogue.references(finding.reference_id for finding in findings))

    def _describe(self, key):
        return pipeline.upload_subject(decode(self._files[key]))

    def _compare(self, key, candidates):
        return pipeline.verify(self._subject(key), candidates, self._catalogue.subject)


def essence(verdict):
    return {field: verdict[field] for field in ("verdict", "reason", "matches")}


class FaultRun:
    def __init__(self, servers, cluster, references, others, seed):
        self.random = random.Random(seed)
        self.platform = Platform(make_service(cluster.settings))
        self.references = references
        self.files = {f"other-{number}": shrunk(data, 160) for number, data in enumerate(others)}
        self.files |= {f"copy-{name}": shrunk(data, 320, mirrored=True) for name, data in references.items()}
        self.files |= {"deadly": self.files["other-0"] + DEADLY, "garbage": b"not a picture"}
        for key, data in self.files.items():
            self.platform.put(key, data)
        workers = cluster.start("extract", "index", "index", "verify", launcher=LAUNCHER)
        self.processes = [servers.redis, servers.minio, *workers]
        self.listener = Listener(self.platform.service.database, keys.VERDICTS)
        self.sent, self.sent_at, self.verdicts = {}, {}, defaultdict(list)
        self.registered, self.changes, self.repeats, self.resumed = set(), 0, 0, defaultdict(list)

    def hear(self, seconds=0):
        for event in self.listener.events(seconds):
            self.verdicts[event["data"]["upload_id"]].append(event["data"])

    def wait_for(self, condition):
        eventually(lambda: self.hear() or condition(), 180)

    def send(self, key=None):
        if key is None:
            kind = self.random.choices(("other", "copy", "garbage"), (97, 2, 1))[0]
            key = self.random.choice([key for key in self.files if key.startswith(kind)])
        upload_id = f"upload-{len(self.sent)}"
        self.sent[upload_id], self.sent_at[upload_id] = key, time.time()
        self.platform.announce(upload_id, key)
        return upload_id

    def repeat(self):
        upload_id = f"upload-{max(len(self.sent) - self.random.randint(1, 300), 0)}"
        if self.sent.get(upload_id, "deadly") != "deadly":
            self.platform.announce(upload_id, self.sent[upload_id])
            self.repeats += 1

    def change_catalogue(self, name=None):
        """With copies of that reference on both sides of the change, to race it."""
        self.wait_for(lambda: len(self.platform.answers()) == self.changes)
        racing, name = name is None, name or self.random.choice(sorted(self.references))
        if racing:
            self.send(f"copy-{name}")
        if name in self.registered:
            self.platform.send(ReferenceWithdrawn(reference_id=name))
        else:
            self.platform.register(self.references[name], name, RIGHTS)
        if racing:
            self.send(f"copy-{name}")
        self.registered ^= {name}
        self.changes += 1

    def kill(self, victim):
        """Resuming lasts from the restart to the verdict on a later copy, which needs every part."""
        process = self.random.choice([process for process in self.processes if process.name == victim])
        for _ in range(8):  # So that there is work to interrupt.
            self.send()
        time.sleep(self.random.uniform(0, 0.05))
        process.kill()
        time.sleep(self.random.uniform(0.1, 1))
        restarted = time.monotonic()
        process.start()
        process.wait_until_ready()
        probe = self.send(f"copy-{self.random.choice(sorted(self.references))}")
        self.wait_for(lambda: probe in self.verdicts)
        self.resumed[victim].append(round(time.monotonic() - restarted, 1))

    def run(self, uploads, kills, changes, poisons, under_way=200):
        for name in sorted(self.references)[::2]:
            self.change_catalogue(name)
        actions = [lambda victim=victim: self.kill(victim) for victim in VICTIMS] * kills
        actions += [self.change_catalogue] * changes
        moments = [self.random.randrange(uploads) for _ in actions]
        # Early, because finding a poisonous file out takes four leases.
        moments += [self.random.randrange(uploads // 2) for _ in range(poisons)]
        actions += [lambda: self.send("deadly")] * poisons
        plan = sorted(zip(moments, actions, strict=True), key=lambda planned: -planned[0])
        while plan or len(self.sent) < uploads:
            if plan and plan[-1][0] <= len(self.sent):
                plan.pop()[1]()
            elif len(self.sent) - len(self.verdicts) >= under_way:
                self.wait_for(lambda: len(self.sent) - len(self.verdicts) < under_way)
            elif self.random.random() < 0.05:
                self.repeat()
            else:
                self.send()
        service = self.platform.service
        self.wait_for(lambda: self.sent.keys() <= self.verdicts.keys())
        self.wait_for(lambda: not any(stream.backlog for stream in survey(service).streams))
        self.hear()

    def faults(self, quiet):
        """Each way in which the run fell short. Every answer about the catalogue was one change of it."""
        at_sequence, faults = defaultdict(list), []
        for upload_id in self.sent:
            verdicts = self.verdicts[upload_id]
            history = [(verdict["revision"], verdict["cause"] == "upload") for verdict in verdicts]
            if history != [(revision, revision == 1) for revision in range(1, len(verdicts) + 1)]:
                faults.append(f"{upload_id} has the revisions {history}")
            at_sequence[verdicts[0]["catalogue_sequence"]].append(verdicts[0])
        for sequence, change in enumerate([None, *self.platform.answers()]):
            if change:
                quiet.apply(*change)
            wanted = cache(lambda key: essence(quiet.verdict(key).model_dump(mode="json")))
            faults += [
                f"{got['upload_id']} at {sequence} is {essence(got)}, not {wanted(got['key'])}"
                for got in at_sequence.pop(sequence, ())
                if essence(got) != wanted(got["key"])
            ]
        faults += [f"verdicts name the unknown sequence number {sequence}" for sequence in at_sequence]
        dead = sorted(letter["upload_id"] for letter in self.platform.dead())
        if dead != sorted(upload_id for upload_id, key in self.sent.items() if key == "deadly"):
            faults.append(f"the dead letters are about {dead}")
        return faults

    def longest_wait(self):
        return max(
            datetime.fromisoformat(self.verdicts[upload_id][0]["issued_at"]).timestamp() - sent_at
            for upload_id, sent_at in self.sent_at.items()
            if self.sent[upload_id] != "deadly"
        )


def fault_run(folder, references, others, *, uploads, kills, changes, poisons, seed, **settings):
    servers = Servers(folder / "servers")
    usual = {"buckets": ("uploads",), "descriptors": "lazy", "snapshot_changes": 5, "upkeep_seconds": 2}
    with servers.running(), Cluster(servers.settings(**usual | settings), folder) as cluster:
        run, started = FaultRun(servers, cluster, references, others, seed), time.monotonic()
        run.run(uploads, kills, changes, poisons)
        seconds = time.monotonic() - started
        for worker in cluster.workers:
            worker.kill()
        return {
            "uploads": len(run.sent),
            "sent_twice": run.repeats,
            "poisonous": poisons,
            "catalogue_changes": run.changes,
            "first_verdicts": dict(Counter(verdicts[0]["verdict"] for verdicts in run.verdicts.values())),
            "later_revisions": sum(len(verdicts) - 1 for verdicts in run.verdicts.values()),
            "seconds": round(seconds),
            "seconds_to_resume": dict(run.resumed),
            "longest_wait_seconds": round(run.longest_wait(), 1),
            "faults": run.faults(QuietRun(folder / "quiet", references, run.files)),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--photos", type=Path, required=True, help="at least 220 unrelated photos")
    for name, default in {"uploads": 10_000, "kills": 3, "changes": 20, "poisons": 5, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = vars(parser.parse_args())
    references, others = sample_photos(options.pop("photos"), options["seed"])
    with tempfile.TemporaryDirectory() as folder:
        os.environ["COPYHOUND_CACHE"] = f"{folder}/cache"
        report = fault_run(Path(folder), references, others, **options)
    print(json.dumps(report, indent=2))
    sys.exit(bool(report["faults"]))


if __name__ == "__main__":
    main()
