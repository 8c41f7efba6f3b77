"""Counts the look-alikes that stand ahead of a real copy in the search of past uploads.

    python -m benchmarks.past_patience CATALOGUE PHOTOS [--works 400]

The catalogue's photos play the past. Each of PHOTOS, which must not be among them, plays a new reference
with one heavily edited past copy. Only copies that verification accepts are counted.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from threadpoolctl import threadpool_limits

from copyhound import pipeline
from copyhound.catalogue import Catalogue
from copyhound.edits import chains
from copyhound.edits.scene import Scene, Studio
from copyhound.findings import REVIEW_SCORE
from copyhound.moderation import past
from copyhound.moderation.hindsight import patience
from copyhound.photos import first_photos, shuffled_photos
from copyhound.pictures import Picture
from copyhound.verification.verify import LEAST_COSINE

COPY = "the copy"


def as_stored(features):
    return past.Row("", past.encode(features, 0)).features(features.model)


def look_alikes_ahead(index, photo, copy):
    """None if the copy would not be found by any search."""
    features, picture = pipeline.reference_features(photo), Picture.of(copy)
    upload = pipeline.upload_subject(picture)
    if not (features and upload.features):
        return None
    index.add(COPY, as_stored(upload.features))
    for ahead, candidate in enumerate(index.search_all(features, LEAST_COSINE)):
        if candidate.reference_id == COPY:
            findings = pipeline.verify(
                upload, [candidate], lambda _: pipeline.Subject(features, lambda _: photo)
            )
            return ahead if findings and findings[0].score >= REVIEW_SCORE else None
    return None


def measure(catalogue, photos):
    index = past.new_index()
    for reference in catalogue:
        views = catalogue.works.read_features(reference.sha256)
        index.add(reference.id, as_stored(replace(views, fingerprints=views.fingerprints[:1])))
    uploads, counts = len(index), []
    for number, photo in enumerate(photos):
        studio = Studio(number, photos[:number] + photos[number + 1 :])
        edits = (chains.evasion if number % 2 else chains.remix)(studio)
        counts.append(look_alikes_ahead(index, photo, chains.apply(edits, Scene(photo), studio).pixels))
    found = [count for count in counts if count is not None]
    print(f"{uploads:,} past uploads; {len(found)} of {len(photos)} copies can be found")
    for most in (4, 16, patience(uploads)):
        print(f"{sum(count >= most for count in found)} stand behind {most} or more look-alikes")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("catalogue", type=Path)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--works", type=int, default=400)
    options = parser.parse_args()
    photos = first_photos(shuffled_photos([options.photos]), options.works, pipeline.PREVIEW_SIDE)
    with threadpool_limits(1):
        measure(Catalogue.open(options.catalogue), photos)


if __name__ == "__main__":
    main()
