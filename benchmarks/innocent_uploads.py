"""How often an innocent upload is accused.

    export OMP_NUM_THREADS=1 OPENCV_FOR_THREADS_NUM=1
    python -m benchmarks.innocent_uploads CATALOGUE OUTPUT COUNT PHOTOS...

Each photo, none of them registered, is edited as a copy would be and scanned. Flagged uploads are
left in OUTPUT, since a natural duplicate of a reference can only be told by looking.
"""

import sys
from collections import Counter
from functools import cache, partial
from pathlib import Path

from copyhound import Scanner
from copyhound.benchmarking.results import upper_bound
from copyhound.edits import chains
from copyhound.edits.scene import Scene, Studio
from copyhound.geometry import scale
from copyhound.parallel import in_parallel
from copyhound.photos import shuffled_photos
from copyhound.pictures import decode, encode_jpeg
from copyhound.threads import cores
from copyhound.training.photos import load_photos

SIDE = 450


@cache
def tools(catalogue, folder):
    return Scanner(catalogue), load_photos(folder, SIDE, most=400)


def check(catalogue, output, folder, numbered):
    number, path = numbered
    scanner, strangers = tools(catalogue, folder)
    studio, photo = Studio(number, strangers), decode(path.read_bytes()).pixels
    edits = studio.choice([chains.repost, chains.repost, chains.remix, chains.evasion])(studio)
    scene = chains.apply(edits, Scene(scale(photo, SIDE / max(photo.shape))), studio)
    data = encode_jpeg(scene.pixels, 85)
    verdict = scanner.check(data)
    for match in verdict.matches:
        (output / f"{match.score:.3f}-{number}-{Path(match.reference_id).stem}.jpg").write_bytes(data)
    return verdict.verdict


if __name__ == "__main__":
    catalogue, output, count, *folders = sys.argv[1:]
    Path(output).mkdir(parents=True, exist_ok=True)
    photos = list(enumerate(shuffled_photos([Path(folder) for folder in folders])[: int(count)]))
    verdicts = Counter(
        in_parallel(partial(check, catalogue, Path(output), Path(folders[0])), photos, cores())
    )
    for verdict in ("violation", "review"):
        bound = 1000 * upper_bound(verdicts[verdict], len(photos))
        print(f"{verdict}: {verdicts[verdict]} of {len(photos):,}; at most {bound:.2f} in 1,000 (95%)")
