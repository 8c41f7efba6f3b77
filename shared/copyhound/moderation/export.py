"""A case as one ZIP file, to attach to a takedown notice or to the answer to an appeal."""

import base64
import hashlib
import io
import json
import zipfile
from functools import cache

import jinja2

from copyhound.catalogue.store import Store
from copyhound.moderation.cases import Case
from copyhound.moderation.evidence import read_preview

FORMAT = 1
_PLATFORMS_OWN = {"evidence": {"upload": {"metadata", "bucket", "key", "version_id"}}}


@cache
def _page() -> jinja2.Template:
    loader = jinja2.PackageLoader("copyhound.moderation", "templates")
    return jinja2.Environment(loader=loader, autoescape=True).get_template("case.html")


def export_case(store: Store, case: Case) -> bytes:
    """Holds a page that needs nothing else, the same facts as JSON, the previews, and their hashes."""
    found = {side: read_preview(store, case.id, side) for side in case.evidence.previews}
    previews = {side: preview for side, preview in found.items() if preview}
    facts = {"format": FORMAT, **case.model_dump(mode="json", exclude=_PLATFORMS_OWN)}
    encoded = {side: base64.b64encode(preview).decode() for side, preview in previews.items()}
    files = {
        "case.html": _page().render(case=case, previews=encoded).encode(),
        "case.json": json.dumps(facts, indent=2, ensure_ascii=False).encode(),
        **{f"{side}.jpg": preview for side, preview in previews.items()},
    }
    sums = "".join(f"{hashlib.sha256(data).hexdigest()}  {name}\n" for name, data in files.items())
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as bundle:
        for name, data in (files | {"SHA256SUMS": sums.encode()}).items():
            bundle.writestr(name, data)
    return archive.getvalue()
