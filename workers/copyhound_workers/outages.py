"""Tells a fault of the servers, which only delays work, from a fault of the work itself."""

import minio.error
import redis
import urllib3

OUTAGES = (redis.RedisError, minio.error.MinioException, urllib3.exceptions.HTTPError)


def describe(error: Exception) -> str:
    if isinstance(error, redis.RedisError):
        return f"Redis: {error}"
    if isinstance(error, minio.error.S3Error):
        return f"object store: {error.code}: {error.message}"
    return f"object store: {getattr(error, 'reason', error)}"
