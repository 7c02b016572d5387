"""`offdomain serve`: one checkpoint behind a JSON API and a page."""

import socket
from contextlib import suppress
from ipaddress import ip_address

import uvicorn
from starlette.middleware.trustedhost import TrustedHostMiddleware

from offdomain.checkpoint import Checkpoint
from offdomain.errors import OffdomainError
from offdomain.serving import answers
from offdomain.serving.api import make_app
from offdomain.serving.detector import Detector
from offdomain.serving.guard import guarded
from offdomain.serving.workload import Workload

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")
GRACE_SECONDS = 10


def serve(detector: Detector, host: str = "127.0.0.1", port: int = 8000) -> None:
    """Serve until Ctrl-C. The address is printed once requests are answered. Port 0 takes any free one."""
    with listen(host, port) as listener, suppress(KeyboardInterrupt):
        Service(detector.checkpoint, host, listener).run([listener])


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError, TypeError) as error:
        raise OffdomainError(
            f"Cannot listen on {host}, port {port}: {error}. "
            "Give another --host or --port; --port 0 takes any free one."
        ) from error
    # asyncio does not set this on a socket that it did not make, and each answer would wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class Service(uvicorn.Server):
    def __init__(self, checkpoint: Checkpoint, host: str, listener: socket.socket) -> None:
        address, port = listener.getsockname()[:2]
        name = f"[{address}]" if ":" in address else address
        self.url, self._is_local = f"http://{name}:{port}", ip_address(address).is_loopback
        self._workload = Workload(checkpoint)
        app = make_app(answers.describe(checkpoint), self._workload)
        if self._is_local:
            # Any web page could otherwise reach the service by pointing its own name at this address.
            app.add_middleware(TrustedHostMiddleware, allowed_hosts=[*LOOPBACK_NAMES, name, host])
        super().__init__(
            uvicorn.Config(
                guarded(app),
                ws="none",
                lifespan="off",
                log_level="warning",
                server_header=False,
                timeout_graceful_shutdown=GRACE_SECONDS,
            )
        )

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        warning = "" if self._is_local else " Anyone who can reach this address can use it, unencrypted."
        print(f"Serving on {self.url} until Ctrl-C.{warning}", flush=True)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._workload.verdicts.turn_away()
        self._workload.explanations.turn_away()
        await super().shutdown(sockets)
