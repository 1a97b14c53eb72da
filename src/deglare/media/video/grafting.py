"""Carrying the metadata and data tracks of an MP4 or MOV file into its copy, byte for byte.

FFmpeg writes back only the few tags that it knows, and cannot write most cameras' telemetry.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from PIL import Image

from deglare.media.metadata.dropped import SHOWS_GLARE, UNTRUE, Dropped
from deglare.media.metadata.xmp import without_previews
from deglare.media.video.boxes import Box, spans
from deglare.media.video.losses import NO_PLACE, Loss
from deglare.media.video.tracks import Track, number_after_dates

METADATA = (b"udta", b"meta", b"uuid")
STRUCTURE = frozenset(b"ftyp styp moov mdat moof mfra sidx free skip wide mvhd mvex trak iods".split())
"""What FFmpeg writes anew, or has no need of."""
VIEWING = (b"st3d", b"sv3d", b"hfov", b"clap", b"gama", b"logs", b"mdcv", b"clli", b"amve", b"SA3D", b"SAND")
"""In a sample description, what holds whatever the encoder: projection, crop, HDR levels, spatial sound."""
ITEMS = (b"iloc", b"iinf", b"iref", b"idat", b"pitm")
"""In `meta`, stills and their places in the old file."""
XMP_UUID = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")
PROFILE_UUID = b"PROF"
PICTURE_START = re.compile(rb"\xff\xd8\xff[\xc0-\xfe]|\x89PNG\r\n")
UNKNOWN = "it is not understood, and may point into the old file"


class Graft:
    """What `source` holds beside the tracks that FFmpeg carries over, whose numbers are `muxed`."""

    def __init__(self, source: Path, muxed: set[int]) -> None:
        self._source, self._root, self._losses = source, Box(b"file"), list[Loss]()
        self._size, end = source.stat().st_size, 0
        with source.open("rb") as file:
            for span in spans(file):
                end = span.end
                wanted = span.kind in (b"moov", *METADATA)
                self._root.children.append(Box.read(file, span) if wanted else Box(span.kind))
        if end < self._size:
            self._losses.append(Loss(f"{self._size - end} bytes after the video's end", UNKNOWN))
        self._movie = self._root.at(b"moov")
        self._tracks = {track.number: track for track in map(Track, self._movie.all(b"trak"))}
        self._others = [track for track in self._tracks.values() if track.number not in muxed]
        self.timescale = number_after_dates(self._movie.at(b"mvhd"))
        self.moves_tracks = bool(self._tracks) and not self._movie.all(b"mvex")
        """A fragmented file has no tables of samples. Its timecode and chapters are left to FFmpeg."""
        for parent in (self._root, self._movie):
            for box in parent.children:
                if box.kind not in (*STRUCTURE, *METADATA):
                    self._losses.append(Loss(_name(box), UNKNOWN))
        for parent in self._owners():
            self._clean(parent, parent.all(*METADATA))

    def apply(self, target: BinaryIO) -> list[Loss]:
        """`target` is FFmpeg's finished file, with the source's timescale and track numbers."""
        last = list(spans(target))[-1]
        movie, losses = Box.read(target, last), list(self._losses)
        target.seek(last.start)
        target.truncate()
        tracks = [Track(box) for box in movie.all(b"trak")]
        for track in tracks:
            if old := self._tracks.get(track.number):
                track.box.adopt(old.box, (*METADATA, b"tref") if self.moves_tracks else METADATA)
                track.description.adopt(old.description, VIEWING)
                track.play_like(old)
                if old.description.at(b"colr").data[:4] in (b"prof", b"rICC"):
                    track.description.adopt(old.description, (b"colr",))
        for track in self._others if self.moves_tracks else ():
            if why := _why_not(track):
                losses.append(Loss(_track_name(track), why))
                continue
            try:
                track.move(track.chunks(self._size), self._source, target)
            except ValueError:
                losses.append(Loss(_track_name(track), "its samples cannot be found"))
            else:
                tracks.append(track)
        if not self.moves_tracks:
            losses += self._tracks_left("the file is fragmented")
        numbers = {track.number for track in tracks}
        for track in tracks:
            track.refer_only_to(numbers)
        header = movie.at(b"mvhd")
        header.data = header.data[:-4] + min(max(numbers) + 1, 2**32 - 1).to_bytes(4)  # The next number.
        # FFmpeg's own tags are only its reading of the source's.
        movie.children = [header, *(track.box for track in tracks), *self._movie.all(*METADATA)]
        target.write(b"".join(map(bytes, [movie, *self._root.all(*METADATA)])))
        return losses

    def left_behind(self) -> list[Loss]:
        """What another kind of container loses. FFmpeg carries text tags over, and they are checked later."""
        boxes = [
            box
            for parent in self._owners()
            for box in (*parent.all(b"uuid"), *parent.at(b"udta").children)
            if not (box.kind.startswith(b"\xa9") or box.kind in (b"meta", b"chpl", b"name", b"loci", b"free"))
        ]
        return [*self._losses, *(Loss(_name(box), NO_PLACE) for box in boxes), *self._tracks_left(NO_PLACE)]

    def _owners(self) -> list[Box]:
        return [self._root, self._movie, *self._movie.all(b"trak")]

    def _tracks_left(self, why: str) -> Iterator[Loss]:
        chapters = {number for track in self._tracks.values() for number in track.references(b"chap")}
        for track in self._others:
            if _why_not(track) or not (track.handler == b"tmcd" or track.number in chapters):
                yield Loss(_track_name(track), _why_not(track) or why)

    def _clean(self, parent: Box, boxes: list[Box]) -> None:
        """Take out of `boxes` what would show the glare or is no longer true."""
        dropped = set()
        for box in boxes:
            if box.children:
                self._clean(box, box.children)
            elif _name(box) == "XMP":
                previews: Dropped = {}
                box.data = without_previews(box.data, previews)
                self._losses += [Loss(what, why) for what, why in previews.items()]
            elif box.kind in (b"covr", *ITEMS) or _holds_picture(box.data):
                dropped.add(id(box))
                self._losses.append(Loss(f"{_name(box)}, which is for a preview picture", SHOWS_GLARE))
            elif box.kind == b"uuid" and box.data.startswith(PROFILE_UUID):
                dropped.add(id(box))
                self._losses.append(Loss("the camera's encoding profile", UNTRUE))
        parent.children = [box for box in parent.children if id(box) not in dropped]


def _why_not(track: Track) -> str | None:
    if track.handler in (b"vide", b"pict", b"auxv"):
        return SHOWS_GLARE
    # Streaming hints and GoPro's recovery track list the old frames' sizes.
    return UNTRUE if track.handler == b"hint" or track.description.kind == b"fdsc" else None


def _holds_picture(data: bytes) -> bool:
    for match in PICTURE_START.finditer(data):
        # Sensor readings hold these bytes by chance, so a header must follow.
        file = BytesIO(data[match.start() : match.start() + 2**17])
        with (
            suppress(OSError, ValueError, Image.DecompressionBombError),
            Image.open(file, formats=("JPEG", "PNG")),
        ):
            return True
    return False


def _name(box: Box) -> str:
    is_xmp = box.kind == b"XMP_" or (box.kind == b"uuid" and box.data.startswith(XMP_UUID))
    return "XMP" if is_xmp else f"the box {box.kind.decode('latin-1')!r}"


def _track_name(track: Track) -> str:
    return f"track {track.number}, of {track.description.kind.decode('latin-1')!r} samples"
