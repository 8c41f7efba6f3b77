"""A platform and a cluster of real workers, for the service's benchmarks and its tests."""

import io
import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageOps

from copyhound.photos import shuffled_photos
from copyhound_workers import keys
from copyhound_workers.client import Client, Listener
from copyhound_workers.local.workers import WorkerProcess
from copyhound_workers.messages import UploadCreated
from copyhound_workers.service import Service


def eventually(condition, seconds=90):
    """The condition's first true value. The limit only ends a run that would otherwise hang."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"the condition did not hold within {seconds} s")
        time.sleep(0.05)
    return value


def sample_photos(folder, seed):
    """Twenty references by id, and 200 other files."""
    files = [path.read_bytes() for path in shuffled_photos([folder], seed)[:220]]
    return {f"work-{number}": data for number, data in enumerate(files[:20])}, files[20:]


def shrunk(data, side, mirrored=False):
    image = Image.open(io.BytesIO(data)).convert("RGB")
    image.thumbnail((side, side))
    file = io.BytesIO()
    (ImageOps.mirror(image) if mirrored else image).save(file, "JPEG", quality=80)
    return file.getvalue()


class Usage(NamedTuple):
    seconds: float = 0
    bytes: int = 0


def usage(processes):
    """CPU time and resident memory by name, each process with its children. Zero without /proc."""
    names = {process.pid: process.name for process in processes}
    used = dict.fromkeys(names.values(), Usage())
    for file in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            fields = file.read_text().rpartition(")")[2].split()
            if name := names.get(int(fields[3])):
                used[name] = Usage(
                    used[name].seconds + (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK"),
                    used[name].bytes + int(fields[21]) * os.sysconf("SC_PAGE_SIZE"),
                )
    return used


def make_service(settings):
    service = Service(settings)
    service.prepare()
    for bucket in settings.buckets:
        service.objects.make_bucket(bucket)
    return service


class Platform(Client):
    """The other side: keeps pictures in its own bucket, and reads what is published."""

    def __init__(self, service):
        super().__init__(service)
        self.service = service
        self.bucket = service.settings.buckets[0]

    def put(self, key, data):
        self.service.objects.write(key, data, self.bucket)

    def announce(self, upload_id, key=None, **fields):
        self.send(
            UploadCreated(**{"upload_id": upload_id, "bucket": self.bucket, "key": key or upload_id} | fields)
        )

    def upload(self, upload_id, data, **fields):
        self.put(upload_id, data)
        self.announce(upload_id, **fields)

    def send_raw(self, text, stream=keys.UPLOADS):
        self.service.database.redis.xadd(self.service.database.key(stream), {"event": text})

    def send_event(self, kind, data, stream=keys.UPLOADS, event_id="e1"):
        envelope = {"specversion": "1.0", "id": event_id, "source": "/test", "type": f"copyhound.{kind}"}
        self.send_raw(json.dumps(envelope | {"data": data}), stream)

    def events(self, stream):
        return list(Listener(self.service.database, stream).events())

    def verdicts(self, upload_id=None):
        verdicts = (event["data"] for event in self.events(keys.VERDICTS))
        return [verdict for verdict in verdicts if upload_id in (None, verdict["upload_id"])]

    def latest(self, upload_id):
        return self.verdicts(upload_id)[-1]

    def end_leases(self):
        """As if much time had passed since each pending entry was last touched."""
        database = self.service.database
        for key in map(database.key, keys.WORK_STREAMS):
            for held in database.redis.xpending_range(key, keys.GROUP, "-", "+", 1000):
                database.redis.xclaim(key, keys.GROUP, held["consumer"], 0, [held["message_id"]], idle=10**10)

    def answers(self):
        """(outcome, reference id) for each answer about the catalogue."""
        return [
            (event["type"].split(".")[2], event["data"]["reference_id"])
            for event in self.events(keys.CATALOGUE)
        ]

    def dead(self):
        return [event["data"] for event in self.events(keys.DEAD)]


class Cluster:
    """Celery workers, each a real process."""

    def __init__(self, settings, folder):
        self.settings, self.folder, self.workers = settings, folder, []

    def start(self, *names, settings=None, **options):
        started = [
            WorkerProcess(
                name,
                settings or self.settings,
                self.folder / f"{name}-{len(self.workers) + n}.log",
                **options,
            )
            for n, name in enumerate(names or keys.INPUTS)
        ]
        self.workers += started
        for worker in started:
            worker.start()
        for worker in started:
            worker.wait_until_ready()
        return started

    def logs(self):
        return "".join(worker.log.read_text() for worker in self.workers)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for worker in self.workers:
            worker.kill()
