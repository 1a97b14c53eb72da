"""The routes, and the queue in front of them."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from pathlib import Path

import anyio
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Scope

from deglare.device import Device
from deglare.errors import DeglareError, ModelError, OptionError, TooLargeError
from deglare.files import IMAGE_SUFFIXES
from deglare.media.picture import pixel_limit
from deglare.web import answers, page_answers
from deglare.web.guard import Guard
from deglare.web.limits import Limits
from deglare.web.models import Models
from deglare.web.shelf import Shelf
from deglare.web.uploads import Form, read_upload, upload_folder
from deglare.web.work import Work

Answer = Callable[[Work], Response]
MASKED, MARKED = ("image", "within", "force"), ("image", "marks")
ENDPOINTS: dict[str, tuple[Answer, Form]] = {
    "/api/remove": (answers.remove, Form(MASKED, ("model", "strength", "upright"))),
    "/api/detect": (answers.detect, Form(MASKED, ("model", "threshold", "dilate", "soft", "json"))),
    "/page/preview": (page_answers.preview, Form(MARKED, ("model", "keep"))),
    "/page/correct": (page_answers.correct, Form(("marks",), ("token",))),
    "/page/pick": (page_answers.pick, Form((), ("token", "x", "y", "reach"))),
    "/page/forget": (page_answers.forget, Form((), ("token",))),
    "/page/result": (page_answers.result, Form(MARKED, ("model", "strength"))),
    "/page/masks": (page_answers.masks, Form(MARKED, ("model",))),
    "/page/labels": (page_answers.labels, Form(MARKED, ())),
}
PAGE_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}


class Page(StaticFiles):
    """Starlette asks the system for types. Windows may call a script text/plain, which no browser runs."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        if isinstance(response, FileResponse) and (kind := PAGE_TYPES.get(Path(response.path).suffix)):
            response.headers["content-type"] = f"{kind}; charset=utf-8"
        return response


class Service:
    def __init__(self, model: str, device: Device, limits: Limits, threads: int | None = None) -> None:
        self._limits, self._models, self._shelf = limits, Models(model, device, threads), Shelf(limits)
        self._workers, self._admitted = anyio.CapacityLimiter(limits.workers), 0

    async def describe(self, _: Request) -> Response:
        return JSONResponse(
            {
                "models": self._models.usable,
                "catalog": self._models.catalog,
                "suffixes": sorted(IMAGE_SUFFIXES),
                "upload_mb": self._limits.upload_mb,
                "megapixels": self._limits.megapixels,
            }
        )

    def endpoint(self, answer: Answer, takes: Form) -> Callable[[Request], Awaitable[Response]]:
        async def respond(request: Request) -> Response:
            if self._admitted >= self._limits.queue:
                raise HTTPException(503, "the server is busy; try again in a moment", {"Retry-After": "1"})
            self._admitted += 1
            try:
                with upload_folder() as folder:
                    upload = await read_upload(request, folder, self._limits, takes)
                    return await self._while_wanted(request, answer, Work(upload, self._models, self._shelf))
            finally:
                self._admitted -= 1

        return respond

    async def _while_wanted(self, request: Request, answer: Answer, work: Work) -> Response:
        async def watch() -> None:
            while (await request.receive())["type"] != "http.disconnect":
                pass
            work.abandoned.set()

        watcher = asyncio.create_task(watch())
        try:
            return await anyio.to_thread.run_sync(self._answer, answer, work, limiter=self._workers)
        finally:
            watcher.cancel()

    def _answer(self, answer: Answer, work: Work) -> Response:
        pixel_limit.set(min(self._limits.megapixels * 10**6, pixel_limit.get()))
        try:
            return answer(work)
        except DeglareError as error:
            # The client knows its own file's name, and has no business with this machine's.
            message = str(error).replace(str(work.upload.image), work.upload.name)
            raise type(error)(message.replace(f"{work.upload.folder}{os.sep}", "")) from error
        except MemoryError as error:
            raise HTTPException(503, "the server has not enough memory for this picture") from error


async def _explain(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    statuses = {OptionError: 400, TooLargeError: 413, ModelError: 503}
    return JSONResponse(
        {"error": str(error)}, next((code for kind, code in statuses.items() if isinstance(error, kind)), 422)
    )


def make_app(
    model: str, device: Device, limits: Limits, *, local: bool, threads: int | None = None
) -> ASGIApp:
    service = Service(model, device, limits, threads)
    routes = [
        *(Route(path, service.endpoint(*entry), methods=["POST"]) for path, entry in ENDPOINTS.items()),
        Route("/api/info", service.describe),
        Mount("/", Page(directory=Path(__file__).with_name("static"), html=True)),
    ]
    return Guard(
        Starlette(routes=routes, exception_handlers={HTTPException: _explain, DeglareError: _explain}), local
    )
