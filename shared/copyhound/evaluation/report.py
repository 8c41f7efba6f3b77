"""A folder with tables in `report.md`, and plots beside it."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from matplotlib.figure import Figure


def _cell(value: object) -> str:
    if value is None:
        return "n/a"
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def percent(share: float) -> str:
    return f"{100 * share:.2f}"


class Report:
    """Every addition is written at once, so an interrupted run keeps what it measured."""

    def __init__(self, folder: Path, title: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.path = folder / "report.md"
        self.parts: list[str] = []
        self.text(f"# {title}")

    def text(self, paragraph: str) -> None:
        self.parts.append(paragraph)
        self.path.write_text("\n\n".join(self.parts) + "\n", encoding="utf-8")

    def table(self, title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        lines = [f"| {' | '.join(map(_cell, row))} |" for row in (header, ["---"] * len(header), *rows)]
        self.text("\n".join([f"## {title}", "", *lines]))

    def plot(self, name: str, figure: Figure) -> None:
        figure.savefig(self.folder / f"{name}.png")
        self.text(f"![{name}]({name}.png)")
