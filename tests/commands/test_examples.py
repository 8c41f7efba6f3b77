"""Runs the manual's examples among the demonstration's pictures.

A `console` block has commands after `$ `, each followed by its output, where `...` stands for any text and
a fraction for any other. A `python` block gives its output after `# prints: `. A `csv NAME` block is a file.
"""

import doctest
import re
import shlex
from pathlib import Path

import pytest

from copyhound.samples import write_samples

PROJECT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(\w+) ?(\S*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ \S*copyhound (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


def assert_shows(wanted, got):
    masked = (re.sub(r"\d\.\d+", "0.0", text) for text in (wanted, got))
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    assert not wanted or doctest.OutputChecker().check_output(*masked, flags), f"wanted:\n{wanted}got:\n{got}"


@pytest.mark.parametrize("page", ["README.md", "docs/command-line.md", "docs/library.md", "docs/methods.md"])
def test_the_examples_do_what_the_page_says(page, run, capsys, tmp_path, monkeypatch):
    write_samples(tmp_path / "build" / "demo")
    monkeypatch.chdir(tmp_path if page == "README.md" else tmp_path / "build" / "demo")
    examples, names = 0, {}
    for language, file, text in BLOCK.findall((PROJECT / page).read_text()):
        if language == "csv" and file:
            Path(file).write_text(text)
        elif language == "python":
            exec(text, names)
            assert_shows("".join(re.findall(r"# prints: (.*\n)", text)), capsys.readouterr().out)
            examples += 1
        elif language == "console":
            for arguments, wanted in COMMAND.findall(text):
                result = run(*shlex.split(arguments, comments=True))
                assert result.status == 0, result.err
                assert_shows(wanted, result.out)
                examples += 1
    assert examples
