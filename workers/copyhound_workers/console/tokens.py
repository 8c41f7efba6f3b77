"""Who may do what: tokens, and the browser sessions opened with them. Only their hashes are stored."""

import hashlib
import secrets
from datetime import timedelta
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from copyhound.catalogue.rights import Moment, Record, now
from copyhound.catalogue.store import ConflictError, Store, Transaction, records
from copyhound.errors import CopyhoundError
from copyhound.moderation import UnknownError
from copyhound.moderation.draft import load

TOKENS = "tokens"
TOKEN_NAMES = "token_names"
SESSIONS = "sessions"
SESSION_LIFE = timedelta(hours=12)
FIRST_NAME = "admin"
SHORTEST_TOKEN = 24

Role = Literal["platform", "reviewer", "administrator"]
CallerName = Annotated[str, Field(min_length=1, max_length=100)]


class Caller(BaseModel, frozen=True):
    name: CallerName = Field(description="Recorded with each decision, so give every person their own token.")
    role: Role


class _Session(Record):
    token_hash: str
    ends_at: Moment


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def csrf_token(session: str) -> str:
    """Pages of this site know it. Other sites, which can make a browser send the cookie, do not."""
    return _hash(f"csrf {session}")


class Tokens:
    def __init__(self, store: Store, administrator: str | None = None) -> None:
        """`administrator` is a token from the settings. It is not stored, so changing it revokes it."""
        if administrator is not None and len(administrator) < SHORTEST_TOKEN:
            raise CopyhoundError(f"an administrator's token needs at least {SHORTEST_TOKEN} characters")
        self._store = store
        self._given = administrator and _hash(administrator)

    def callers(self) -> list[Caller]:
        found = (Caller.model_validate_json(value) for _, value in records(self._store, TOKENS))
        return sorted(found, key=lambda caller: caller.name)

    def create(self, caller: Caller) -> str:
        token = f"ch_{secrets.token_urlsafe(32)}"
        writes: dict[tuple[str, str], str | None] = {
            (TOKENS, _hash(token)): caller.model_dump_json(),
            (TOKEN_NAMES, caller.name): _hash(token),
        }
        try:
            self._store.commit(Transaction({(TOKEN_NAMES, caller.name): None}, writes))
        except ConflictError:
            raise CopyhoundError(f"a token named {caller.name!r} exists: revoke it first") from None
        return token

    def create_first(self) -> str | None:
        """An administrator's token, if there is no token at all."""
        if self._given or self._store.count(TOKENS):
            return None
        return self.create(Caller(name=FIRST_NAME, role="administrator"))

    def revoke(self, name: str) -> None:
        """Its sessions end with it."""
        (token_hash,) = self._store.read(TOKEN_NAMES, [name])
        if token_hash is None:
            raise UnknownError(f"no token is named {name!r}")
        self._store.commit(Transaction(writes={(TOKENS, token_hash): None, (TOKEN_NAMES, name): None}))

    def by_token(self, token: str) -> Caller | None:
        return self._caller(_hash(token))

    def by_session(self, session: str) -> Caller | None:
        for found in load(self._store, SESSIONS, [_hash(session)], _Session):
            if now() < found.ends_at:
                return self._caller(found.token_hash)
        return None

    def open_session(self, token: str) -> str:
        session = secrets.token_urlsafe(32)
        transaction = Transaction()
        for key, value in records(self._store, SESSIONS):
            if _Session.model_validate_json(value).ends_at <= now():
                transaction.writes[SESSIONS, key] = None
        opened = _Session(token_hash=_hash(token), ends_at=now() + SESSION_LIFE)
        transaction.writes[SESSIONS, _hash(session)] = opened.model_dump_json()
        self._store.commit(transaction)
        return session

    def close_session(self, session: str) -> None:
        self._store.commit(Transaction(writes={(SESSIONS, _hash(session)): None}))

    def _caller(self, token_hash: str) -> Caller | None:
        if self._given and secrets.compare_digest(token_hash, self._given):
            return Caller(name=FIRST_NAME, role="administrator")
        return next(iter(load(self._store, TOKENS, [token_hash], Caller)), None)
