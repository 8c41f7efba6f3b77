"""The folder for what can be made again."""

import os
from pathlib import Path

import platformdirs


def cache_directory() -> Path:
    return Path(os.environ.get("COPYHOUND_CACHE") or platformdirs.user_cache_path("copyhound"))
