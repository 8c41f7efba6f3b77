import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from click.testing import CliRunner

from copyhound.cli.main import cli
from copyhound.errors import CopyhoundError
from copyhound_workers.console.tokens import Tokens


@pytest.fixture
def run(service):
    def run(*arguments):
        environment = service.settings.environment()
        return CliRunner().invoke(cli, arguments, env=environment, catch_exceptions=False).stdout

    return run


@contextmanager
def console(settings):
    command = [Path(sys.executable).with_name("copyhound"), "console", "--port", "0"]
    with subprocess.Popen(
        command, env=os.environ | settings.environment(), stderr=subprocess.PIPE, text=True
    ) as p:
        try:
            yield p.stderr
        finally:
            p.terminate()


def test_the_first_start_listens_on_loopback_and_prints_a_token(service):
    with console(service.settings) as said:
        assert re.search(r"http://127\.0\.0\.1:\d+", said.readline())
        token = said.readline().split()[-1]
    tokens = Tokens(service.store)
    assert tokens.by_token(token).role == "administrator"
    assert tokens.create_first() is None


def test_a_token_from_the_settings_is_not_stored(service):
    tokens = Tokens(service.store, "x" * 24)
    assert (tokens.create_first(), tokens.by_token("x" * 24).role) == (None, "administrator")
    assert Tokens(service.store, "y" * 24).by_token("x" * 24) is None
    with pytest.raises(CopyhoundError, match="24 characters"):
        Tokens(service.store, "short")


def test_tokens_are_created_listed_and_revoked(service, run):
    token = run("tokens", "create", "night shift", "--role", "reviewer").strip()
    assert Tokens(service.store).by_token(token).name == "night shift"
    assert run("tokens", "list").split() == ["reviewer", "night", "shift"]
    with pytest.raises(CopyhoundError, match="exists"):
        run("tokens", "create", "night shift", "--role", "platform")
    run("tokens", "revoke", "night shift")
    assert Tokens(service.store).by_token(token) is None


def test_a_dry_run_counts_what_an_import_would_change(platform, stages, run, photos, copies, blank, tmp_path):
    platform.register(photos["cat"], "cat")
    stages.drain()
    for name in ("coffee", "rocket"):
        platform.upload(name, copies[name])
    stages.drain()
    (tmp_path / "coffee.jpg").write_bytes(photos["coffee"])
    (tmp_path / "blank.jpg").write_bytes(blank)
    lines = run("dry-run", str(tmp_path), "--published-at", "2020-01-01").splitlines()
    assert lines == [
        f"{tmp_path / 'coffee.jpg'}: 1 violation",
        "1 of 2 past uploads would get a new revision.",
        "1 would go from clear to violation.",
    ]
    assert (len(platform.verdicts()), len(platform.service.catalogue)) == (2, 1)
