"""A whole catalogue as one ZIP file: its originals, its records, its withdrawals and its classifier.

What the shipped model derives from the originals stays out, so an archive outlives that model.
"""

import hashlib
import zipfile
import zlib
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import ValidationError

from copyhound.catalogue.catalogue import Catalogue
from copyhound.catalogue.references import Answer, Reference, Request, Stamp
from copyhound.catalogue.rights import Record, in_one_line
from copyhound.errors import CopyhoundError, FeaturelessError, UnreadableError
from copyhound.methods.cnn import export_classifier, import_classifier
from copyhound.parallel import in_parallel
from copyhound.pictures.limits import MOST_BYTES

FORMAT = 1
CONTENTS = "catalogue.json"
CLASSIFIER = ("classifier/backbone.onnx", "classifier/head.npz")
MOST_MEMBER_BYTES = 1_000_000_000


class _Version(Record):
    format: int


class Contents(_Version):
    references: list[Reference]
    withdrawals: dict[str, Stamp]


def export_catalogue(catalogue: Catalogue, path: Path) -> int:
    """Write the archive, whole or not at all, and return the number of references."""
    if path.exists():
        raise CopyhoundError(f"{path} exists already")
    if not path.parent.is_dir():
        raise CopyhoundError(f"{path} cannot be written: its folder does not exist")
    contents = Contents(format=FORMAT, references=list(catalogue), withdrawals=dict(catalogue.withdrawals()))
    with TemporaryDirectory(dir=path.parent, prefix=".partial-") as scratch:
        with zipfile.ZipFile(Path(scratch, path.name), "w") as archive:
            archive.writestr(CONTENTS, contents.model_dump_json(indent=1), zipfile.ZIP_DEFLATED)
            for sha256 in sorted({reference.sha256 for reference in contents.references}):
                archive.writestr(f"originals/{sha256}", catalogue.works.original(sha256))
            for name, data in zip(CLASSIFIER, export_classifier(catalogue.store), strict=False):
                archive.writestr(name, data)
        Path(scratch, path.name).replace(path)
    return len(contents.references)


class Archive:
    """An exported catalogue, opened and checked. No member is ever unpacked to a path that it names."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def __reduce__(self) -> tuple[type["Archive"], tuple[Path]]:
        return Archive, (self.path,)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (
            OSError,
            EOFError,
            KeyError,
            RuntimeError,
            ValueError,
            zipfile.BadZipFile,
            zlib.error,
        ) as error:
            cause = in_one_line(error) if isinstance(error, ValidationError) else error
            raise CopyhoundError(f"{self.path} is not a sound copyhound archive: {cause}") from None

    @cached_property
    def _zip(self) -> zipfile.ZipFile:
        return zipfile.ZipFile(self.path)

    def _member(self, name: str, most_bytes: int) -> bytes:
        if self._zip.getinfo(name).file_size > most_bytes:
            raise ValueError(f"{name} has more than {most_bytes:,} bytes")
        with self._zip.open(name) as member:
            return member.read(most_bytes)

    @cached_property
    def contents(self) -> Contents:
        with self._reading():
            data = self._member(CONTENTS, MOST_MEMBER_BYTES)
            if (version := _Version.model_validate_json(data).format) != FORMAT:
                raise CopyhoundError(f"{self.path} has format {version}, which needs another copyhound")
            return Contents.model_validate_json(data)

    def _deposit(self, catalogue: Catalogue, sha256: str) -> str | None:
        """Why the picture is refused, if it is."""
        with self._reading():
            data = self._member(f"originals/{sha256}", MOST_BYTES)
            if hashlib.sha256(data).hexdigest() != sha256:
                raise ValueError(f"the original {sha256} has other bytes")
        try:
            catalogue.works.deposit(data)
        except (UnreadableError, FeaturelessError) as error:
            return str(error)
        return None

    def import_into(self, catalogue: Catalogue, jobs: int = 1) -> Generator[Answer, None, None]:
        """An answer for each reference added or withdrawn. Where both know an id, the later request wins."""
        references = self.contents.references
        with self._reading():
            if CLASSIFIER[0] in self._zip.namelist():
                import_classifier(catalogue.store, *(self._member(n, MOST_MEMBER_BYTES) for n in CLASSIFIER))
        for reference_id, stamp in self.contents.withdrawals.items():
            was_here = catalogue.get(reference_id)
            answer = catalogue.withdraw(reference_id, Request(**dict(stamp)))
            if was_here and answer.outcome == "removed":
                yield answer
        peers = {reference.id for reference in references}
        hashes = [reference.sha256 for reference in references]
        with closing(in_parallel(partial(self._deposit, catalogue), hashes, jobs)) as refusals:
            for reference, refusal in zip(references, refusals, strict=True):
                yield (
                    catalogue.refuse(reference.id, refusal)
                    if refusal
                    else catalogue.restore(reference, peers)
                )
        catalogue.follower.refresh()
