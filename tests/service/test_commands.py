import csv
import io
import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from copyhound.cli.main import cli
from copyhound.errors import CopyhoundError
from copyhound_workers.local.processes import Process, free_port
from copyhound_workers.local.workers import COPYHOUND
from tests.service.fixtures import states


@pytest.fixture
def run(settings, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, **variables):
        return CliRunner().invoke(
            cli, arguments, env=settings.environment() | variables, catch_exceptions=False
        )

    return run


def test_up_serves_a_manifest_and_uploads_and_leaves_nothing_running(
    servers, tmp_path, photos, copies, blank
):
    for name, data in {
        "cat.jpg": photos["cat"],
        "blank.jpg": blank,
        "copy.jpg": copies["cat"],
        "bad.jpg": b"text",
    }.items():
        (tmp_path / name).write_bytes(data)
    (tmp_path / "works.csv").write_text(
        "path,id,holder,licences\ncat.jpg,cat,Ann,bob\nblank.jpg,blank,Ann,\n"
    )
    home = {"HOME": str(tmp_path), "XDG_STATE_HOME": str(tmp_path / "state"), "COPYHOUND_REDIS_URL": ""}
    up = Process("up", [*COPYHOUND, "up", "--data", str(tmp_path / "data")], tmp_path / "up.log", home)
    up.is_ready = lambda: "copyhound is up" in up.log.read_text()

    def copyhound(*arguments):
        return subprocess.run(
            [*COPYHOUND, *arguments], env=os.environ | home, cwd=tmp_path, capture_output=True, text=True
        )

    up.start()
    try:
        up.wait_until_ready(240)
        registered = copyhound("submit-references", "--manifest", "works.csv")
        assert [line.split()[:2] for line in registered.stdout.splitlines()] == [
            ["registered", "cat"],
            ["refused", "blank"],
        ]
        rows = csv.DictReader(
            io.StringIO(copyhound("submit", "copy.jpg", "bad.jpg", "blank.jpg", "--uploader", "bob").stdout)
        )
        assert [(row["upload"], row["reference"], row["verdict"]) for row in rows] == [
            ("copy.jpg", "cat", "licensed"),
            ("bad.jpg", "", "unreadable"),
            ("blank.jpg", "", "clear"),
        ]
        assert "already up" in copyhound("up", "--data", "data").stderr
        (file,) = tmp_path.rglob("service.env")
        ports = re.findall(r"127\.0\.0\.1:(\d+)", file.read_text() + up.log.read_text())
        assert (file.stat().st_mode & 0o077, len(set(ports))) == (0, 4)
    finally:
        os.kill(up.pid, signal.SIGINT)
        status = up.wait(120)
    assert status == 0
    assert all(free_port(int(port)) == int(port) for port in ports)
    stopped = copyhound("status")
    assert (stopped.returncode, len(stopped.stderr.splitlines()), "copyhound up" in stopped.stderr) == (
        2,
        1,
        True,
    )


def test_submit_to_an_empty_catalogue_is_an_error(run, blank):
    Path("a.jpg").write_bytes(blank)
    with pytest.raises(CopyhoundError, match="catalogue is empty"):
        run("submit", "a.jpg")


def test_submit_says_when_no_worker_answers(run, cat_registered, blank):
    Path("a.jpg").write_bytes(blank)
    with pytest.raises(CopyhoundError, match="no answer"):
        run("submit", "a.jpg", "--timeout", "0.1")


def test_a_wrong_password_is_one_line_that_does_not_repeat_it(run, servers):
    with pytest.raises(CopyhoundError, match=r"^Redis: .*password") as caught:
        run("status", COPYHOUND_REDIS_URL=f"redis://:hunter2@127.0.0.1:{servers.redis_port}")
    with pytest.raises(CopyhoundError, match=r"^object store: "):
        run("status", COPYHOUND_S3_SECRET_KEY="hunter2")
    assert "hunter2" not in str(caught.value)


def test_status_shows_the_backlog_and_why_it_waits(run, platform):
    platform.announce("a")
    lines = run("status").stdout.splitlines()
    assert [line.split()[1:3] for line in lines if line.startswith("uploads")] == [["1", "0"]]
    assert [line for line in lines if line.startswith("warning")] == [
        "warning       no reference was ever registered, so uploads wait",
        "warning       no index replica is serving, so uploads wait",
    ]
    assert json.loads(run("status", "--format", "json").stdout)["references"] == 0


def test_dead_letters_are_listed_replayed_and_discarded(run, platform, stages, cat_registered, blank):
    platform.send_event("upload.recheck.v1", {"upload_id": "a\x1b[2J"})
    platform.send_raw(b"\xff")
    stages.drain()
    assert "\x1b" not in run("dead-letters", "list").stdout
    first, second = map(json.loads, run("dead-letters", "list", "--format", "jsonl").stdout.splitlines())
    assert (first["upload_id"], second["original"]) == ("a\x1b[2J", "\ufffd")
    platform.put("a", blank)
    platform.announce("a\x1b[2J", "a")
    stages.drain()
    run("dead-letters", "replay", first["id"])
    run("dead-letters", "discard", "--all")
    stages.drain()
    assert ([revision for _, revision, _ in states(platform)], platform.dead()) == ([1, 2], [])
    with pytest.raises(CopyhoundError, match="no dead letter"):
        run("dead-letters", "replay", first["id"])
