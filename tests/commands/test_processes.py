"""What only a real process shows: imports, threads, helpers, signals and pipes."""

import os
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pytest

from copyhound import Catalogue

COPYHOUND = Path(sys.executable).with_name("copyhound")
pytestmark = pytest.mark.usefixtures("folders")
ON_EXIT = """
import atexit, os, sys
from copyhound.cli.main import main
atexit.register(lambda: print(len(os.listdir("/proc/self/task")), *sys.modules, file=sys.stderr))
main()
"""


def threads_and_modules(*arguments):
    plain = {name: value for name, value in os.environ.items() if "THREADS" not in name}
    ended = subprocess.run(
        [sys.executable, "-c", ON_EXIT, *arguments], capture_output=True, text=True, env=plain
    )
    assert ended.returncode == 0, ended.stderr
    threads, *modules = ended.stderr.splitlines()[-1].split()
    return int(threads), set(modules)


def start(*arguments):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    # A test run that a shell put in the background ignores Ctrl-C, and the command would inherit that.
    heed_interrupts = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    return subprocess.Popen(
        [COPYHOUND, *arguments], text=True, start_new_session=True, preexec_fn=heed_interrupts, **pipes
    )


@pytest.fixture
def many(write, copies):
    """Enough different files for a helper process to start."""
    for number, data in enumerate([*copies.values()] * 15):
        write(f"many/{number:03}.jpg", data + bytes(number))


def test_help_loads_nothing_heavy():
    assert not threads_and_modules("--help")[1] & {"numpy", "pydantic", "cv2", "PIL", "celery", "redis"}


def test_a_scan_runs_with_standard_error_closed():
    rows = subprocess.check_output([COPYHOUND, "scan", "works", "uploads"], preexec_fn=partial(os.close, 2))
    assert b"violation" in rows


def test_one_job_is_one_thread_and_loads_no_pytorch():
    threads, modules = threads_and_modules("scan", "works", "uploads", "--jobs", "1")
    assert threads == 1
    assert not modules & {"torch", "matplotlib", "sklearn", "celery"}


@pytest.mark.usefixtures("many")
def test_the_number_of_jobs_changes_no_result():
    scan = ["scan", "works", "many", "--min-score", "0", "--format", "jsonl", "--jobs"]
    one, two = (subprocess.check_output([COPYHOUND, *scan, jobs]) for jobs in "12")
    assert one == two
    assert len(one.splitlines()) == 120


@pytest.mark.usefixtures("many")
def test_a_closed_pipe_ends_a_scan_quietly():
    with start("scan", "works", "many") as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == ("", 141)


@pytest.mark.usefixtures("many")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_registration_leaves_a_whole_catalogue_and_resumes(run, stop):
    with start("register", "catalogue", "many", "--jobs", "2") as process:
        for _ in range(4):
            process.stdout.readline()
        # Ctrl-C goes to the helpers too. A kill does not, and they must notice it.
        (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)
        _, messages = process.communicate(timeout=60)
    if stop == signal.SIGINT:
        assert process.returncode == 130
        assert all(line.startswith("registering: ") for line in messages.splitlines())
    catalogue = Catalogue.open("catalogue")
    assert 4 <= len(catalogue) < 120
    assert all(catalogue.subject(reference.id).pixels(0).size for reference in catalogue)

    described = {path: path.stat().st_mtime_ns for path in Path("catalogue").glob("blobs/features/*/*/[!.]*")}
    assert run("register", "catalogue", *sorted(Path("many").iterdir())[:12]).err == "12 registered\n"
    assert described
    assert all(path.stat().st_mtime_ns == written for path, written in described.items())


@pytest.mark.usefixtures("many")
def test_ctrl_c_during_an_upgrade_is_quiet_and_loses_nothing(run):
    run("register", "catalogue", *sorted(Path("many").iterdir())[:60], "--descriptors", "lazy", "--jobs", "1")
    (features,) = Path("catalogue/blobs/features").iterdir()
    features.rename(features.with_name("earlier"))
    with start("scan", "catalogue", "uploads", "--jobs", "2") as process:
        while process.poll() is None and len(list(features.glob("*/[!.]*"))) < 5:
            time.sleep(0.01)
        os.killpg(process.pid, signal.SIGINT)
        _, messages = process.communicate(timeout=60)
    assert process.returncode == 130
    assert all(line.startswith("describing references: ") for line in messages.splitlines())
    described = {path: path.stat().st_mtime_ns for path in features.glob("*/[!.]*")}
    assert run("scan", "catalogue", "uploads/copy.jpg", "--jobs", "1").err.endswith("1 violation\n")
    assert all(path.stat().st_mtime_ns == written for path, written in described.items())
    assert len(list(features.glob("*/[!.]*"))) == 60
