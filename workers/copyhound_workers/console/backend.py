"""What the routes work with, and who may use them."""

import hashlib
import threading
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request, Security
from fastapi.security import HTTPBearer
from starlette.convertors import PathConvertor, register_url_convertor

from copyhound import pipeline
from copyhound.catalogue import Answer, IndexFollower, Rights
from copyhound.errors import UnreadableError
from copyhound.findings import Candidate
from copyhound.fingerprint.features import Features
from copyhound.moderation import Checked, UnknownError
from copyhound.moderation.cases import Case
from copyhound.pictures import Picture, decode
from copyhound.threads import cores
from copyhound.verdicts import Verdict
from copyhound_workers.client import Client
from copyhound_workers.console.tokens import Caller, Role, Tokens
from copyhound_workers.matching import compare
from copyhound_workers.service import Service
from copyhound_workers.snapshots import Snapshots


class _AnyText(PathConvertor):
    """Ids may hold slashes and line ends. With `path`, the id "a\\n" would be taken for "a"."""

    regex = r"[\s\S]+"


register_url_convertor("text", _AnyText())


class Backend:
    def __init__(self, service: Service, tokens: Tokens) -> None:
        self.service = service
        self.tokens = tokens
        self.catalogue = service.catalogue
        self.ledger = service.ledger
        self.client = Client(service)
        self._follower: IndexFollower | None = None
        self._loading = threading.Lock()
        # More decoders than cores would add memory and no speed.
        self._cores = threading.Semaphore(cores())

    def shortlist(self, features: Features) -> list[Candidate]:
        """The index is loaded for the first one, so that a console used only for reviews holds none."""
        with self._loading:
            if self._follower is None:
                self._follower = Snapshots(self.service).follower()
        return self._follower.search(features)

    def case(self, case_id: str) -> Case:
        case = self.ledger.cases.get(case_id)
        if case is None:
            raise UnknownError("there is no such case: it may have expired, or its upload was erased")
        return case

    def check(self, data: bytes, uploader: str | None) -> tuple[Verdict, Picture | None]:
        """Run all three stages here and now. Nothing is stored."""
        sequence = self.catalogue.store.head()
        if not sequence:
            raise HTTPException(409, "the catalogue has never held a reference, so nothing can be checked")
        with self._cores:
            try:
                picture = decode(data)
            except UnreadableError as error:
                return Verdict.unreadable(error.reason, error.detail), None
            upload = pipeline.upload_subject(picture)
            candidates = pipeline.worth_verifying(self.shortlist(upload.features))
            classifier = self.catalogue.classifier() if candidates else None
            findings, pictures = compare(self.service, upload, candidates, classifier)
        checked = Checked(
            hashlib.sha256(data).hexdigest(), sequence, upload.features, findings, sampled=picture.sampled
        )
        return self.ledger.opinion(checked, self.catalogue.references(pictures), uploader), picture

    def register(self, reference_id: str, data: bytes, rights: Rights) -> Answer:
        with self._cores:
            sha256 = self.catalogue.works.deposit(data)
            return self.catalogue.enrol(reference_id, sha256, rights, shortlist=self.shortlist)


async def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


async def _caller(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


TheBackend = Annotated[Backend, Depends(_backend)]
TheCaller = Annotated[Caller, Depends(_caller)]
# The gate has checked the token by now. This only tells the OpenAPI document about it.
_BEARER = Security(HTTPBearer(auto_error=False))


def only(*roles: Role) -> list[Any]:
    """The dependencies of a route for these roles. Administrators may do everything."""

    async def check(caller: TheCaller) -> None:
        if caller.role not in (*roles, "administrator"):
            raise HTTPException(403, f"the role {caller.role} may not do this")

    return [_BEARER, Depends(check)]
