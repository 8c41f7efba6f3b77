"""Checks uploads against a catalogue or a folder, in this process or on several cores."""

import os
from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from copyhound import methods, pipeline, single_method
from copyhound.arrays import Pixels
from copyhound.catalogue import Catalogue
from copyhound.catalogue.folder_cache import Mirror, mirror
from copyhound.catalogue.upgrading import bring_up_to_date
from copyhound.errors import CopyhoundError, UnreadableError
from copyhound.files import Found, find_pictures, read_file
from copyhound.findings import Finding
from copyhound.parallel import OnProgress, in_parallel, unheard
from copyhound.pictures import Picture, decode
from copyhound.verdicts import DEFAULT_THRESHOLDS, Match, Thresholds, Verdict, judge

PathName: TypeAlias = str | os.PathLike[str]
DescriptorMode: TypeAlias = Literal["lazy", "all"]


class Result(Verdict):
    """The verdict on one file."""

    upload: Path


class _Upload(NamedTuple):
    path: Path
    itself: Sequence[str]
    """The ids that this very file has among the references."""


@dataclass(frozen=True)
class _Checker:
    """All that a process needs to judge an upload. Each helper process gets a copy."""

    catalogue: Catalogue
    prefix: str
    thresholds: Thresholds
    trial: bool
    method: str | None
    descriptors: DescriptorMode
    weak: bool

    def __post_init__(self) -> None:
        # A method that cannot run must say so before any result is out.
        _ = self.alone

    def __getstate__(self) -> dict[str, object]:
        """Without `alone`, which each process makes for itself."""
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @cached_property
    def alone(self) -> single_method.SingleMethod | None:
        return single_method.SingleMethod(self.catalogue, self.method) if self.method else None

    def _verified(self, picture: Picture, itself: Sequence[str]) -> list[Finding]:
        upload = pipeline.upload_subject(picture)
        if self.descriptors == "all":
            described = methods.describe_all(picture.pixels, "upload")
            upload = replace(upload, descriptors=lambda: described)
        found = self.catalogue.follower.search(upload.features)
        candidates = [candidate for candidate in found if candidate.reference_id not in itself]
        if not pipeline.worth_verifying(candidates):
            return []
        return pipeline.verify(upload, candidates, self.catalogue.subject, self.catalogue.classifier())

    def check(self, source: bytes | Path, uploader: str | None, itself: Sequence[str] = ()) -> Verdict:
        try:
            picture = decode(source if isinstance(source, bytes) else read_file(source))
        except UnreadableError as error:
            return Verdict.unreadable(error.reason, error.detail)
        findings = self.alone.findings(picture) if self.alone else self._verified(picture, itself)
        if findings is None:
            return Verdict.unreadable("not_applicable", f"{self.method} does not apply to this picture")
        least = 0 if self.weak else self.thresholds.review
        findings = [each for each in findings if each.score >= least and each.reference_id not in itself]
        references = self.catalogue.references(each.reference_id for each in findings)
        sampled = picture.sampled or bool(self.alone and len(picture.frames) > 1)
        verdict = judge(
            findings, references, uploader, None, self.thresholds, trial=self.trial, sampled=sampled
        )
        if not self.prefix or not findings:
            return verdict
        return verdict.model_copy(
            update={
                "matches": self._as_paths(verdict.matches),
                "dismissed": self._as_paths(verdict.dismissed),
            }
        )

    def check_file(self, uploader: str | None, upload: _Upload) -> Result:
        return Result(upload=upload.path, **dict(self.check(upload.path, uploader, upload.itself)))

    def _as_paths(self, matches: Iterable[Match]) -> tuple[Match, ...]:
        return tuple(m.model_copy(update={"reference_id": self.prefix + m.reference_id}) for m in matches)


class Scanner:
    """Keeps the references ready between checks. Changes to a catalogue are seen at once.

    `references` is a catalogue or its folder, a folder of pictures, or one picture. `method` names a
    published method to use alone. `weak` keeps the weak candidates, among a verdict's `dismissed`.
    `progress` hears how many of how many references are described, if any need it.
    """

    def __init__(
        self,
        references: Catalogue | PathName,
        *,
        thresholds: Thresholds = DEFAULT_THRESHOLDS,
        trial: bool = False,
        method: str | None = None,
        descriptors: DescriptorMode = "lazy",
        weak: bool = False,
        jobs: int = 1,
        progress: OnProgress = unheard,
    ) -> None:
        if method and method != "cnn":
            methods.method_named(method)
        self.jobs = jobs
        self.folder: Mirror | None = None
        """Where the references are a folder's pictures: which were refused or skipped."""
        if isinstance(references, Catalogue):
            self.catalogue = references
        elif Catalogue.exists(Path(references)):
            self.catalogue = Catalogue.open(references)
        else:
            self.folder = mirror(Path(references), jobs, progress)
            self.catalogue = self.folder.catalogue
        bring_up_to_date(self.catalogue, jobs, progress)
        self._require_references()
        self._checker = _Checker(
            self.catalogue,
            self.folder.prefix if self.folder else "",
            single_method.THRESHOLDS if method else thresholds,
            trial,
            method,
            descriptors,
            weak,
        )

    def _require_references(self) -> None:
        if len(self.catalogue.follower.index):
            return
        if self.folder:
            name, reason = min(self.folder.refusals.items())
            raise CopyhoundError(
                f"no picture can serve as a reference ({self.folder.prefix}{name}: {reason})"
            )
        raise CopyhoundError("the catalogue is empty: `copyhound register` adds pictures to it")

    def check(self, upload: bytes | PathName, uploader: str | None = None) -> Verdict:
        """Judge one picture file, given by its bytes or its path."""
        if isinstance(upload, bytes):
            return self._checker.check(upload, uploader)
        return self._checker.check(Path(upload), uploader, self._ids_of(Path(upload)))

    def check_files(
        self, uploads: Sequence[Path] | Found, uploader: str | None = None
    ) -> Generator[Result, None, None]:
        """A result for each file, in order, as soon as it is known."""
        tasks = (_Upload(path, self._ids_of(path)) for path in uploads)
        return in_parallel(partial(self._checker.check_file, uploader), tasks, self.jobs, len(uploads))

    def reference_pixels(self, match: Match) -> Pixels | None:
        """The preview that a match was verified against, unless its reference was withdrawn since."""
        subject = self.catalogue.subject(match.reference_id.removeprefix(self._checker.prefix))
        return subject.pixels(0) if subject else None

    def _ids_of(self, upload: Path) -> Sequence[str]:
        return self.folder.ids_of(upload) if self.folder else ()


def scan(
    references: Catalogue | PathName,
    uploads: PathName | Iterable[PathName],
    *,
    uploader: str | None = None,
    thresholds: Thresholds = DEFAULT_THRESHOLDS,
    method: str | None = None,
    jobs: int = 1,
) -> Generator[Result, None, None]:
    """A result for each picture among the files and folders of `uploads`. `Scanner` has more options."""
    found = find_pictures([uploads] if isinstance(uploads, str | os.PathLike) else uploads)
    scanner = Scanner(references, thresholds=thresholds, method=method, jobs=jobs)
    return scanner.check_files(found, uploader)
