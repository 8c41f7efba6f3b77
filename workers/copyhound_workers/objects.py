"""Object storage, through plain S3: the platform's pictures, and copyhound's own bucket."""

import io
import uuid
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import certifi
import urllib3
from minio import Minio, S3Error

from copyhound.errors import CopyhoundError, UnreadableError
from copyhound.pictures.limits import MOST_BYTES, check_bytes
from copyhound_workers.settings import Settings

INBOX = "inbox/"
"""Where submitted pictures wait in copyhound's own bucket: the only part of it that a message may name."""
SCRATCH = "scratch/"
"""Uploads' descriptors, from extraction until the verdict."""
SNAPSHOTS = "snapshots/"

_ABSENT = {"NoSuchKey", "NoSuchBucket", "NoSuchVersion"}
_UNUSABLE = {
    "InvalidArgument",
    "InvalidObjectState",
    "InvalidRequest",
    "InvalidURI",
    "KeyTooLongError",
    "MethodNotAllowed",  # The version is a delete marker.
    "XMinioInvalidObjectName",
    "XMinioInvalidResourceName",
}


class RefusedError(CopyhoundError):
    """An object that the workers may not read."""


class AbsentError(UnreadableError):
    """An object that is not there, but may yet arrive."""


class Listed(NamedTuple):
    key: str
    etag: str
    modified: datetime


def _has_dot_segment(key: str) -> bool:
    """HTTP clients resolve these, which could lead out of the folder or the bucket."""
    return bool({".", ".."} & set(key.split("/")))


class Objects:
    def __init__(self, settings: Settings) -> None:
        self._readable = settings.buckets
        self.own = settings.store_bucket
        endpoint = urlsplit(settings.s3_endpoint)
        self.client = Minio(
            endpoint=endpoint.netloc,
            access_key=settings.s3_access_key.get_secret_value(),
            secret_key=settings.s3_secret_key.get_secret_value(),
            secure=endpoint.scheme == "https",
            region=settings.s3_region,
            http_client=urllib3.PoolManager(
                timeout=urllib3.Timeout(connect=3, read=15),
                retries=urllib3.Retry(total=1, redirect=False),
                maxsize=8,
                ca_certs=str(settings.s3_ca_file or certifi.where()),
            ),
        )

    def make_bucket(self, bucket: str) -> None:
        if not self.client.bucket_exists(bucket_name=bucket):
            try:
                self.client.make_bucket(bucket_name=bucket)
            except S3Error as error:
                if error.code != "BucketAlreadyOwnedByYou":
                    raise

    def is_submitted(self, bucket: str, key: str) -> bool:
        return bucket == self.own and key.startswith(INBOX) and not _has_dot_segment(key)

    def fetch(self, bucket: str, key: str, version_id: str | None = None) -> tuple[bytes, str | None]:
        """A picture that a message names, and its version in a versioned bucket."""
        if bucket not in self._readable and not self.is_submitted(bucket, key):
            raise RefusedError("the bucket is not in COPYHOUND_BUCKETS")
        if _has_dot_segment(key) or not key.strip("/ \t\r\n") or len(key.encode()) > 1024:
            raise UnreadableError("not_found", "no object can have this key")
        try:
            response = self.client.get_object(bucket_name=bucket, object_name=key, version_id=version_id)
        except S3Error as error:
            if error.code in _ABSENT:
                raise AbsentError("not_found", str(error.code)) from None
            if error.code in _UNUSABLE:
                raise UnreadableError("not_found", str(error.code)) from None
            if error.code == "AccessDenied":
                raise RefusedError("the object store denies access") from None
            raise
        try:
            stated = int(response.headers.get("content-length", 0))
            check_bytes(stated)
            # A proxy may leave the length out.
            data = response.read(None if stated else MOST_BYTES + 1, decode_content=False)
            check_bytes(len(data))
            return data, response.headers.get("x-amz-version-id")
        except UnreadableError:
            response.close()
            raise
        finally:
            response.release_conn()

    def read(self, name: str) -> bytes | None:
        try:
            response = self.client.get_object(bucket_name=self.own, object_name=name)
        except S3Error as error:
            if error.code == "NoSuchKey":
                return None
            raise
        try:
            return response.read()
        finally:
            response.release_conn()

    def write(self, name: str, data: bytes, bucket: str | None = None) -> None:
        self.client.put_object(
            bucket_name=bucket or self.own, object_name=name, data=io.BytesIO(data), length=len(data)
        )

    def upload(self, name: str, file: Path) -> None:
        self.client.fput_object(bucket_name=self.own, object_name=name, file_path=str(file))

    def download(self, name: str, file: Path) -> None:
        """The file appears whole, or not at all if there is no such object."""
        file.parent.mkdir(parents=True, exist_ok=True)
        partial = file.with_name(uuid.uuid4().hex)
        try:
            self.client.fget_object(
                bucket_name=self.own, object_name=name, file_path=str(file), tmp_file_path=str(partial)
            )
        except S3Error as error:
            if error.code != "NoSuchKey":
                raise
        finally:
            partial.unlink(missing_ok=True)

    def delete(self, name: str) -> None:
        self.client.remove_object(bucket_name=self.own, object_name=name)

    def list(self, bucket: str, prefix: str = "") -> Iterator[Listed]:
        for found in self.client.list_objects(bucket_name=bucket, prefix=prefix, recursive=True):
            if found.object_name and found.last_modified and not found.object_name.endswith("/"):
                yield Listed(found.object_name, found.etag or "", found.last_modified)
