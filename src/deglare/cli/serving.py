"""`deglare serve`."""

import socket
from typing import Annotated

from typer import Option

from deglare.cli.console import say
from deglare.cli.options import Device, Model, Threads
from deglare.errors import OptionError
from deglare.extras import require_extra
from deglare.web.limits import Limits


def serve(
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    host: Annotated[
        str, Option(help="Any other address opens the server, with no password, to others.")
    ] = "127.0.0.1",
    model: Model = "fast",
    device: Device = "auto",
    threads: Threads = None,
    max_upload: Annotated[int, Option(min=1, metavar="MB")] = Limits.upload_mb,
    max_megapixels: Annotated[int, Option(min=1)] = Limits.megapixels,
    max_queue: Annotated[int, Option(min=1, help="Requests in progress; more get 503.")] = Limits.queue,
) -> None:
    """Serve a page and an HTTP API. Needs the 'web' extra."""
    require_extra("web", "serving")
    import uvicorn

    from deglare.web.app import make_app
    from deglare.web.guard import is_loopback

    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise OptionError(
            f"cannot listen on {host} port {port} ({error.strerror}); try another --port"
        ) from error
    with listener:
        address, port = listener.getsockname()[:2]
        local = is_loopback(address)
        app = make_app(
            model, device, Limits(max_upload, max_megapixels, max_queue), local=local, threads=threads
        )
        if not local:
            say("warning: anyone who can reach this address can use the server")
        say(f"Open http://{f'[{address}]' if ':' in address else address}:{port}/ and stop with Ctrl-C")
        uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none", proxy_headers=False)).run(
            [listener]
        )
