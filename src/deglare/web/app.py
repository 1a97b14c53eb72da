"""The routes, and the queue in front of them."""

import os
from collections.abc import Awaitable, Callable
from pathlib import Path
from threading import Lock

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
from deglare.extras import has_extra
from deglare.inference.remover import Remover
from deglare.media.picture import pixel_limit
from deglare.web import answers
from deglare.web.guard import Guard
from deglare.web.limits import Limits
from deglare.web.uploads import Upload, read_upload, upload_folder
from deglare.weights.catalog import SHIPPED

Answer = Callable[[answers.Work], Response]
PAGE_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}


class Page(StaticFiles):
    """Starlette asks the system for types. Windows may call a script text/plain, which no browser runs."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        if isinstance(response, FileResponse) and (kind := PAGE_TYPES.get(Path(response.path).suffix)):
            response.headers["content-type"] = f"{kind}; charset=utf-8"
        return response


class Service:
    def __init__(self, model: str, device: Device, limits: Limits) -> None:
        self._device, self._limits = device, limits
        # A client chooses among names, so it can never make the server open a path.
        self._default = model if model in SHIPPED else "custom"
        self._removers = {self._default: Remover(model, device)}
        usable = (name for name, shipped in SHIPPED.items() if not shipped.extra or has_extra(shipped.extra))
        self._models = list(dict.fromkeys([self._default, *usable]))
        self._loading, self._workers, self._admitted = Lock(), anyio.CapacityLimiter(limits.workers), 0

    async def describe(self, _: Request) -> Response:
        limits = self._limits
        return JSONResponse(
            {"models": self._models, "upload_mb": limits.upload_mb, "megapixels": limits.megapixels}
        )

    def endpoint(self, answer: Answer, *fields: str) -> Callable[[Request], Awaitable[Response]]:
        async def respond(request: Request) -> Response:
            if self._admitted >= self._limits.queue:
                raise HTTPException(503, "the server is busy; try again in a moment", {"Retry-After": "1"})
            self._admitted += 1
            try:
                with upload_folder() as folder:
                    upload = await read_upload(request, folder, self._limits, ("model", *fields))
                    return await anyio.to_thread.run_sync(self._answer, answer, upload, limiter=self._workers)
            finally:
                self._admitted -= 1

        return respond

    def _answer(self, answer: Answer, upload: Upload) -> Response:
        pixel_limit.set(min(self._limits.megapixels * 10**6, pixel_limit.get()))
        try:
            return answer(answers.Work(upload, self._remover(upload.fields.get("model", self._default))))
        except DeglareError as error:
            # The client knows its own file's name, and has no business with this machine's.
            message = str(error).replace(str(upload.image), upload.name)
            raise type(error)(message.replace(f"{upload.image.parent}{os.sep}", "")) from error
        except MemoryError as error:
            raise HTTPException(503, "the server has not enough memory for this picture") from error

    def _remover(self, name: str) -> Remover:
        if name not in self._models:
            raise OptionError(f"unknown model {name[:40]!r}; choose from: {', '.join(self._models)}")
        if name not in self._removers:
            with self._loading:
                self._removers[name] = self._removers.get(name) or Remover(name, self._device)
        return self._removers[name]


async def _explain(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    statuses = {OptionError: 400, TooLargeError: 413, ModelError: 503}
    return JSONResponse(
        {"error": str(error)}, next((code for kind, code in statuses.items() if isinstance(error, kind)), 422)
    )


def make_app(model: str, device: Device, limits: Limits, *, local: bool) -> ASGIApp:
    service = Service(model, device, limits)
    routes = [
        Route("/api/remove", service.endpoint(answers.remove, "strength", "upright"), methods=["POST"]),
        Route(
            "/api/detect",
            service.endpoint(answers.detect, "threshold", "dilate", "soft", "json"),
            methods=["POST"],
        ),
        Route("/page/preview", service.endpoint(answers.preview), methods=["POST"]),
        Route("/api/info", service.describe),
        Mount("/", Page(directory=Path(__file__).with_name("static"), html=True)),
    ]
    return Guard(
        Starlette(routes=routes, exception_handlers={HTTPException: _explain, DeglareError: _explain}), local
    )
