"""Readies a catalogue for searching, also when another model made it."""

import shutil
from contextlib import closing, suppress
from functools import partial

from copyhound.catalogue.catalogue import Catalogue
from copyhound.errors import FeaturelessError
from copyhound.parallel import OnProgress, in_parallel, unheard
from copyhound.weights import model_version


def _describe(catalogue: Catalogue, sha256: str) -> None:
    with suppress(FeaturelessError):  # The follower leaves such a picture out.
        catalogue.works.read_features(sha256)


def _drop_other_models(catalogue: Catalogue) -> None:
    """All of it can be made again from the originals. In the service, other workers may still use it."""
    if catalogue.folder:
        for path in (*catalogue.folder.glob("blobs/features/*"), *catalogue.folder.glob("index/*")):
            if not path.name.endswith(model_version()):
                shutil.rmtree(path, ignore_errors=True)


def bring_up_to_date(catalogue: Catalogue, jobs: int = 1, progress: OnProgress = unheard) -> None:
    """Describe the pictures that this model has not seen, and load the index.

    Each description is stored at once, so an interrupted run loses nothing.
    """
    if catalogue.follower.sequence:  # This model has an index, so it has seen the catalogue.
        catalogue.follower.refresh()
        return
    pictures = dict.fromkeys(reference.sha256 for reference in catalogue)
    missing = [sha256 for sha256 in pictures if not catalogue.works.is_described(sha256)]
    with closing(in_parallel(partial(_describe, catalogue), missing, jobs)) as described:
        for done, _ in enumerate(described, 1):
            progress(done, len(missing))
    catalogue.follower.refresh()
    _drop_other_models(catalogue)
