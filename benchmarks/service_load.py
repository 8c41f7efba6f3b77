"""Measures the service's throughput and delay beside `scan`'s, with the servers on the same cores.

    python -m benchmarks.service_load --references CATALOGUE_OR_FOLDER --uploads FOLDER [--peer ONNX]

The uploads are the folder's photos, less those that match a reference, with 2% edited copies among them.
To start quickly, the service gets the catalogue's records and index, and the object store only the blobs
that this run reads from it. Delays are between the times that Redis gave the event and the verdict.
"""

import argparse
import io
import json
import math
import multiprocessing
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import structlog

from benchmarks.material import camera_sized, edited, repost, thumbnail
from benchmarks.service_harness import Cluster, Platform, eventually, make_service, usage
from copyhound.catalogue import Catalogue, IndexFollower, Rights
from copyhound.catalogue.catalogue import REFERENCES
from copyhound.catalogue.store import Transaction
from copyhound.moderation import Reviser
from copyhound.moderation.past import PAST
from copyhound.moderation.uploads import UPLOADS
from copyhound.photos import shuffled_photos
from copyhound.pictures import decode
from copyhound.scanning import Scanner
from copyhound.threads import cores, use_one_thread
from copyhound_workers import keys
from copyhound_workers.local.servers import Servers
from copyhound_workers.local.workers import COPYHOUND
from copyhound_workers.queue import position
from copyhound_workers.snapshots import Snapshots

SINGLES = 10
COPY_EVERY = 50


def is_copy(number):
    return number % COPY_EVERY == COPY_EVERY // 2


def write_uploads(folder, catalogue, photos, count):
    folder.mkdir()
    references, choose = list(catalogue), random.Random(0).choice
    for number, path in enumerate(islice(cycle(photos), count)):
        data = (
            edited(io.BytesIO(catalogue.works.preview(choose(references).sha256)), repost)
            if is_copy(number)
            else path.read_bytes()
        )
        (folder / f"{number:06}.jpg").write_bytes(data)
    return sorted(folder.iterdir())


def rehearse(folder, uploads):
    """The blobs that checking these uploads reads. Deletes photos that turn out to copy a reference."""
    catalogue, names = Catalogue.open(folder), set()
    read, scanner = catalogue.store.read_blob, Scanner(catalogue)
    catalogue.store.read_blob = lambda name: names.add(name) or read(name)
    for upload in uploads:
        if scanner.check(upload).matches and isinstance(upload, Path) and not is_copy(int(upload.stem)):
            upload.unlink()
    return {name for name in names if read(name) is not None}


def features_and_previews(catalogue):
    blobs = catalogue.folder / "blobs"
    return {
        path.relative_to(blobs).as_posix()
        for pattern in ("features/*/*/*", "previews/*/*")
        for path in blobs.glob(pattern)
    }


def keep_share_of_copies(uploads):
    """The rehearsal has removed some of the other photos."""
    copies = [path for path in uploads if is_copy(int(path.stem))]
    wanted = math.ceil((len(uploads) - len(copies)) / (COPY_EVERY - 1))
    for path in random.Random(0).sample(copies, max(len(copies) - wanted, 0)):
        path.unlink()


