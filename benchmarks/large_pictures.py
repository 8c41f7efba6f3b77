"""What a 12-megapixel JPEG costs, beside its decoding and a small picture.

OMP_NUM_THREADS=1 OPENCV_FOR_THREADS_NUM=1 python -m benchmarks.large_pictures CATALOGUE PHOTOS
"""

import io
import sys
import time
from pathlib import Path

from PIL import Image

from copyhound import Scanner
from copyhound.pictures import decode
from copyhound.training.photos import load_photos


def jpeg(pixels, size):
    file = io.BytesIO()
    Image.fromarray(pixels).resize(size).save(file, "JPEG", quality=90)
    return file.getvalue()


def milliseconds(work, files):
    work(files[0])
    start = time.process_time()
    for file in files:
        work(file)
    return 1000 * (time.process_time() - start) / len(files)


if __name__ == "__main__":
    scanner, photos = Scanner(sys.argv[1]), load_photos(Path(sys.argv[2]), 640, most=40)
    small, large = ([jpeg(photo, size) for photo in photos] for size in ((500, 375), (4000, 3000)))
    print(f"500 x 375: {milliseconds(scanner.check, small):.1f} ms")
    print(f"4000 x 3000: {milliseconds(scanner.check, large):.1f} ms")
    print(f"4000 x 3000, decoding alone: {milliseconds(decode, large):.1f} ms")
