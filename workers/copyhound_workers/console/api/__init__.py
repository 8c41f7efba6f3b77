"""The JSON routes under /v1."""

from copyhound_workers.console.api import administration, cases, references, uploads

ROUTERS = (uploads.router, references.router, cases.router, administration.router)
