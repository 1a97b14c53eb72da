"""Reading a request's form, within the limits, into a folder that lasts as long as the request."""

import shutil
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import anyio
from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import Message

from deglare.errors import OptionError
from deglare.web.limits import Limits

FILES = ("image", "within")


@dataclass(frozen=True)
class Upload:
    image: Path
    within: Path | None
    name: str
    """As the client gave it. It is shown and sent back, and never becomes a path."""
    fields: dict[str, str]

    def number(self, name: str, default: float) -> float:
        try:
            return float(self.fields.get(name, default))
        except ValueError as error:
            raise OptionError(f"{name} must be a number, not {self.fields[name][:40]!r}") from error

    def flag(self, name: str) -> bool:
        if (value := self.fields.get(name, "false").lower()) not in ("true", "false", "1", "0"):
            raise OptionError(f"{name} must be true or false, not {value[:40]!r}")
        return value in ("true", "1")


@contextmanager
def upload_folder() -> Iterator[Path]:
    """Deleted after the block. A virus scanner's hold on a file must not cost the client its answer."""
    with TemporaryDirectory(prefix="deglare-", ignore_cleanup_errors=True) as folder:
        try:
            yield Path(folder)
        except BaseException as error:
            # Tracebacks hold the decoder, which holds the file open, and Windows deletes no open file.
            cause: BaseException | None = error
            while cause:
                traceback.clear_frames(cause.__traceback__)
                cause = cause.__context__
            raise


async def read_upload(request: Request, folder: Path, limits: Limits, fields: tuple[str, ...]) -> Upload:
    too_large = HTTPException(413, f"the upload is over this server's limit of {limits.upload_mb} MB")
    room = limits.upload_mb * 10**6
    if int(request.headers.get("content-length", 0)) > room:
        raise too_large

    async def receive() -> Message:
        nonlocal room
        message = await request.receive()
        room -= len(message.get("body", b""))
        if room < 0:
            raise too_large
        return message

    try:
        with anyio.fail_after(limits.upload_seconds):
            form = await Request(request.scope, receive).form(
                max_files=len(FILES), max_fields=16, max_part_size=1024
            )
    except (TimeoutError, ClientDisconnect) as error:
        raise HTTPException(408, "the upload did not arrive in time") from error
    except ValueError as error:
        raise HTTPException(400, "the body is not valid multipart/form-data") from error
    try:
        return await anyio.to_thread.run_sync(_store, form, dict(request.query_params), folder, fields)
    finally:
        await form.close()


def _store(form: FormData, query: dict[str, str], folder: Path, fields: tuple[str, ...]) -> Upload:
    image = form.get("image")
    if not isinstance(image, UploadFile):
        raise OptionError("send the picture as the file field 'image' of a multipart form")
    given = query | {name: value for name, value in form.items() if isinstance(value, str)}
    files = {name: value for name, value in form.items() if isinstance(value, UploadFile)}
    for name in (*given.keys() - set(fields), *files.keys() - set(FILES)):
        raise OptionError(
            f"unknown field {name[:40]!r}; give the files {', '.join(FILES)} or {', '.join(fields)}"
        )
    if len(form.multi_items()) != len(form):
        raise OptionError("a field is given twice; send one picture in each request")
    for name, file in files.items():
        with (folder / name).open("wb") as stored:
            shutil.copyfileobj(file.file, stored)
    name = (image.filename or "").replace("\\", "/").rpartition("/")[2] or "image"
    return Upload(folder / "image", folder / "within" if "within" in files else None, name[-200:], given)
