"""Around every request: a limit on its body, and headers that keep the page to this host."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from offdomain.serving import limits

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def guarded(app: ASGIApp) -> ASGIApp:
    async def handle(scope: Scope, receive: Receive, send: Send) -> None:
        declared, received = int(Headers(scope=scope).get("content-length", 0)), 0

        async def receive_limited() -> Message:
            nonlocal received
            _check(declared)
            message = await receive()
            # A chunked body declares no length.
            received += len(message.get("body", b""))
            _check(received)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        await app(scope, receive_limited, send_with_headers)

    return handle


def _check(size: int) -> None:
    """Starlette's own limit answers without naming the size allowed."""
    if size > limits.BODY_BYTES:
        raise HTTPException(413, f"The request is over the limit of {limits.BODY_BYTES:,} bytes. Send less.")
