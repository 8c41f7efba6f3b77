"""The console on a real port of this process, with a client for each role."""

import socket
import threading
from contextlib import ExitStack, contextmanager

import httpx
import uvicorn

from copyhound_workers.console.app import create_app
from copyhound_workers.console.tokens import Caller, Tokens
from tests.moderation.desk import Desk
from tests.service.fixtures import eventually

ROLES = ("platform", "reviewer", "administrator")


class Site:
    def __init__(self, service, port, closing):
        self.port = port
        self.url = f"http://127.0.0.1:{port}"
        self.desk = Desk(service.catalogue)
        self.ledger = service.ledger
        self._closing = closing
        self.tokens = {role: Tokens(service.store).create(Caller(name=role, role=role)) for role in ROLES}
        self.platform, self.reviewer, self.administrator = (self.client(self.tokens[role]) for role in ROLES)
        self.stranger = self.client()

    def client(self, token=None):
        headers = {"authorization": f"Bearer {token}"} if token else {}
        client = httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False)
        return self._closing.enter_context(client)

    def signed_in(self, role):
        """A client that has a browser's cookie and no token."""
        client = self.client()
        assert client.post("/login", data={"token": self.tokens[role]}).status_code == 303
        return client

    def case(self, upload_id):
        return self.ledger.cases.get(self.ledger.standing(upload_id).cases[0])


@contextmanager
def serving(service):
    config = uvicorn.Config(
        create_app(service, Tokens(service.store)), log_config=None, timeout_graceful_shutdown=1
    )
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            eventually(lambda: server.started)
            with ExitStack() as closing:
                yield Site(service, listener.getsockname()[1], closing)
        finally:
            server.should_exit = True
            thread.join()
