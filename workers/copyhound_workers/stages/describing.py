"""From an upload's place to its features. Later stages come back here when a description is out of date."""

import hashlib

import numpy as np

from copyhound import methods, pipeline
from copyhound.errors import UnreadableError
from copyhound.fingerprint.features import Features
from copyhound.moderation import Unreadable
from copyhound.pictures import decode, encode_jpeg
from copyhound_workers import jobs, keys
from copyhound_workers.jobs import Check
from copyhound_workers.objects import SCRATCH, AbsentError, RefusedError
from copyhound_workers.queue import Entry, time_of
from copyhound_workers.service import Service
from copyhound_workers.stages.stage import NotYetError, Outcome, log, unreadable


def warm_up(service: Service) -> None:
    """Load the models now, so that a broken installation stops the worker and condemns no upload."""
    noise = np.random.default_rng(0).integers(256, size=(128, 128, 3), dtype=np.uint8)
    picture = decode(encode_jpeg(noise, 75))
    pipeline.upload_features(picture)
    if service.settings.descriptors == "all":
        methods.describe_all(picture.pixels, "upload")


def fetch(
    service: Service, entry: Entry, bucket: str, key: str, version_id: str | None
) -> tuple[bytes, str | None]:
    """An event may outrun its object, so one that is absent is waited for."""
    try:
        return service.objects.fetch(bucket, key, version_id)
    except AbsentError as error:
        waited = service.database.now() - time_of(entry.origin)
        if waited.total_seconds() < service.settings.object_wait_seconds:
            raise NotYetError(error.detail) from None
        raise


def describe(service: Service, entry: Entry, check: Check) -> tuple[Check, Features] | Unreadable:
    upload, sha256 = check.upload, None
    try:
        data, version_id = fetch(service, entry, upload.bucket, upload.key, upload.version_id)
        sha256 = hashlib.sha256(data).hexdigest()
        picture = decode(data)
    except RefusedError as error:
        return Unreadable("bucket_not_allowed", str(error))
    except UnreadableError as error:
        return Unreadable(error.reason, error.detail, sha256)
    features = pipeline.upload_features(picture)
    blob = None
    if service.settings.descriptors == "all":
        blob = f"{SCRATCH}{entry.origin}-{sha256}"
        service.store.write_blob(blob, methods.pack(methods.describe_all(picture.pixels, "upload")))
    described = Check(
        upload=upload,
        cause=check.cause,
        sha256=sha256,
        version_id=version_id,
        sampled=picture.sampled,
        descriptors=blob,
    )
    return described, features


def send_to_index(service: Service, entry: Entry, check: Check) -> Outcome:
    described = describe(service, entry, check)
    if isinstance(described, Unreadable):
        return [unreadable(entry, check, described)]
    check, features = described
    log.info("described", regions=len(features))
    return [jobs.send(keys.TO_INDEX, check, entry, features)]
