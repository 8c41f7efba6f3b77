"""What only real Celery processes can show."""

import json
import shutil
from collections import Counter

import numpy as np
import pytest

from benchmarks.service_harness import eventually
from benchmarks.service_poisonable import ENDLESS, LAUNCHER
from copyhound import weights
from copyhound.errors import CopyhoundError
from copyhound_workers import keys
from copyhound_workers.status import survey
from tests.service.fixtures import states

pytestmark = pytest.mark.usefixtures("cat_registered")


def backlog(service, name):
    return next(stream.backlog for stream in survey(service).streams if stream.name == name)


@pytest.mark.parametrize("settings", [{"descriptors": "all"}], indirect=True)
def test_nothing_is_published_without_verify_which_then_drains_the_backlog(
    service, platform, cluster, photos, copies
):
    cluster.start("extract", "index")
    platform.upload("copy", copies["cat"])
    platform.upload("other", photos["coffee"])
    eventually(lambda: backlog(service, keys.TO_VERIFY) == 2)
    assert platform.verdicts() == []
    cluster.start("verify")
    eventually(lambda: len(platform.verdicts()) == 2)
    assert states(platform) == [("copy", 1, "violation"), ("other", 1, "clear")]
    for worker in cluster.workers:
        worker.ask_to_stop()
    assert [worker.wait() for worker in cluster.workers] == [0, 0, 0]
    lines = [json.loads(line) for line in cluster.logs().splitlines()]
    assert [line["stage"] for line in lines if line.get("upload_id") == "copy"] == [
        "extract",
        "index",
        "verify",
    ]


@pytest.mark.parametrize("settings", [{"descriptors": "all", "lease_seconds": 3600}], indirect=True)
def test_sigterm_in_mid_batch_loses_nothing_and_holds_no_lease(service, platform, cluster, stages, photos):
    (extract,) = cluster.start("extract")
    platform.put("picture", photos["coffee"])
    for number in range(64):
        platform.announce(str(number), "picture")
    eventually(lambda: "described" in cluster.logs())
    assert extract.stop() == 0
    described = cluster.logs().count('"described"')
    assert (backlog(service, keys.TO_INDEX), backlog(service, keys.UPLOADS)) == (described, 64 - described)
    stages.drain()
    assert sorted(states(platform)) == sorted((str(number), 1, "clear") for number in range(64))


@pytest.mark.parametrize("settings", [{"time_limit_seconds": 0.5, "lease_seconds": 0.5}], indirect=True)
def test_a_file_that_hangs_its_worker_is_given_up(service, platform, cluster, stages, blank):
    platform.upload("endless", blank + ENDLESS)
    platform.upload("innocent", blank)
    cluster.start("extract", launcher=LAUNCHER)
    eventually(lambda: backlog(service, keys.UPLOADS) == 0, 240)
    stages.drain("index", "verify")
    assert sorted(states(platform)) == [("endless", 1, "unreadable"), ("innocent", 1, "clear")]
    assert [letter["upload_id"] for letter in platform.dead()] == ["endless"]


def test_workers_outlast_a_full_redis(service, platform, cluster, copies, blank):
    extract, *others = cluster.start()
    extract.stop()
    for number in range(20):
        platform.upload(str(number), blank if number else copies["cat"])
    service.database.redis.config_set("maxmemory", 1)
    try:
        extract.start()
        eventually(lambda: "OOM" in cluster.logs() or "maxmemory" in cluster.logs())
        assert (platform.verdicts(), survey(service).intake_paused) == ([], True)
    finally:
        service.database.redis.config_set("maxmemory", 0)
    eventually(lambda: len(platform.verdicts()) == 20)
    assert Counter(state[1:] for state in states(platform)) == {(1, "violation"): 1, (1, "clear"): 19}
    assert [worker.running for worker in (extract, *others)] == [True] * 3


@pytest.fixture
def other_model(tmp_path):
    """Every bit of its hashes is inverted, so comparing codes across the two models would miss a copy."""
    folder = shutil.copytree(weights.FOLDER, tmp_path / "weights")
    with np.load(folder / "hash.npz") as file:
        arrays = dict(file)
    np.savez(folder / "hash.npz", **arrays | {name: -arrays[name] for name in ("weights", "bias")})
    return {"COPYHOUND_WEIGHTS": str(folder)}


def test_a_new_model_takes_over_under_load_and_revises_nothing(
    service, platform, cluster, other_model, copies, blank
):
    platform.put("copy", copies["cat"])
    platform.put("blank", blank)
    wanted = []

    def load():
        for key, verdict in (("copy", "violation"), ("blank", "clear")) * 2:
            wanted.append((str(len(wanted)), 1, verdict))
            platform.announce(wanted[-1][0], key)

    old = cluster.start()
    for worker in (old[0], old[2], old[1]):
        load()
        cluster.start(worker.name, environment=other_model)
        load()
        assert worker.stop() == 0
    load()
    eventually(lambda: len(platform.verdicts()) == len(wanted))
    assert sorted(states(platform)) == sorted(wanted)
    first, last = (platform.latest(wanted[position][0])["model_version"] for position in (0, -2))
    assert first == weights.model_version() != last


def test_a_worker_with_broken_weights_stops_and_condemns_nothing(
    platform, cluster, other_model, blank, tmp_path
):
    (tmp_path / "weights" / "finder.onnx").write_bytes(b"damaged")
    platform.upload("a", blank)
    with pytest.raises(CopyhoundError, match="could not load"):
        cluster.start("extract", environment=other_model)
    assert (platform.dead(), backlog(platform.service, keys.UPLOADS)) == ([], 1)


def test_a_worker_refuses_a_redis_that_evicts(service, cluster):
    service.database.redis.config_set("maxmemory-policy", "allkeys-lru")
    try:
        with pytest.raises(CopyhoundError, match="allkeys-lru, not noeviction"):
            cluster.start("index")
    finally:
        service.database.redis.config_set("maxmemory-policy", "noeviction")
