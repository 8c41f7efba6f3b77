"""Times every feature through each interface, and prints the tables of docs/speed.md.

    python -m benchmarks.everything PHOTOS [--large CATALOGUE] [--uploads 20000] [--only command library]

PHOTOS is a folder of at least 400 unrelated photos. Some become references, and the rest are uploads,
linked as often as it takes. CATALOGUE is a large one, of other photos, which is left as it is.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

from copyhound.threads import cores, use_one_thread

COPYHOUND = Path(sys.executable).with_name("copyhound")
PROJECT = Path(__file__).resolve().parents[1]
SHARES = {"few": 10, "some": 5, "many": 1}
"""Each folder of uploads has one in this many."""
OTHER_FORMATS = {"webp": {"method": 0}, "avif": {"speed": 10}, "png": {"compress_level": 1}}


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    """The peak of the largest process."""


def run(*arguments, times=1):
    """The median run of a command, each from a new process."""
    costs = []
    for _ in range(times):
        with tempfile.TemporaryFile("w+") as messages:
            started = time.perf_counter()
            process = subprocess.Popen(
                [COPYHOUND, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=messages
            )
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
            if status:
                messages.seek(0)
                sys.exit(f"copyhound {arguments[0]} failed:\n{messages.read()}")
        costs.append(Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000))
    return sorted(costs)[times // 2]


def row(what, *arguments, count=1, times=1):
    cost = run(*arguments, times=times)
    each = f"{1000 * cost.cpu_seconds / count:.1f}" if count > 1 else ""
    print(f"| {what} | {cost.seconds:.2f} | {each} | {cost.megabytes:.0f} |", flush=True)
    return cost


def link(folder, photos):
    Path(folder).mkdir()
    for number, photo in enumerate(photos):
        Path(folder, f"{number:06}{photo.suffix}").symlink_to(photo)


def prepare(options):
    from PIL import Image

    from benchmarks.material import camera_sized, edited, repost, thumbnail
    from copyhound.photos import shuffled_photos

    photos = shuffled_photos([options.photos])
    references, strangers = photos[: options.references], photos[options.references :]
    link("references", references)
    for name, share in SHARES.items():
        link(name, islice(cycle(strangers), options.uploads // share))
    for folder, sources, edit in (
        ("copies", references[:50], repost),
        ("thumbnails", strangers[:200], thumbnail),
        ("huge", strangers[:3], camera_sized),
    ):
        Path(folder).mkdir()
        for number, source in enumerate(sources):
            Path(folder, f"{number}.jpg").write_bytes(edited(source, edit))
    for suffix, quickly in OTHER_FORMATS.items():
        Image.open("huge/0.jpg").save(f"huge.{suffix}", **quickly)
    if options.large:
        shutil.copytree(options.large, "large", ignore=shutil.ignore_patterns("blobs"))
        shutil.copytree(options.large / "blobs", "large/blobs", copy_function=os.link)


def print_storage(catalogue):
    """A reference's own files, and an equal share of the database and the index."""
    sizes = Counter()
    for path in Path(catalogue).rglob("*"):
        if path.is_file() and "originals" not in path.parts:
            sizes[path.name if "blobs" in path.parts else "shared"] += path.stat().st_size
    shared = sizes.pop("shared") / len(sizes)
    mean, most = ((shared + size) / 1000 for size in (statistics.mean(sizes.values()), max(sizes.values())))
    print(f"A reference beside its original: {mean:.1f} kB on average, {most:.1f} at most")


def time_catalogue_commands(count):
    each = partial(row, count=count)
    each(f"`register`, {count} photos", "register", "small", "references")
    each("the same, `--descriptors lazy`", "register", "lazy", "references", "--descriptors", "lazy")
    each("the same again, with nothing new", "register", "small", "references")
    each("`export`", "export", "small", "small.zip")
    each("`import`", "import", "imported", "small.zip")
    for folder in [*Path("lazy/index").glob("*"), *Path("lazy/blobs/features").glob("*")]:
        folder.rename(folder.with_name("earlier"))
    each("the first `scan` after a change of model", "scan", "lazy", "thumbnails/0.jpg")


def time_scan(what, catalogue, folder, *arguments):
    count = len(list(Path(folder).iterdir()))
    return row(what.format(count), "scan", catalogue, folder, *arguments, count=count)


def time_cores(catalogue, folder):
    """The cost on all cores, and how many times as fast as one they are."""
    alone = time_scan("`scan --jobs 1`, {:,} uploads", catalogue, folder, "--jobs", 1)
    shared = time_scan(f"the same on {cores()} cores", catalogue, folder)
    return shared, f"{alone.seconds / shared.seconds:.2f}"


