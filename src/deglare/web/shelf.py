"""The few pictures that stay in memory while they are being corrected."""

from secrets import token_urlsafe
from threading import RLock, Timer

from starlette.exceptions import HTTPException

from deglare.web.limits import Limits
from deglare.web.preview import Preview


class Shelf:
    """Only its token leads to a preview. Losing one costs time and no work: the page sends it again."""

    def __init__(self, limits: Limits) -> None:
        self._limits, self._lock = limits, RLock()
        self._kept: dict[str, tuple[Preview, Timer]] = {}
        """The least recently used comes first."""

    def keep(self, preview: Preview, token: str | None = None) -> str:
        token = token or token_urlsafe(24)
        expiry = Timer(self._limits.kept_seconds, self.forget, [token])
        expiry.daemon = True
        with self._lock:
            self.forget(token)
            self._kept[token] = preview, expiry
            expiry.start()
            while len(self._kept) > self._limits.kept:
                self.forget(next(iter(self._kept)))
        return token

    def find(self, token: str) -> Preview:
        with self._lock:
            if token not in self._kept:
                raise HTTPException(410, "the server no longer has this picture; send it again")
            preview, _ = self._kept[token]
            self.keep(preview, token)
        return preview

    def forget(self, token: str) -> None:
        with self._lock:
            if found := self._kept.pop(token, None):
                found[1].cancel()
