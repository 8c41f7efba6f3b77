"""Everything that an operator can set, read from COPYHOUND_* variables."""

import os
import re
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import unquote, urlsplit

import platformdirs
from pydantic import (
    BeforeValidator,
    Field,
    FilePath,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from copyhound.errors import CopyhoundError
from copyhound.moderation.policy import MOST_DAYS, Policy

PREFIX = "COPYHOUND_"
_BUCKET = r"^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]"


def _split(value: object) -> object:
    if isinstance(value, str):
        return [item.strip() for item in re.split(r"[,\n]", value) if item.strip()]
    return value


def _split_names(value: object) -> object:
    """No bucket's name holds a space, a semicolon, a quote or a bracket."""
    return re.findall(r"""[^\s,;"'\[\]]+""", value) if isinstance(value, str) else value


Bucket = Annotated[str, Field(pattern=_BUCKET + "$")]
Watched = Annotated[str, Field(pattern=_BUCKET + "(/.*)?$")]
Positive = Annotated[float, Field(gt=0, le=MOST_DAYS)]
Days = Annotated[float, Field(ge=0, le=MOST_DAYS)]
Share = Annotated[float, Field(gt=0, le=1)]


def local_settings_file() -> Path:
    """Where `copyhound up` tells the other commands how to reach it."""
    return platformdirs.user_state_path("copyhound") / "service.env"


class Settings(BaseSettings):
    """docs/operations.md explains each one."""

    model_config = SettingsConfigDict(
        env_prefix=PREFIX,
        env_ignore_empty=True,
        env_file_encoding="utf-8-sig",
        extra="ignore",
        frozen=True,
        hide_input_in_errors=True,
    )

    redis_url: SecretStr
    redis_ca_file: FilePath | None = None
    prefix: str = Field("copyhound", pattern=r"^[\w.:-]+$")

    s3_endpoint: str
    s3_access_key: SecretStr
    s3_secret_key: SecretStr
    s3_region: str | None = None
    s3_ca_file: FilePath | None = None
    store_bucket: Bucket = "copyhound"
    buckets: Annotated[tuple[Bucket, ...], NoDecode, BeforeValidator(_split_names)] = ()
    watch: Annotated[tuple[Watched, ...], NoDecode, BeforeValidator(_split)] = ()

    descriptors: Literal["all", "lazy"] = "all"
    review_score: Share = Policy.review_score
    violation_score: Share = Policy.violation_score
    trial: bool = False
    flood_matches: int = Field(Policy.flood_matches, gt=0)

    retention_hours: Positive = 72
    dead_days: Positive = 30
    duplicate_days: Positive = Policy.duplicate_days
    past_days: Days = Policy.past_days
    evidence_days: Days = Policy.evidence_days

    lease_seconds: Positive = 10
    object_wait_seconds: Positive = 30
    time_limit_seconds: Positive = 120
    upkeep_seconds: Positive = 60
    reconcile_seconds: float = Field(600, gt=0, le=10**7)
    reconcile_hours: Positive = 24
    snapshot_changes: int = Field(10_000, gt=0)
    cached_references: int = Field(100_000, ge=0)
    intake_memory_share: Share = 0.8
    intake_backlog: int = Field(10_000, gt=0)

    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @field_validator("descriptors", "log_level", "trial", mode="before")
    @classmethod
    def _fold(cls, value: object) -> object:
        return value.strip().lower() if isinstance(value, str) else value

    @field_validator("redis_url")
    @classmethod
    def _check_redis_url(cls, url: SecretStr) -> SecretStr:
        # The parser's own errors would quote part of the password.
        if not re.fullmatch(
            r"rediss?://([^/?#@\[\]]*@)?[^/?#@]+?(/\d*)?", text := url.get_secret_value().strip()
        ):
            raise ValueError(
                "must be redis[s]://[[USER]:PASSWORD@]HOST[:PORT][/DB], the password percent-encoded"
            )
        if not re.fullmatch(
            r"(\[[\da-fA-F:]+\]|[\w.-]+)(:\d{1,5})?", urlsplit(text).netloc.rpartition("@")[2]
        ):
            raise ValueError("has no valid host and port")
        return SecretStr(text)

    @field_validator("s3_endpoint")
    @classmethod
    def _check_endpoint(cls, url: str) -> str:
        if not re.fullmatch(r"https?://[^/?#@\s]+/?", url.strip()):
            raise ValueError("must be http[s]://HOST[:PORT], with no path and no credentials")
        return url.strip()

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.review_score > self.violation_score:
            raise ValueError(f"{PREFIX}REVIEW_SCORE is above {PREFIX}VIOLATION_SCORE")
        if 2 * self.reconcile_hours > 24 * self.duplicate_days:
            raise ValueError(f"{PREFIX}RECONCILE_HOURS must be at most half of {PREFIX}DUPLICATE_DAYS")
        if unlisted := {bucket for bucket, _ in self.watched} - set(self.buckets):
            raise ValueError(f"{PREFIX}WATCH names {min(unlisted)}, which {PREFIX}BUCKETS does not list")
        if self.store_bucket in self.buckets:
            raise ValueError(
                f"{PREFIX}BUCKETS lists copyhound's own bucket; set another {PREFIX}STORE_BUCKET"
            )
        return self

    @classmethod
    def load(cls) -> "Settings":
        """From the environment or, where that names no Redis, from the running `copyhound up`."""
        file = None if os.environ.get(f"{PREFIX}REDIS_URL") else local_settings_file()
        try:
            return cls(_env_file=file)  # type: ignore[call-arg]
        except ValidationError as error:
            raise CopyhoundError(_explain(error)) from None

    @property
    def watched(self) -> list[tuple[str, str]]:
        """Each bucket with a prefix, which may be empty."""
        return [each.partition("/")[::2] for each in self.watch]

    @property
    def policy(self) -> Policy:
        return Policy(**{field.name: getattr(self, field.name) for field in fields(Policy)})

    @property
    def secrets(self) -> list[str]:
        """What must never be logged."""
        password = urlsplit(self.redis_url.get_secret_value()).password or ""
        keys = (self.s3_access_key.get_secret_value(), self.s3_secret_key.get_secret_value())
        return [secret for secret in (password, unquote(password), *keys) if secret]

    def environment(self) -> dict[str, str]:
        """The variables that give these settings to another process."""
        return {
            PREFIX + name.upper(): _as_variable(getattr(self, name))
            for name in sorted(self.model_fields_set)
            if getattr(self, name) is not None
        }


def _as_variable(value: object) -> str:
    if isinstance(value, SecretStr):
        return value.get_secret_value()
    return ",".join(value) if isinstance(value, tuple) else str(value)


def _explain(error: ValidationError) -> str:
    faults = error.errors()
    if missing := [PREFIX + str(fault["loc"][0]).upper() for fault in faults if fault["type"] == "missing"]:
        return f"set {', '.join(missing)}, or start a local service with `copyhound up`"
    reason = faults[0]["msg"].removeprefix("Value error, ")
    return f"{PREFIX}{str(faults[0]['loc'][0]).upper()}: {reason}" if faults[0]["loc"] else reason
