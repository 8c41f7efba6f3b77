import shutil

import pytest

from copyhound.cache import cache_directory
from copyhound.catalogue.works import Works
from copyhound_workers.objects import SNAPSHOTS
from copyhound_workers.snapshots import Snapshots
from copyhound_workers.stages import Index
from tests.service.fixtures import states

pytestmark = pytest.mark.parametrize(
    "settings", [{"snapshot_changes": 1, "upkeep_seconds": 0.002}], indirect=True, ids=[""]
)


def stored(service):
    return [listed.key for listed in service.objects.list(service.objects.own, SNAPSHOTS)]


@pytest.fixture
def saved(service, platform, stages, photos):
    """Two snapshots have been saved, and one more reference came after them."""
    for name in ("cat", "coffee", "rocket"):
        for duty in stages.index.duties():
            duty.run()
        platform.register(photos[name], name)
        stages.drain()
        stages.revise()
    shutil.rmtree(cache_directory())


def test_a_new_replica_starts_from_the_snapshot_and_the_log(service, saved, monkeypatch):
    read, original = [], Works.read_features
    monkeypatch.setattr(Works, "read_features", lambda works, sha: read.append(sha) or original(works, sha))
    follower = Snapshots(service).follower()
    assert (follower.sequence, follower.catch_up(), len(follower.index), len(read)) == (2, 3, 3, 1)
    assert len(stored(service)) == 1
    assert service.store.changes(0) == [(2, "coffee"), (3, "rocket")]


@pytest.mark.parametrize("harm", ["deleted", "cut short", "altered"])
def test_a_harmed_snapshot_is_rebuilt_and_replaced(service, platform, stages, saved, copies, harm):
    (name,) = stored(service)
    data = service.store.read_blob(name)
    middle = len(data) // 2
    if harm == "deleted":
        service.store.delete_blob(name)
    else:
        service.store.write_blob(
            name, data[:middle] + (b"\xaa" * (len(data) - middle) if harm == "altered" else b"")
        )
    service.settings = service.settings.model_copy(update={"snapshot_changes": 1000})
    stages.index = Index(service, "new")
    for upload in ("cat", "coffee"):
        platform.upload(upload, copies[upload])
    stages.drain()
    assert states(platform) == [("cat", 1, "violation"), ("coffee", 1, "violation")]
    for duty in stages.index.duties():
        duty.run()
    shutil.rmtree(cache_directory())
    assert Snapshots(service).follower().sequence == 3
