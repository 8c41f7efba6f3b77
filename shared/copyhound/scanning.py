"""Checks uploads against a catalogue or a folder, in this process or on several cores."""

import os
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from copyhound import methods, pipeline, single_method
from copyhound.arrays import Pixels
from copyhound.catalogue import Catalogue
from copyhound.catalogue.folder_cache import Mirror, mirror
from copyhound.catalogue.upgrading import bring_up_to_date
from copyhound.errors import CopyhoundError, UnreadableError
from copyhound.files import Found, find_pictures, read_file
from copyhound.findings import Candidate, Finding
from copyhound.parallel import OnProgress, in_parallel, unheard
from copyhound.pictures import Picture, decode
from copyhound.verdicts import DEFAULT_THRESHOLDS, Match, Thresholds, Verdict, judge

PathName: TypeAlias = str | os.PathLike[str]
DescriptorMode: TypeAlias = Literal["lazy", "all"]

GROUP_FILES = 8
GROUP_BYTES = 4_000_000
"""Decoded pictures wait for the rest of their group only while they take less than this."""


class Result(Verdict):
    """The verdict on one file."""

    upload: Path


class _Upload(NamedTuple):
    source: bytes | Path
    itself: Sequence[str]
    """The ids that this very file has among the references."""


class _Decoded(NamedTuple):
    picture: Picture
    itself: Sequence[str]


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

    def _described(self, picture: Picture) -> pipeline.Subject:
        upload = pipeline.upload_subject(picture)
        if self.descriptors == "lazy":
            return upload
        described = methods.describe_all(picture.pixels, "upload")
        return replace(upload, descriptors=lambda: described)

    def _verified(
        self, upload: pipeline.Subject, found: Sequence[Candidate], itself: Sequence[str]
    ) -> list[Finding]:
        candidates = [candidate for candidate in found if candidate.reference_id not in itself]
        if not pipeline.worth_verifying(candidates):
            return []
        return pipeline.verify(upload, candidates, self.catalogue.subject, self.catalogue.classifier())

    def _findings(self, uploads: Sequence[_Decoded]) -> Sequence[list[Finding] | None]:
        """Each stage takes all the uploads in turn, which is a tenth faster while its code is cached."""
        if self.alone:
            return [self.alone.findings(upload.picture) for upload in uploads]
        subjects = [self._described(upload.picture) for upload in uploads]
        shortlists = [self.catalogue.follower.search(subject.features) for subject in subjects]
        return list(map(self._verified, subjects, shortlists, (upload.itself for upload in uploads)))

    def check(self, uploads: Sequence[_Upload], uploader: str | None) -> list[Verdict]:
        verdicts, waiting, waiting_bytes = dict[int, Verdict](), dict[int, _Decoded](), 0
        for number, (source, itself) in enumerate(uploads):
            try:
                waiting[number] = _Decoded(
                    decode(source if isinstance(source, bytes) else read_file(source)), itself
                )
                waiting_bytes += sum(frame.nbytes for frame in waiting[number].picture.frames.values())
            except UnreadableError as error:
                verdicts[number] = Verdict.unreadable(error.reason, error.detail)
            if waiting_bytes > GROUP_BYTES or number == len(uploads) - 1:
                found = zip(waiting.items(), self._findings([*waiting.values()]), strict=True)
                verdicts |= {
                    at: self._judged(*upload, findings, uploader) for (at, upload), findings in found
                }
                waiting, waiting_bytes = {}, 0
        return [verdicts[number] for number in range(len(uploads))]

    def _judged(
        self, picture: Picture, itself: Sequence[str], findings: list[Finding] | None, uploader: str | None
    ) -> Verdict:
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

    def check_files(self, uploader: str | None, uploads: Sequence[_Upload]) -> list[Result]:
        verdicts = zip(uploads, self.check(uploads, uploader), strict=True)
        return [
            Result.model_validate({"upload": upload.source, **dict(verdict)}) for upload, verdict in verdicts
        ]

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
            return self._checker.check([_Upload(upload, ())], uploader)[0]
        return self._checker.check([_Upload(Path(upload), self._ids_of(Path(upload)))], uploader)[0]

    def check_files(
        self, uploads: Sequence[Path] | Found, uploader: str | None = None
    ) -> Generator[Result, None, None]:
        """A result for each file, in order. They come a few at a time, as they are known."""
        tasks = (_Upload(path, self._ids_of(path)) for path in uploads)
        # A short list gets small groups, so that every core has some.
        size = min(len(uploads) // (16 * self.jobs) + 1, GROUP_FILES)
        groups = iter(lambda: list(islice(tasks, size)), [])
        check = partial(self._checker.check_files, uploader)
        with closing(in_parallel(check, groups, self.jobs, len(uploads) // size)) as checked:
            for results in checked:
                yield from results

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
