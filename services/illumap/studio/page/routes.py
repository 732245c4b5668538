"""The web page: static files, which call the public API from the browser."""

import json
import mimetypes
from base64 import b64encode
from hashlib import sha256

from apiflask import APIBlueprint
from flask import Response, render_template

IMPORTS = json.dumps({"imports": {"preact": "/page/vendor/preact.js", "preact/hooks": "/page/vendor/hooks.js"}})
POLICY = "; ".join(
    [
        "default-src 'none'",
        f"script-src 'self' 'sha256-{b64encode(sha256(IMPORTS.encode()).digest()).decode()}'",
        "style-src 'self'",
        "font-src 'self'",
        "img-src 'self' data:",
        "connect-src 'self'",
        "base-uri 'none'",
        "form-action 'none'",
        "frame-ancestors 'none'",
        "require-trusted-types-for 'script'",  # so that no text can become markup
    ]
)

mimetypes.add_type("text/javascript", ".js")  # Windows' registry often says text/plain, which browsers won't run

blueprint = APIBlueprint("page", __name__, static_folder="static", static_url_path="/page", template_folder="templates")


@blueprint.get("/")
def index() -> Response:
    headers = {"Content-Security-Policy": POLICY, "Cache-Control": "no-cache"}
    return Response(render_template("page.html", imports=IMPORTS), headers=headers)
