"""Shows what came of requests to a catalogue."""

from collections import Counter
from collections.abc import Iterable

from copyhound.catalogue import Answer
from copyhound.cli.terminal import Progress, say, tally
from copyhound.errors import CopyhoundError
from copyhound.text import for_terminal


def show_answers(answers: Iterable[Answer], total: int, label: str, done: str) -> None:
    """A line for each, and a summary. If every one was refused, the command has failed."""
    words = {"indexed": done, "removed": "withdrawn"}
    counts = Counter[str]()
    with Progress(label) as progress:
        for answer in answers:
            word = words.get(answer.outcome, answer.outcome)
            counts[word] += 1
            reason = f"  ({answer.reason})" if answer.reason else ""
            progress.output(for_terminal(f"{word:10}  {answer.reference_id}{reason}") + "\n")
            progress(counts.total(), total)
    if counts.keys() == {"refused"}:
        raise CopyhoundError(f"nothing was {done}: {tally(counts)}")
    say(tally(counts))
    if "held" in counts:
        say("a held reference matches nothing until `copyhound settle` accepts it")
