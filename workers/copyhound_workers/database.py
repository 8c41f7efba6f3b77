"""The connection to Redis, and the way into `transitions.lua`."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.resources import files
from typing import Any

import redis

from copyhound.errors import CopyhoundError
from copyhound_workers import keys
from copyhound_workers.settings import Settings

_DURABLE = {"appendonly": "yes", "appendfsync": "always", "maxmemory-policy": "noeviction"}


@dataclass(frozen=True)
class Append:
    """An entry to add to a stream, and the tally that counts it."""

    stream: str
    fields: Mapping[str, str | bytes]
    tally: str | bool = False


def tls_options(settings: Settings) -> dict[str, Any]:
    """Empty for a plain connection. Celery would not check the certificate unless told to."""
    if not settings.redis_url.get_secret_value().startswith("rediss:"):
        return {}
    authority = settings.redis_ca_file and str(settings.redis_ca_file)
    return {"ssl_cert_reqs": "required", "ssl_check_hostname": True, "ssl_ca_certs": authority}


class Database:
    def __init__(self, settings: Settings) -> None:
        self.key = keys.Keys(settings.prefix)
        # Untyped, because redis-py declares every reply as possibly awaitable.
        self.redis: Any = redis.Redis.from_url(
            settings.redis_url.get_secret_value(),
            protocol=2,
            socket_timeout=10,
            socket_connect_timeout=3,
            **tls_options(settings),
        )
        self._script = self.redis.register_script(files(__package__).joinpath("transitions.lua").read_bytes())

    def step(self, name: str, request: object) -> Any:
        """Run one step of the script. Bytes anywhere in the request travel beside its JSON."""
        binary: list[bytes] = []

        def encode(value: bytes | Append) -> object:
            if isinstance(value, Append):
                return vars(value)
            binary.append(value)
            return len(binary)

        text = json.dumps(request, default=encode, ensure_ascii=False)
        return self._script(args=(self.key.prefix, keys.GROUP, name, text, *binary))

    def prepare(self) -> None:
        """Make the streams and groups, reading from the start so that no early event is missed."""
        found = self.redis.get(self.key.format)
        if found is None:
            self.redis.set(self.key.format, keys.FORMAT)
        elif int(found) > keys.FORMAT:
            raise CopyhoundError(f"this Redis holds format {int(found)}, which needs a newer copyhound")
        for stream in map(self.key, keys.WORK_STREAMS):
            if not any(group["name"] == keys.GROUP.encode() for group in self.groups(stream)):
                try:
                    self.redis.xgroup_create(stream, keys.GROUP, id="0", mkstream=True)
                except redis.ResponseError as error:
                    if "BUSYGROUP" not in str(error):
                        raise

    def groups(self, key: str) -> list[dict[str, Any]]:
        return list(self.redis.xinfo_groups(key)) if self.redis.exists(key) else []

    def take_turn(self, duty: str, seconds: float, holder: str | None = None) -> bool:
        """True for one caller in each period, among all workers. A `holder` keeps it by asking again."""
        request = {
            "key": self.key.turn(duty),
            "milliseconds": round(seconds * 1000),
            "holder": holder or False,
        }
        return bool(self.step("take_turn", request))

    def now(self) -> datetime:
        """Redis's clock, which stamps the entries, so that a worker's own cannot skew an age."""
        seconds, microseconds = self.redis.time()
        return datetime.fromtimestamp(seconds + microseconds / 1e6, UTC)

    def memory(self) -> tuple[int, int]:
        """Bytes used and allowed; the latter is 0 without a limit."""
        info = self.redis.info("memory")
        return info["used_memory"], info["maxmemory"]

    def risks(self) -> list[str]:
        """The server's settings that could lose acknowledged work."""
        try:
            found = self.redis.config_get(*_DURABLE)
        except redis.ResponseError:
            return ["CONFIG GET is not allowed, so durability is unknown"]
        return [
            f"{name} is {found.get(name)}, not {wanted}"
            for name, wanted in _DURABLE.items()
            if found.get(name) != wanted
        ]
