import csv
import io
import sys
from typing import NamedTuple

import pytest

from copyhound.cli.main import main


class Run(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out)))

    def columns(self, *names):
        return [tuple(row[name] for name in names) for row in self.rows]

    def failed_with(self, cause):
        """Status 2, no results, and a last line that names the cause."""
        last = self.err.splitlines()[-1]
        return (self.status, self.out) == (2, "") and last.startswith("copyhound: ") and cause in last


@pytest.fixture
def run(capsys, monkeypatch):
    """The command, in this process."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["copyhound", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return Run(ended.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Makes files in an empty working folder."""
    monkeypatch.chdir(tmp_path)

    def write(name, data):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return write


@pytest.fixture
def folders(write, photos, copies):
    """`works` has two photos. `uploads` has a copy of one, and an unrelated photo."""
    write("works/cat.jpg", photos["cat"])
    write("works/coffee.jpg", photos["coffee"])
    write("uploads/copy.jpg", copies["cat"])
    write("uploads/other.jpg", photos["rocket"])
