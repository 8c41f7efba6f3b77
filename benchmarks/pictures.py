"""What decoding and refusing cost, each file in a fresh process on one thread. Linux only.

usage: python -m benchmarks.pictures
"""

import multiprocessing
import re
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from importlib.resources import files
from pathlib import Path

import cv2
from PIL import Image

from copyhound.errors import UnreadableError
from copyhound.files import read_file
from copyhound.pictures import MOST_BYTES, decode

ENCODINGS = {
    "JPEG": ("JPEG", {"quality": 90}),
    "progressive JPEG": ("JPEG", {"quality": 90, "progressive": True}),
    "PNG": ("PNG", {"compress_level": 1}),
    "WebP": ("WEBP", {"method": 0}),
    "AVIF": ("AVIF", {"speed": 10}),
    "TIFF": ("TIFF", {}),
}


def measure(path: Path, repeats: int) -> tuple[str, float, float]:
    """The outcome, the median time in ms, and the process's peak memory in MB."""
    cv2.setNumThreads(1)
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        try:
            outcome = decode(read_file(path)).format
        except UnreadableError as error:
            outcome = error.reason
        seconds.append(time.perf_counter() - start)
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    return outcome, 1000 * sorted(seconds)[repeats // 2], int(peak) / 1000


def main() -> None:
    from tests.pictures.making import oversized_files, saved

    photo = Image.open(files("skimage") / "data" / "coffee.png")
    small, large = photo.resize((500, 333)), photo.resize((6000, 4000))
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    with pool, tempfile.TemporaryDirectory() as folder:

        def run(data: bytes, repeats: int = 1) -> tuple[str, float, float]:
            Path(folder, "picture").write_bytes(data)
            return pool.submit(measure, Path(folder, "picture"), repeats).result()

        print("| format | 500 x 333, ms | 24 megapixels, ms | peak memory, MB |")
        for name, (format_name, options) in ENCODINGS.items():
            quick = run(saved(small, format_name, **options), 101)
            slow = run(saved(large, format_name, **options), 3)
            print(f"| {name} | {quick[1]:.2f} | {slow[1]:.0f} | {slow[2]:.0f} |", flush=True)
        print("\n| file | outcome | ms | peak memory, MB |")
        for name, data in (oversized_files() | {"too many bytes": bytes(MOST_BYTES + 1)}).items():
            print("| {} | {} | {:.0f} | {:.0f} |".format(name, *run(data)), flush=True)


if __name__ == "__main__":
    main()
