"""The checks on every request, and the headers on every response."""

import base64
import hashlib
import hmac
from collections.abc import Awaitable, Callable

from fastapi import Request, Response
from fastapi.responses import PlainTextResponse

from .access import Access

_LARGEST_BODY = 2_000_000
# Plotly adds an empty style element, and fills it through the DOM.
_EMPTY = base64.b64encode(hashlib.sha256(b"").digest()).decode()
_HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; script-src 'self'; style-src 'self' 'sha256-{_EMPTY}'; "
        "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
}


async def guard(
    access: Access, request: Request, proceed: Callable[[Request], Awaitable[Response]]
) -> Response:
    headers, secret = request.headers, [*request.scope["path"].split("/"), ""][1]
    length = headers.get("content-length", "")
    response: Response
    if not access.allows(headers.get("host", ""), headers.get("origin")):
        response = PlainTextResponse("This Host or Origin is not the app's.", 403)
    elif not hmac.compare_digest(secret.encode(errors="replace"), access.secret.encode()):
        response = PlainTextResponse("Open the whole address that `riskweave review` printed.", 403)
    elif request.method == "POST" and not (length.isdigit() and int(length) <= _LARGEST_BODY):
        response = PlainTextResponse("The request is too large.", 413)
    else:
        response = await proceed(request)
    response.headers.update(_HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response
