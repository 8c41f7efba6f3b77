"""Redis and MinIO on loopback, durable, with passwords of their own."""

import json
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import redis

from copyhound_workers import keys
from copyhound_workers.local.processes import LOOPBACK, Process, answers, free_port, program
from copyhound_workers.settings import Settings


class Servers:
    """Their data lies in `folder`, and is there again at the next start."""

    def __init__(
        self,
        folder: Path,
        *,
        redis_port: int = 0,
        minio_port: int = 0,
        redis_options: Sequence[str] = (),
        notify_prefix: str | None = None,
    ) -> None:
        """With `notify_prefix`, MinIO can push bucket events to the service that has that prefix."""
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder = folder
        self.redis_port, self.minio_port = free_port(redis_port), free_port(minio_port)
        self.passwords = _passwords(folder / "passwords.json")
        self.redis = self._redis(redis_options)
        self.minio = self._minio(self._notifying(notify_prefix) if notify_prefix else {})

    def settings(self, **others: Any) -> Settings:
        values: dict[str, Any] = {
            "redis_url": f"redis://:{self.passwords['redis']}@{LOOPBACK}:{self.redis_port}/0",
            "s3_endpoint": f"http://{LOOPBACK}:{self.minio_port}",
            "s3_access_key": self.passwords["access"],
            "s3_secret_key": self.passwords["secret"],
        }
        return Settings(**values | others)

    @contextmanager
    def running(self) -> Iterator["Servers"]:
        try:
            for server in (self.redis, self.minio):
                server.start()
                server.wait_until_ready()
            yield self
        finally:
            self.minio.stop()
            self.redis.stop()

    def _redis(self, options: Sequence[str]) -> Process:
        data = self.folder / "redis"
        data.mkdir(exist_ok=True)
        # In a file, because any user can read a command line.
        configuration = self.folder / "redis.conf"
        configuration.touch(mode=0o600)
        configuration.write_text(f"requirepass {self.passwords['redis']}\n")
        command = [
            program("redis-server", "Redis 7 or later, for example `apt install redis-server`"),
            str(configuration),
            *("--bind", LOOPBACK, "--port", str(self.redis_port), "--dir", str(data), "--save", ""),
            *("--appendonly", "yes", "--appendfsync", "always", "--maxmemory-policy", "noeviction"),
            *options,
        ]
        return Process("redis", command, self.folder / "redis.log", is_ready=self._redis_answers)

    def _redis_answers(self) -> bool:
        try:
            with redis.Redis.from_url(self.settings().redis_url.get_secret_value()) as client:
                return bool(client.ping())
        except redis.RedisError:
            return False

    def _notifying(self, prefix: str) -> dict[str, str]:
        target = {
            "ENABLE": "on",
            "ADDRESS": f"{LOOPBACK}:{self.redis_port}",
            "PASSWORD": self.passwords["redis"],
            "KEY": keys.Keys(prefix)(keys.NOTIFICATIONS),
            "FORMAT": "access",
            "QUEUE_DIR": str(self.folder.absolute() / "events"),
        }
        named = {f"MINIO_NOTIFY_REDIS_{name}_COPYHOUND": value for name, value in target.items()}
        return named | {"MINIO_API_SYNC_EVENTS": "on"}

    def _minio(self, environment: Mapping[str, str]) -> Process:
        address = f"{LOOPBACK}:{self.minio_port}"
        command = [
            program("minio", "MinIO, for example conda-forge's `minio-server`"),
            *("server", str(self.folder / "minio"), "--address", address, "--quiet"),
            *("--certs-dir", str(self.folder / "certs")),
        ]
        own = {
            "MINIO_ROOT_USER": self.passwords["access"],
            "MINIO_ROOT_PASSWORD": self.passwords["secret"],
            "MINIO_BROWSER": "off",
            "MINIO_UPDATE": "off",
        }
        return Process(
            "minio",
            command,
            self.folder / "minio.log",
            {**own, **environment},
            lambda: answers(f"http://{address}/minio/health/cluster"),
        )


def _passwords(file: Path) -> dict[str, str]:
    if not file.exists():
        file.touch(mode=0o600)
        file.write_text(json.dumps({name: secrets.token_hex(10) for name in ("redis", "access", "secret")}))
    return dict(json.loads(file.read_text()))
