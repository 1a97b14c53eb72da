"""One request's upload, and what an answer to it may use."""

from dataclasses import dataclass, field
from threading import Event

from starlette.exceptions import HTTPException

from deglare.media.images import read_picture
from deglare.media.picture import Picture
from deglare.web.models import Models
from deglare.web.preview import PreviewRemover
from deglare.web.shelf import Shelf
from deglare.web.uploads import Upload


@dataclass(frozen=True)
class Work:
    upload: Upload
    models: Models
    shelf: Shelf
    abandoned: Event = field(default_factory=Event)

    def check(self) -> None:
        """Frees the worker if the client has gone."""
        if self.abandoned.is_set():
            raise HTTPException(408, "the client has gone")

    def remover(self) -> PreviewRemover:
        return self.models.load(self.upload.fields.get("model"))

    def picture(self) -> Picture:
        self.check()
        picture = read_picture(self.upload.image)
        self.check()
        return picture
