"""Real Redis and MinIO, and the stages on them: in this process, or as Celery workers."""

import json
import time
import uuid

import pytest

from copyhound_workers import keys
from copyhound_workers.client import Client, Listener
from copyhound_workers.drain import Drainer
from copyhound_workers.local.servers import Servers
from copyhound_workers.local.workers import WorkerProcess
from copyhound_workers.messages import UploadCreated
from copyhound_workers.service import Service
from copyhound_workers.stages import STAGES

__all__ = ["cluster", "platform", "servers", "service", "settings", "stages"]


def eventually(condition, seconds=90):
    """The condition's first true value. The limit only ends a test that would otherwise hang."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return value


def make_settings(servers, **others):
    """A prefix and buckets of its own, and short waits."""
    name = uuid.uuid4().hex[:12]
    usual = {
        "prefix": name,
        "store_bucket": f"own-{name}",
        "buckets": (f"uploads-{name}",),
        "descriptors": "lazy",
        "lease_seconds": 1.5,
        "object_wait_seconds": 0.001,
    }
    return servers.settings(**usual | others)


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

    def answers(self):
        """(outcome, reference id) for each answer about the catalogue."""
        return [
            (event["type"].split(".")[2], event["data"]["reference_id"])
            for event in self.events(keys.CATALOGUE)
        ]

    def dead(self):
        return [event["data"] for event in self.events(keys.DEAD)]


class Stages:
    """The three stages in this process, each moving only when told to."""

    def __init__(self, service):
        self.extract, self.index, self.verify = (STAGES[name](service, name) for name in keys.INPUTS)

    def drain(self, *names):
        drainers = [Drainer(getattr(self, name)) for name in names or keys.INPUTS]
        while sum(drainer.drain(60) for drainer in drainers):
            pass

    def revise(self):
        self.verify.elect_reviser()
        while self.verify.revise():
            pass


class Cluster:
    """Celery workers, each a real process."""

    def __init__(self, settings, folder):
        self.settings, self.folder, self.workers = settings, folder, []

    def start(self, *names, **options):
        started = [
            WorkerProcess(name, self.settings, self.folder / f"{name}-{len(self.workers) + n}.log", **options)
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

    def close(self):
        for worker in self.workers:
            worker.kill()


@pytest.fixture(scope="session")
def servers(tmp_path_factory):
    with Servers(tmp_path_factory.mktemp("servers")).running() as running:
        yield running


@pytest.fixture
def settings(servers, request):
    """Parametrise it indirectly with a dictionary to change settings."""
    return make_settings(servers, **getattr(request, "param", {}))


@pytest.fixture
def service(settings):
    return make_service(settings)


@pytest.fixture
def platform(service):
    return Platform(service)


@pytest.fixture
def stages(service):
    return Stages(service)


@pytest.fixture
def cluster(service, tmp_path):
    """No worker runs until `start`."""
    cluster = Cluster(service.settings, tmp_path)
    yield cluster
    cluster.close()
