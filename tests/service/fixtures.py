"""Real Redis and MinIO, and the stages on them: in this process, or as Celery workers."""

import uuid

import pytest

from benchmarks.service_harness import Cluster, Platform, eventually, make_service
from copyhound_workers import keys
from copyhound_workers.drain import Drainer
from copyhound_workers.local.servers import Servers
from copyhound_workers.stages import STAGES
from tests.conftest import program

NOTIFIED_PREFIX = "notified"

__all__ = ["cat_registered", "cluster", "eventually", "platform", "servers", "service", "settings", "stages"]


def states(platform):
    return [
        (verdict["upload_id"], verdict["revision"], verdict["verdict"]) for verdict in platform.verdicts()
    ]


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


@pytest.fixture(scope="session")
def servers(tmp_path_factory):
    program("redis-server")
    program("minio")
    with Servers(tmp_path_factory.mktemp("servers"), notify_prefix=NOTIFIED_PREFIX).running() as running:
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
def cat_registered(service, photos):
    service.catalogue.enrol("cat", service.catalogue.works.deposit(photos["cat"], descriptors=False))


@pytest.fixture
def cluster(service, tmp_path):
    """No worker runs until `start`."""
    with Cluster(service.settings, tmp_path) as cluster:
        yield cluster