def scan_rate(catalogue, uploads):
    """Uploads a second once every core is at work, and the verdicts."""
    command = [*COPYHOUND, "scan", catalogue.folder, uploads, "--format", "jsonl"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as scan:
        lines = [(time.perf_counter(), line) for line in scan.stdout]
    steady = lines[len(lines) // 3 :]
    return (len(steady) - 1) / (steady[-1][0] - steady[0][0]), [
        json.loads(line)["verdict"] for _, line in lines
    ]


def copy_records(catalogue, service):
    references = list(catalogue)
    for start in range(0, len(references), 1000):
        page = {each.id: each.model_dump_json() for each in references[start : start + 1000]}
        service.store.commit(
            Transaction(writes={(REFERENCES, key): page[key] for key in page}, changed=list(page))
        )
    follower = IndexFollower(service.catalogue)
    follower.index, follower.sequence = catalogue.follower.index, service.store.head()
    Snapshots(service).save_when_due(follower)
    reviser = Reviser(service.ledger, service.fetch)
    while reviser.step():
        pass


def describe_with_peer(model, uploads):
    """Uploads a second on one core. The peer only decodes and describes: it searches nothing."""
    from copyhound.benchmarking.detectors import onnx_descriptor

    describe = onnx_descriptor(model)
    describe(decode(uploads[0].read_bytes()).pixels)
    started = time.perf_counter()
    for path in uploads:
        describe(decode(path.read_bytes()).pixels)
    return len(uploads) / (time.perf_counter() - started)


def on_every_core(task, shares):
    with ProcessPoolExecutor(cores(), multiprocessing.get_context("spawn")) as pool:
        return list(pool.map(task, shares))


def redis_bytes_each(database):
    """By the setting that says how long they are kept."""
    past = [name(table) for table in (UPLOADS, PAST) for name in (database.key.table, database.key.order)]
    kept = {"past_days": past, "retention_hours": map(database.key, (keys.UPLOADS, keys.VERDICTS))}
    uploads = database.redis.hlen(database.key.table(UPLOADS))
    return {
        setting: sum(database.redis.memory_usage(key, samples=0) for key in names) // uploads
        for setting, names in kept.items()
    }


def percentiles(milliseconds):
    ninety_ninth = statistics.quantiles(milliseconds, n=100, method="inclusive")[98]
    return {
        "count": len(milliseconds),
        "median_ms": statistics.median(milliseconds),
        "p99_ms": round(ninety_ninth),
        "longest_ms": max(milliseconds),
    }


def upload_id_of(turn, number):
    """As long as a real one, since ids count towards Redis's memory."""
    return str(uuid.uuid5(uuid.NAMESPACE_URL, f"{turn}/{number}"))


class Load:
    def __init__(self, platform, names):
        self.platform, self.names, self.rounds = platform, names, 0
        self.redis, self.key = platform.service.database.redis, platform.service.database.key

    def times(self, stream, field):
        """When Redis took the first event about each upload or reference."""
        entries = reversed(self.redis.xrange(self.key(stream)))
        return {json.loads(fields[b"event"])["data"][field]: position(entry)[0] for entry, fields in entries}

    def send(self, names, rate=None):
        """All at once, or at random with that mean rate. Gives the times of each event and verdict."""
        self.rounds += 1
        ids = {upload_id_of(self.rounds, number): name for number, name in enumerate(names)}
        before, due, gap = self.redis.xlen(self.key(keys.VERDICTS)), time.perf_counter(), random.Random(0)
        for upload_id, name in ids.items():
            if rate:
                due += gap.expovariate(rate)
                time.sleep(max(due - time.perf_counter(), 0))
            self.platform.announce(upload_id, name)
        eventually(lambda: self.redis.xlen(self.key(keys.VERDICTS)) >= before + len(ids), 600)
        issued = eventually(
            lambda: (times := self.times(keys.VERDICTS, "upload_id")).keys() >= ids.keys() and times
        )
        sent = self.times(keys.UPLOADS, "upload_id")
        return [(sent[upload_id], issued[upload_id]) for upload_id in ids]

    def throughput(self, names, processes):
        before, spans = usage(processes), self.send(names)
        spent = {name: used.seconds - before[name].seconds for name, used in usage(processes).items()}
        return {
            "count": len(spans),
            "per_second": round(1000 * len(spans) / (max(end for _, end in spans) - spans[0][0]), 1),
            "cpu_ms_each": {name: round(1000 * seconds / len(spans), 2) for name, seconds in spent.items()},
        }

    def of_files(self, files, processes):
        names = [f"file-{self.rounds}-{number}" for number in range(len(files))]
        for name, data in zip(names, files, strict=True):
            self.platform.put(name, data)
        return self.throughput(list(islice(cycle(names), max(len(names), 20))), processes)

    def delay(self, names, rate):
        return {
            "per_second": round(rate, 1),
            **percentiles([end - start for start, end in self.send(names, rate)]),
        }

    def during_import(self, photos):
        """Single registrations, each followed by a copy of it, while another holder's import runs."""
        platform, singles = self.platform, photos[:SINGLES]
        for number, path in enumerate(photos[SINGLES:]):
            platform.register(path.read_bytes(), f"import-{number}", Rights(holder="Archive"), bulk=True)
        for number, path in enumerate(singles):
            name = f"single-{number}"
            platform.register(path.read_bytes(), name, Rights(holder="Studio"))
            eventually(lambda name=name: name in self.times(keys.CATALOGUE, "reference_id"))
            platform.upload(name, edited(path, repost))
        delay = self.delay(self.names[:50], 25)
        asked, answered = (self.times(stream, "reference_id") for stream in (keys.REFERENCES, keys.CATALOGUE))
        waits = [answered[name] - asked[name] for name in asked]
        named = {
            (verdict["upload_id"], match["reference_id"])
            for verdict in platform.verdicts()
            if verdict["revision"] == 1
            for match in verdict["matches"]
        }
        return {
            "registration_median_ms": statistics.median(waits),
            "registration_longest_ms": max(waits),
            "copies_matched": f"{sum((name, name) in named for name in asked)} of {len(asked)}",
            "upload_delay": delay,
            "import_left": len(photos) - len(answered),
        }


def measure(folder, catalogue, photos, count, peer):
    spare = min(len(photos) // 4, 600)
    paths, few = write_uploads(folder / "uploads", catalogue, photos[spare:], count), max(count // 6, 2)
    shares = [paths[:few], *(paths[few + start :: cores()] for start in range(cores()))]
    sized = {
        "thumbnails": [edited(path, thumbnail) for path in photos[spare : spare + few]],
        "24_megapixels": [edited(path, camera_sized) for path in photos[spare : spare + 2]],
    }
    shares += [*sized.values(), [edited(path, repost) for path in photos[:SINGLES]]]
    cold, *rest = on_every_core(partial(rehearse, catalogue.folder), shares)
    keep_share_of_copies([path for path in paths if path.exists()])
    few, paths = sum(path.exists() for path in paths[:few]), [path for path in paths if path.exists()]
    rate, scanned = scan_rate(catalogue, folder / "uploads")
    yield "references", len(catalogue)
    yield "copies", sum(is_copy(int(path.stem)) for path in paths)
    yield "verdicts", dict(Counter(scanned))
    yield "cores", cores()
    yield "scan_per_second", round(rate, 1)
    if peer:
        rates = on_every_core(partial(describe_with_peer, peer), [paths[:few]] * cores())
        yield "peer_per_second", round(sum(rates), 1)

    servers = Servers(folder / "servers")
    settings = servers.settings(buckets=("uploads",), descriptors="lazy")
    with servers.running(), Cluster(settings, folder) as cluster:
        platform = Platform(service := make_service(settings))
        load, read = Load(platform, [path.name for path in paths]), catalogue.store.read_blob
        blobs = cold.union(*rest)
        # Evidence is made from previews that are read past the cache.
        stored = cold | {name for name in blobs if name.startswith("previews/")}
        with ThreadPoolExecutor(4) as threads:
            list(threads.map(lambda path: platform.put(path.name, path.read_bytes()), paths))
            list(threads.map(lambda name: service.store.write_blob(name, read(name)), stored))
        copy_records(catalogue, service)

        def start(stage, **options):
            return cluster.start(stage, concurrency=1 if stage == "index" else cores(), **options)[0]

        extract, *others = *map(start, keys.INPUTS), servers.redis, servers.minio
        yield "lazy_cold_cache", load.throughput(load.names[:few], [extract, *others])
        # New references change the shortlists, so the rehearsal cannot foresee all that is read.
        for name in blobs | features_and_previews(catalogue):
            service.matching_catalogue.store.cache_of(name).put(name, read(name))
        os.sync()
        yield "lazy", (lazy := load.throughput(load.names, [extract, *others]))
        first = {verdict["upload_id"]: verdict["verdict"] for verdict in platform.verdicts()}
        unlike = [seen for number, seen in enumerate(scanned) if first[upload_id_of(2, number)] != seen]
        yield "verdicts_unlike_scan", len(unlike)
        yield "lazy_at_half_load", load.delay(load.names, lazy["per_second"] / 2)
        yield "redis_bytes_each", redis_bytes_each(service.database)
        for kind, files in sized.items():
            yield kind, load.of_files(files, [extract, *others])
        extract.stop()
        extract = start("extract", settings=settings.model_copy(update={"descriptors": "all"}))
        yield "all", (full := load.throughput(load.names[:few], [extract, *others]))
        yield "all_at_half_load", load.delay(load.names[:few], full["per_second"] / 2)
        extract.stop()
        start("extract")
        yield "during_import", load.during_import(photos[:spare])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--references", type=Path, required=True)
    parser.add_argument("--uploads", type=Path, required=True, help="at least 50 photos")
    parser.add_argument("--count", type=int, default=1900)
    parser.add_argument("--peer", type=Path, help="an ONNX descriptor to time on the same cores")
    options = parser.parse_args()
    use_one_thread()
    structlog.configure(logger_factory=structlog.PrintLoggerFactory(sys.stderr))
    photos = shuffled_photos([options.uploads])
    with tempfile.TemporaryDirectory() as folder:
        os.environ["COPYHOUND_CACHE"] = f"{folder}/cache"
        catalogue = Scanner(options.references, jobs=cores()).catalogue
        for name, value in measure(Path(folder), catalogue, photos, options.count, options.peer):
            print(f"{name}: {json.dumps(value)}", flush=True)


if __name__ == "__main__":
    main()
