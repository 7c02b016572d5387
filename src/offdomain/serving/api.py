"""The service's routes, and how it words a refusal."""

import asyncio
from collections.abc import Sequence
from typing import Any

from fastapi import FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from jinja2 import Environment, PackageLoader, StrictUndefined

import offdomain
from offdomain.serving import limits
from offdomain.serving.lanes import Lane, Result, UnavailableError
from offdomain.serving.schemas import (
    Description,
    Explanation,
    Health,
    Predictions,
    Refusal,
    Text,
    Texts,
)
from offdomain.serving.workload import Workload

EXAMPLES = {"/predict": '{"texts": ["An article."]}', "/explain": '{"text": "An article."}'}
REFUSALS: dict[int | str, dict[str, Any]] = {
    413: {"model": Refusal, "description": f"The body is over {limits.BODY_BYTES:,} bytes"},
    422: {"model": Refusal, "description": "The body is not as described"},
    503: {"model": Refusal, "description": "The queue is full"},
}


def make_app(description: Description, workload: Workload) -> FastAPI:
    app = FastAPI(
        title="offdomain",
        summary="Verdicts of one trained classifier. It judges style, not facts.",
        version=offdomain.__version__,
        # These pages load their scripts from other hosts, and telemetry would send requests to them.
        docs_url=None,
        redoc_url=None,
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
        exception_handlers={RequestValidationError: _malformed, 400: _malformed},
    )
    pages = Environment(loader=PackageLoader(__package__, "page"), autoescape=True, undefined=StrictUndefined)
    page = pages.get_template("index.html").render(model=description)
    app.mount("/assets", StaticFiles(packages=[(__package__, "page/assets")]))

    @app.post("/predict", responses=REFUSALS)
    async def predict(body: Texts, request: Request) -> Predictions:
        """A verdict for each text."""
        return Predictions(predictions=await _answer(workload.verdicts, body.texts, request))

    @app.post("/explain", responses=REFUSALS)
    async def explain(body: Text, request: Request) -> Explanation:
        """The words that drove one text's verdict. With an encoder this takes seconds or minutes."""
        return (await _answer(workload.explanations, [body.text], request))[0]

    @app.get("/model")
    async def model() -> Description:
        """Where the model came from, and its measured scores."""
        return description

    @app.get("/health")
    async def health() -> Health:
        """Answers at once, however long the queues are."""
        return Health(
            waiting_texts=workload.verdicts.waiting, waiting_explanations=workload.explanations.waiting
        )

    @app.get("/", include_in_schema=False)
    async def home() -> HTMLResponse:
        return HTMLResponse(page)

    return app


async def _answer(lane: Lane[Result], texts: Sequence[str], request: Request) -> list[Result]:
    """No more work is spent on a client that has left."""
    answer = asyncio.create_task(lane.answer(texts))
    # After the body, the only message that can come is a disconnection.
    departure = asyncio.ensure_future(request.receive())
    await asyncio.wait([answer, departure], return_when=asyncio.FIRST_COMPLETED)
    departure.cancel()
    if answer.cancel():
        raise HTTPException(499, "The client left.")
    try:
        return answer.result()
    except UnavailableError as error:
        raise HTTPException(503, str(error), {"Retry-After": "1"}) from error


async def _malformed(request: Request, error: Exception) -> JSONResponse:
    """One sentence. FastAPI's own answer repeats the input, which may be huge or impossible to encode."""
    cause = _cause(error.errors()[0]) if isinstance(error, RequestValidationError) else None
    advice = f"Send JSON such as {EXAMPLES.get(request.url.path)} with Content-Type: application/json."
    return JSONResponse({"detail": f"{cause or 'The body cannot be read as JSON in UTF-8'}. {advice}"}, 422)


def _cause(fault: dict[str, Any]) -> str:
    if fault["type"] == "too_long":
        count, most = fault["ctx"]["actual_length"], limits.TEXTS_PER_REQUEST
        return f"The request has {count:,} texts, and the limit is {most}. Split it into several"
    if fault["type"] == "json_invalid":
        return f"The body is not JSON ({fault['ctx']['error']}, character {fault['loc'][1]})"
    if len(fault["loc"]) == 1:
        return "The body is no JSON object, or is not marked as JSON"
    return f"{'.'.join(map(str, fault['loc'][1:]))}: {fault['msg']}"
