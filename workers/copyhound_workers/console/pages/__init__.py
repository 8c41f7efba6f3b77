"""The routes that a browser shows."""

from copyhound_workers.console.pages import cases, catalogue, pictures, service, sessions

ROUTERS = (sessions.router, cases.router, catalogue.router, service.router, pictures.router)
