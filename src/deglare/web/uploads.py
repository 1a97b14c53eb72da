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


@dataclass(frozen=True)
class Form:
    """The names that an endpoint takes. If `image` is among its files, it must be given."""

    files: tuple[str, ...]
    fields: tuple[str, ...]


@dataclass(frozen=True)
class Upload:
    folder: Path
    files: dict[str, Path]
    name: str
    """As the client gave it. It is shown and sent back, and never becomes a path."""
    fields: dict[str, str]

    @property
    def image(self) -> Path:
        return self.folder / "image"

    def whole_number(self, name: str) -> int:
        if not (value := self.number(name, 0)).is_integer():
            raise OptionError(f"{name} must be a whole number, not {value}")
        return int(value)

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


async def read_upload(request: Request, folder: Path, limits: Limits, takes: Form) -> Upload:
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
                max_files=len(takes.files), max_fields=16, max_part_size=1024
            )
    except (TimeoutError, ClientDisconnect) as error:
        raise HTTPException(408, "the upload did not arrive in time") from error
    except ValueError as error:
        raise HTTPException(400, "the body is not valid multipart/form-data") from error
    try:
        return await anyio.to_thread.run_sync(_store, form, dict(request.query_params), folder, takes)
    finally:
        await form.close()


def _store(form: FormData, query: dict[str, str], folder: Path, takes: Form) -> Upload:
    image = form.get("image")
    if "image" in takes.files and not isinstance(image, UploadFile):
        raise OptionError("send the picture as the file field 'image' of a multipart form")
    given = query | {name: value for name, value in form.items() if isinstance(value, str)}
    files = {name: value for name, value in form.items() if isinstance(value, UploadFile)}
    for name in (*given.keys() - set(takes.fields), *files.keys() - set(takes.files)):
        known = f"the files {', '.join(takes.files)} or " * bool(takes.files) + ", ".join(takes.fields)
        raise OptionError(f"unknown field {name[:40]!r}; give {known.removesuffix(' or ')}")
    if len(form.multi_items()) != len(form):
        raise OptionError("a field is given twice; send one picture in each request")
    for name, file in files.items():
        with (folder / name).open("wb") as stored:
            shutil.copyfileobj(file.file, stored)
    named = files["image"].filename if "image" in files else None
    name = (named or "").replace("\\", "/").rpartition("/")[2] or "image"
    return Upload(folder, {each: folder / each for each in files}, name[-200:], given)
