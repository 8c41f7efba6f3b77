"""References and their rights, conflicts and floods."""

from itertools import islice
from typing import Annotated

from fastapi import APIRouter, Form, Query, UploadFile
from pydantic import BaseModel, ConfigDict, TypeAdapter

from copyhound.catalogue import Answer, Licence, Reference, Rights
from copyhound.catalogue.rights import Name
from copyhound.errors import CopyhoundError
from copyhound.moderation import Flood, UnknownError
from copyhound_workers.console.api.forms import parse_field
from copyhound_workers.console.backend import Backend, TheBackend, TheCaller, only

router = APIRouter(tags=["references"])


class GivenLicence(Licence):
    model_config = ConfigDict(extra="forbid")


class GivenRights(Rights):
    """Only the fields that are given change. An unknown field is refused, since it may be a misspelling."""

    model_config = ConfigDict(extra="forbid", defer_build=False)
    licences: tuple[GivenLicence, ...] = ()

    def plain(self) -> Rights:
        return Rights.model_validate(self.model_dump(exclude_unset=True))


class References(BaseModel):
    references: list[Reference]
    after: str | None


class Settlement(BaseModel):
    accept: bool


_RIGHTS = TypeAdapter(GivenRights)


def reference_of(backend: Backend, reference_id: str) -> Reference:
    reference = backend.catalogue.get(reference_id)
    if reference is None:
        raise UnknownError(f"no reference has the id {reference_id!r}")
    return reference


def _granted(answer: Answer) -> Answer:
    if answer.outcome == "refused":
        raise CopyhoundError(str(answer.reason))
    return answer


@router.get("/references", dependencies=only("reviewer"))
def list_references(
    backend: TheBackend, search: str = "", after: str = "", limit: Annotated[int, Query(ge=1, le=1000)] = 100
) -> References:
    """In order of id, those whose id, title or holder contains `search`. Pass `after` on for more."""
    found = list(islice(backend.catalogue.search(search, after), limit + 1))
    return References(references=found[:limit], after=found[limit - 1].id if len(found) > limit else None)


@router.get("/references/{reference_id:text}", dependencies=only("reviewer"))
def read_reference(backend: TheBackend, reference_id: Name) -> Reference:
    return reference_of(backend, reference_id)


@router.put("/references/{reference_id:text}", dependencies=only())
def register_reference(
    backend: TheBackend,
    reference_id: Name,
    file: UploadFile,
    rights: Annotated[str, Form(description="JSON, as for PATCH.")] = "{}",
) -> Answer:
    """Register a picture. It is `indexed`, or `held` if it copies another holder's work."""
    given = parse_field("rights", rights, _RIGHTS).plain()
    return _granted(backend.register(reference_id, file.file.read(), given))


@router.patch("/references/{reference_id:text}", dependencies=only())
def change_rights(backend: TheBackend, reference_id: Name, rights: GivenRights) -> Answer:
    """A new holder's claim is `held` if the work copies another holder's."""
    reference_of(backend, reference_id)
    return _granted(backend.catalogue.update(reference_id, rights.plain(), shortlist=backend.shortlist))


@router.delete("/references/{reference_id:text}", dependencies=only())
def withdraw_reference(backend: TheBackend, reference_id: Name) -> Answer:
    """No new verdict names it, and those that did are revised. A registration still queued is void."""
    return _granted(backend.catalogue.withdraw(reference_id))


@router.get("/conflicts", dependencies=only("reviewer"))
def list_conflicts(backend: TheBackend) -> list[Reference]:
    return backend.catalogue.conflicts()


@router.post("/conflicts/{reference_id:text}", dependencies=only())
def settle_conflict(
    backend: TheBackend, caller: TheCaller, reference_id: Name, settlement: Settlement
) -> Answer:
    """Let a held reference start matching, or withdraw it."""
    return _granted(backend.catalogue.settle(reference_id, accept=settlement.accept, by=caller.name))


@router.get("/floods", dependencies=only("reviewer"))
def list_floods(backend: TheBackend) -> list[Flood]:
    return backend.ledger.floods()


@router.delete("/floods/{reference_id:text}", status_code=204, dependencies=only())
def lift_flood(backend: TheBackend, reference_id: Name) -> None:
    """Accept the matches as real: they are judged again, and the reference's limit rises tenfold."""
    backend.ledger.lift_flood(reference_id)
