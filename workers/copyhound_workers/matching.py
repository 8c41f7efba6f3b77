"""Compares an upload with its shortlist, for the verify stage and for the console's own checks."""

from collections.abc import Sequence
from contextlib import suppress

from copyhound import pipeline
from copyhound.errors import FeaturelessError
from copyhound.findings import Candidate, Finding
from copyhound.methods.cnn import Classifier
from copyhound_workers.service import Service


def compare(
    service: Service, upload: pipeline.Subject, candidates: Sequence[Candidate], classifier: Classifier | None
) -> tuple[list[Finding], dict[str, str]]:
    """The findings, and the SHA-256 of the picture that each reference had when it was compared."""
    catalogue = service.matching_catalogue
    pictures = catalogue.pictures(candidate.reference_id for candidate in candidates)

    def subject(reference_id: str) -> pipeline.Subject | None:
        # A shortlist of an earlier model may name a picture in which this one finds too little.
        with suppress(FeaturelessError):
            return catalogue.works.subject(pictures[reference_id]) if reference_id in pictures else None
        return None

    return pipeline.verify(upload, candidates, subject, classifier), pictures
