"""Shows whether the service's memory stays flat, by running it for many times its retention.

    python -m benchmarks.service_memory --photos FOLDER [--uploads 30000] [--life 15]

Every record, fingerprint and stream entry is kept for `--life` seconds in place of days. The uploads are
small, so that many pass in a short time; 2% are copies. Each line gives the resident memory in MB.
"""

import argparse
import os
import random
import tempfile
import time
from pathlib import Path

from benchmarks.service_harness import (
    Cluster,
    Platform,
    eventually,
    make_service,
    sample_photos,
    shrunk,
    usage,
)
from copyhound.catalogue import Rights
from copyhound_workers import keys
from copyhound_workers.local.servers import Servers
from copyhound_workers.status import survey

LINES = 10
UNDER_WAY = 200


def short_lived(servers, seconds):
    days = seconds / 86_400
    return servers.settings(
        **dict.fromkeys(("past_days", "duplicate_days", "evidence_days"), days),
        retention_hours=24 * days,
        reconcile_hours=days,
        upkeep_seconds=1,
        buckets=("uploads",),
        descriptors="lazy",
    )


def measure(folder, references, others, uploads, life):
    servers = Servers(folder / "servers")
    settings = short_lived(servers, life)
    with servers.running(), Cluster(settings, folder) as cluster:
        platform = Platform(service := make_service(settings))
        processes, database = [*cluster.start(), servers.minio, servers.redis], service.database
        for name, data in references.items():
            platform.register(data, name, Rights(published_at="2000-01-01"))
            platform.put(name, shrunk(data, 320, mirrored=True))
        for number, data in enumerate(others):
            platform.put(str(number), shrunk(data, 160))
        eventually(lambda: service.store.head() == len(references))

        def answered():
            return int(database.redis.hget(database.key(keys.TALLIES), f"answered {keys.TO_VERIFY}") or 0)

        names, started, chance = [process.name for process in processes], time.monotonic(), random.Random(0)
        print(f"| uploads | seconds | {' | '.join(names)} | Redis's data |\n{'|--:' * (len(names) + 3)}|")
        for sent in range(1, uploads + 1):
            is_copy = chance.random() < 0.02
            key = chance.choice(sorted(references)) if is_copy else str(chance.randrange(len(others)))
            platform.announce(f"upload-{sent}", key)
            if sent % 50 == 0:
                eventually(lambda sent=sent: sent - answered() < UNDER_WAY)
            if sent % (uploads // LINES) == 0:
                resident = " | ".join(f"{each.bytes / 1e6:.0f}" for each in usage(processes).values())
                seconds, held = time.monotonic() - started, database.memory()[0] / 1e6
                print(f"| {sent:,} | {seconds:.0f} | {resident} | {held:.1f} |", flush=True)
        eventually(lambda: answered() == uploads)
        print(f"\nVerdicts: {survey(service).verdicts}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--photos", type=Path, required=True, help="at least 220 unrelated photos")
    parser.add_argument("--uploads", type=int, default=30_000)
    parser.add_argument("--life", type=float, default=15)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["COPYHOUND_CACHE"] = f"{folder}/cache"
        measure(Path(folder), *sample_photos(options.photos, 0), options.uploads, options.life)


if __name__ == "__main__":
    main()
