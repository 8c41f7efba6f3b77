"""The state of the service, and tokens."""

from fastapi import APIRouter
from pydantic import BaseModel

from copyhound_workers.console.backend import TheBackend, only
from copyhound_workers.console.tokens import Caller
from copyhound_workers.status import Status, survey

router = APIRouter(tags=["administration"])


class NewToken(BaseModel):
    token: str


@router.get("/status", dependencies=only("reviewer"))
def read_status(backend: TheBackend) -> Status:
    return survey(backend.service)


@router.get("/tokens", dependencies=only())
def list_tokens(backend: TheBackend) -> list[Caller]:
    return backend.tokens.callers()


@router.post("/tokens", status_code=201, dependencies=only())
def create_token(backend: TheBackend, caller: Caller) -> NewToken:
    """The token is shown this once."""
    return NewToken(token=backend.tokens.create(caller))


@router.delete("/tokens/{name:text}", status_code=204, dependencies=only())
def revoke_token(backend: TheBackend, name: str) -> None:
    backend.tokens.revoke(name)