def time_commands(options):
    stranger, work = min(Path("some").iterdir()), min(Path("references").iterdir())
    print("| command | wall, s | CPU for each picture, ms | peak memory, MB |\n|---|--:|--:|--:|")
    row("`--help`", "--help", times=5)
    row("`compare --evidence`", "compare", work, "copies/0.jpg", "--evidence", "evidence.png")
    print(f"| **{options.references} references** | | | |")
    time_catalogue_commands(options.references)
    row("`scan` of one upload against the folder", "scan", "references", stranger)
    row("the same again", "scan", "references", stranger, times=3)
    row("the same against the catalogue", "scan", "small", stranger, times=3)
    time_scan("`scan --report`, {} copies", "small", "copies", "--report", "report.html")
    time_scan("`scan --method histogram`, {} copies", "small", "copies", "--method", "histogram")
    time_scan("`scan`, {} thumbnails", "small", "thumbnails")
    time_scan("`scan --jobs 1`, {} JPEGs of 24 megapixels", "small", "huge", "--jobs", 1)
    fewer, gain = time_cores("small", "some")
    most, gains = time_scan("`scan`, {:,} uploads", "small", "many"), [gain]

    large = "large" if options.large else "small"
    print(f"| **the {large} catalogue** | | | |")
    run("scan", large, stranger)  # It saves the index, if the catalogue came without one.
    row("`scan` of one upload", "scan", large, stranger, times=5)
    for path in ("huge/0.jpg", *(f"huge.{suffix}" for suffix in OTHER_FORMATS)):
        row(f"the same, 24 megapixels as `{Path(path).suffix}`", "scan", large, path)
    gains.append(time_cores(large, "few")[1])
    row("`list`", "list", large)
    row("`register` of one picture", "register", large, "copies/0.jpg", "--holder", "New")
    row("`rights`", "rights", large, "copies/0.jpg", "--licence", "shop")
    row("`withdraw`", "withdraw", large, "copies/0.jpg")
    print(f"\nSpeed on {cores()} cores over that on one: {' and '.join(gains)}")
    print(f"Growth of memory with five times the uploads: {most.megabytes - fewer.megabytes:.0f} MB")
    print_storage("small")
    print(flush=True)


def time_library(options):
    from copyhound import Catalogue, Rights, Scanner, compare

    def measure(what, function, paths):
        files, times = [path.read_bytes() for path in paths], []
        function(files[0])
        for data in files[1:]:
            started = time.perf_counter()
            function(data)
            times.append(1000 * (time.perf_counter() - started))
        print(
            f"| {what} | {len(times)} | {statistics.median(times):.2f} | {statistics.mean(times):.2f} |",
            flush=True,
        )

    def among(folder, count=300):
        return sorted(Path(folder).iterdir())[: count + 1]

    print("| library, one thread | calls | median, ms | mean, ms |\n|---|--:|--:|--:|")
    catalogue, numbers = Catalogue.open("library", create=True), iter(range(options.references))
    measure("`register`", lambda data: catalogue.register(str(next(numbers)), data), among("references", 100))
    measure("`update`", lambda data: catalogue.update("0", Rights(title=str(len(data)))), among("copies"))
    scanner = Scanner(catalogue)
    measure(f"`check`, unrelated, {len(catalogue)} references", scanner.check, among("some"))
    measure("the same, `descriptors='all'`", Scanner(catalogue, descriptors="all").check, among("some", 100))
    measure("`check`, a copy", scanner.check, among("copies"))
    measure("`check`, a thumbnail of 128 px", scanner.check, among("thumbnails"))
    measure("`check`, 24 megapixels", scanner.check, among("huge") * 2)
    measure("`compare`", lambda data: compare(data, data), among("copies", 20))
    if options.large:
        scanner = Scanner("large")
        measure(f"`check`, unrelated, {len(scanner.catalogue):,} references", scanner.check, among("some"))
    print(flush=True)


def apart(function, options):
    """In a process of its own, since a command's peak memory counts that of the process that starts it."""
    with ProcessPoolExecutor(1) as pool:
        pool.submit(function, options).result()


def script(name, *arguments):
    subprocess.run(
        [sys.executable, "-m", f"benchmarks.{name}", *map(str, arguments)], check=True, cwd=PROJECT
    )


def time_queue(options):
    references = options.large or Path("references").absolute()
    script(
        "service_load", "--references", references, "--uploads", options.photos, "--count", options.uploads
    )


INTERFACES = {
    "command": time_commands,
    "library": lambda options: apart(time_library, options),
    "queue": time_queue,
    "console": lambda options: script("console", options.photos),
}


def main():
    def folder(name):
        return Path(name).resolve()

    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("photos", type=folder)
    parser.add_argument("--large", type=folder)
    parser.add_argument("--references", type=int, default=200)
    parser.add_argument("--uploads", type=int, default=20_000)
    parser.add_argument("--only", nargs="+", choices=INTERFACES, default=list(INTERFACES))
    options = parser.parse_args()
    use_one_thread()
    # Beside the large catalogue, so that its files can be linked and need not be copied.
    with tempfile.TemporaryDirectory(dir=options.large and options.large.parent) as scratch:
        os.chdir(scratch)
        os.environ["COPYHOUND_CACHE"] = str(Path("cache").absolute())
        apart(prepare, options)
        for name in options.only:
            INTERFACES[name](options)


if __name__ == "__main__":
    main()
