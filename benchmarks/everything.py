"""Times every feature through each interface, and prints the tables of docs/speed.md.

    python benchmarks/everything.py PHOTOS [--large CATALOGUE] [--uploads 20000] [--only command library]

PHOTOS is a folder of at least 400 unrelated photos. Some become references, and the rest are uploads,
linked as often as it takes. CATALOGUE is a large one, of other photos, which is left as it is.
"""

import argparse
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

from copyhound.threads import cores, use_one_thread

COPYHOUND = Path(sys.executable).with_name("copyhound")
PROJECT = Path(__file__).resolve().parents[1]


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
    from PIL import Image, ImageOps

    from copyhound.files import find_pictures

    photos = find_pictures([options.photos]).pictures
    random.Random(0).shuffle(photos)
    references, strangers = photos[: options.references], photos[options.references :]
    link("references", references)
    link("some", islice(cycle(strangers), options.uploads // 5))
    link("many", islice(cycle(strangers), options.uploads))

    def write(folder, sources, edit):
        Path(folder).mkdir()
        for number, source in enumerate(sources):
            edit(Image.open(source).convert("RGB")).save(f"{folder}/{number}.jpg", quality=85)

    def repost(photo):
        return ImageOps.mirror(ImageOps.crop(photo, min(photo.size) // 10))

    def enlarge(photo):
        # A camera's grain, without which a large JPEG decodes unfairly fast.
        grain = Image.effect_noise((6000, 4000), 60).convert("RGB")
        return Image.blend(photo.resize((6000, 4000), Image.Resampling.BILINEAR), grain, 0.1)

    write("copies", references[:50], repost)
    write("thumbnails", strangers[:200], lambda photo: ImageOps.contain(photo, (128, 128)))
    write("huge", strangers[:3], enlarge)
    if options.large:
        shutil.copytree(options.large, "large", ignore=shutil.ignore_patterns("blobs"))
        shutil.copytree(options.large / "blobs", "large/blobs", copy_function=os.link)


def stored_bytes(catalogue):
    files = [path for path in Path(catalogue).rglob("*") if path.is_file() and "originals" not in path.parts]
    return sum(path.stat().st_size for path in files)


def time_commands(options):
    references, some, many = options.references, options.uploads // 5, options.uploads
    stranger, one = min(Path("some").iterdir()), ("--jobs", 1)
    print("| command | wall, s | CPU for each picture, ms | peak memory, MB |\n|---|--:|--:|--:|")
    row("`--help`", "--help", times=5)
    row(f"`register`, {references} photos", "register", "small", "references", count=references)
    row(
        "the same, `--descriptors lazy`",
        "register",
        "lazy",
        "references",
        "--descriptors",
        "lazy",
        count=references,
    )
    row("the same again, with nothing new", "register", "small", "references", count=references)
    row("`export`", "export", "small", "small.zip", count=references)
    row("`import`", "import", "imported", "small.zip", count=references)
    row(f"`scan` of one upload against the {references} as a folder", "scan", "references", stranger)
    row("the same again", "scan", "references", stranger, times=3)
    row("the same against their catalogue", "scan", "small", stranger, times=3)
    row("`scan --report`, 50 copies", "scan", "small", "copies", "--report", "report.html", count=50)
    row("`scan --method histogram`, 50 copies", "scan", "small", "copies", "--method", "histogram", count=50)
    row(
        "`compare --evidence`",
        "compare",
        min(Path("references").iterdir()),
        "copies/0.jpg",
        "--evidence",
        "e.png",
    )
    row("`scan`, three of 24 megapixels", "scan", "small", "huge", *one, count=3)

    fewer = row(f"`scan`, {some:,} uploads", "scan", "small", "some", count=some)
    most = row(f"`scan`, {many:,} uploads", "scan", "small", "many", count=many)

    large = "large" if options.large else "small"
    run("scan", large, stranger)  # It saves the index, if the catalogue came without one.
    row(f"`scan` of one upload, {large} catalogue", "scan", large, stranger, times=5)
    alone = row(f"{some:,} uploads, `--jobs 1`", "scan", large, "some", *one, count=some)
    shared = row(f"{some:,} uploads, {cores()} jobs", "scan", large, "some", count=some)
    row(f"`list`, {large} catalogue", "list", large)
    row("`register` of one picture into it", "register", large, "copies/0.jpg", "--holder", "New")
    row("`rights`", "rights", large, "copies/0.jpg", "--licence", "shop")
    row("`withdraw`", "withdraw", large, "copies/0.jpg")
    print(f"\nSpeed on {cores()} cores over that on one: {alone.seconds / shared.seconds:.2f}")
    print(f"Growth of memory from {some:,} to {many:,} uploads: {most.megabytes - fewer.megabytes:.0f} MB")
    print(f"A reference beside its original: {stored_bytes('small') / references / 1000:.0f} kB\n")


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
