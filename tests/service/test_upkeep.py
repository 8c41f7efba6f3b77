import time
from datetime import timedelta

import pytest

from copyhound.catalogue.rights import now
from copyhound.moderation import Ledger
from copyhound_workers import keys, upkeep
from copyhound_workers.objects import INBOX, SCRATCH
from copyhound_workers.status import survey

AT_ONCE = 1e-9
pytestmark = [
    pytest.mark.usefixtures("cat_registered"),
    pytest.mark.parametrize(
        "settings",
        [{"retention_hours": AT_ONCE, "dead_days": AT_ONCE, "past_days": AT_ONCE}],
        indirect=True,
        ids=[""],
    ),
]


def length(service, stream):
    return service.database.redis.xlen(service.database.key(stream))


def trim(service):
    time.sleep(0.005)
    upkeep.trim_streams(service)


def test_trimming_spares_what_a_group_has_not_read_or_acknowledged(service, platform, stages, blank):
    redis, verdicts = service.database.redis, service.database.key(keys.VERDICTS)
    redis.xgroup_create(verdicts, "shop", "0", mkstream=True)
    for name in "abc":
        platform.upload(name, blank)
    trim(service)
    assert length(service, keys.UPLOADS) == 3
    stages.drain()
    ((_, (first, _second)),) = redis.xreadgroup("shop", "one", {verdicts: ">"}, 2)
    redis.xack(verdicts, "shop", first[0])
    trim(service)
    assert ([verdict["upload_id"] for verdict in platform.verdicts()], length(service, keys.UPLOADS)) == (
        ["b", "c"],
        0,
    )
    assert [(reader.group, reader.oldest_seconds > 0) for reader in survey(service).readers] == [
        ("shop", True)
    ]


def test_trimming_spares_what_is_within_the_retention(service, platform, stages, blank):
    platform.upload("a", blank)
    stages.drain()
    service.settings = service.settings.model_copy(update={"retention_hours": 1})
    trim(service)
    assert (length(service, keys.UPLOADS), length(service, keys.VERDICTS)) == (1, 1)


def test_abandoned_objects_go_but_not_a_file_that_waits(service, platform, stages, blank):
    def names(prefix):
        return [listed.key for listed in service.objects.list(service.objects.own, prefix)]

    service.store.write_blob(SCRATCH + "abandoned", b"")
    platform.submit(blank, "a")
    upkeep.tidy_objects(service)
    stages.drain()
    assert (platform.latest("a")["verdict"], names(SCRATCH)) == ("clear", [])
    upkeep.tidy_objects(service, margin=timedelta(0))
    assert (names(INBOX), len(names("originals/"))) == ([], 1)


def test_redis_holds_no_more_after_many_rounds_than_after_one(service, platform, stages, blank, copies):
    redis = service.database.redis
    sizes = {
        b"hash": redis.hlen,
        b"zset": redis.zcard,
        b"stream": redis.xlen,
        b"list": redis.llen,
        b"string": lambda _: 1,
    }

    def items_after_a_round(number):
        for upload in range(10):
            platform.upload(f"{number}-{upload}", blank if upload else copies["cat"])
        platform.send_raw("malformed")
        stages.drain()
        later = Ledger(service.catalogue, service.ledger.policy, lambda: now() + timedelta(days=400))
        while later.expire():
            pass
        trim(service)
        return sum(sizes[redis.type(key)](key) for key in redis.scan_iter(service.database.key("*")))

    counts = [items_after_a_round(number) for number in range(4)]
    assert counts == [counts[0]] * 4
