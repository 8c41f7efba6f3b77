"""The templates, which escape everything, and the ways in which they write values."""

import base64
from datetime import datetime, time
from urllib.parse import urlencode

import jinja2
from fastapi import Request
from fastapi.responses import HTMLResponse

from copyhound.catalogue.rights import now
from copyhound.methods import METHODS

_WORDS = {
    "uncertain": "The score is not high enough to act on alone",
    "uploaded_before_publication": "Uploaded before the work was published",
    "uploader_unknown": "The uploader is unknown, and may hold a licence",
    "reference_flooding": "The work is matching implausibly often",
    "trial_mode": "Trial mode holds every violation for review",
    "holder": "Uploaded by the holder",
    "licence": "Covered by a licence",
    "confirmed": "Confirmed as a copy",
    "not_a_copy": "Not a copy",
    "permitted": "Permitted",
    "free_content": "Free content",
    "upload": "Checked",
    "recheck": "Checked again",
    "reference_registered": "A work was registered",
    "reference_updated": "Rights changed",
    "reference_withdrawn": "A work was withdrawn",
}
_UNITS = (("d", 86_400), ("h", 3_600), ("min", 60))


def link(path: str, /, **query: object) -> str:
    return f"{path}?{urlencode({name: value for name, value in query.items() if value})}".rstrip("?")


def _duration(seconds: float) -> str:
    unit, length = next(((unit, length) for unit, length in _UNITS if seconds >= length), ("s", 1))
    return f"{max(int(seconds // length), 0)} {unit}"


def _typed(moment: datetime | None, bare: time = time.min) -> str:
    """As a person would type it: a bare date, where that means the same moment."""
    if moment is None:
        return ""
    return moment.date().isoformat() if moment.time() == bare else moment.isoformat().replace("+00:00", "Z")


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("copyhound_workers.console"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.globals.update(link=link, methods=METHODS, now=now)
_TEMPLATES.filters.update(
    words=lambda name: _WORDS.get(name) or (name or "").replace("_", " ").capitalize(),
    moment=lambda moment: moment.strftime("%Y-%m-%d %H:%M UTC"),
    age=lambda moment: _duration((now() - moment).total_seconds()),
    duration=_duration,
    typed=_typed,
    typed_end=lambda moment: _typed(moment, time.max),
    number="{:,}".format,
    percent="{:.0%}".format,
    # Rounded down, so that no score below a threshold is shown as reaching it.
    score=lambda score: f"{int(score * 1000 + 1e-6) / 1000:.3f}",
    data_url=lambda jpeg: f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}",
)


def render(request: Request, template: str, status_code: int = 200, /, **values: object) -> HTMLResponse:
    caller, csrf = (getattr(request.state, name, None) for name in ("caller", "csrf"))
    page = _TEMPLATES.get_template(template).render(caller=caller, csrf=csrf or "", **values)
    return HTMLResponse(page, status_code)
