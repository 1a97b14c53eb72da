"""Edits to an XMP packet, made on its text so that the rest keeps every byte."""

import re

from deglare.media.metadata.dropped import SHOWS_GLARE, Dropped

PREVIEWS = {"XMP thumbnail": rb"x[am]p:Thumbnails", "unedited picture in XMP": rb"GImage:\w+"}
RDF = b'<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
EMPTY = b'<x:xmpmeta xmlns:x="adobe:ns:meta/">' + RDF + b"</rdf:RDF></x:xmpmeta>"
_QUOTED = rb"""\s*=\s*(?:"[^"]*"|'[^']*')"""


def element(name: bytes) -> re.Pattern[bytes]:
    """Matches whole elements whose name matches the pattern `name`."""
    return re.compile(rb"<(%s)(?=[\s/>])[^<>]*(?:(?<=/)>|>[^<]*(?:<(?!/?\1[\s/>])[^<]*)*</\1\s*>)" % name)


def value(packet: bytes, name: bytes) -> re.Match[bytes] | None:
    """A simple property, be it an attribute or an element. Its text is group 1."""
    return re.search(rb"""[\s<]%s\s*(?:=\s*["']|>)([^"'<]*)""" % name, packet)


def without(packet: bytes, name: bytes) -> bytes:
    """Without the properties whose name matches the pattern `name`."""
    edited = re.sub(rb"\s(?:%s)%s" % (name, _QUOTED), b"", element(name).sub(b"", packet))
    if edited != packet:
        # Some readers take a declared namespace for the feature itself.
        for prefix in set(re.findall(rb"xmlns:(\w+)", edited)):
            if prefix + b":" in packet and prefix + b":" not in edited:
                edited = re.sub(rb"\sxmlns:" + prefix + _QUOTED, b"", edited)
    return edited


def without_previews(packet: bytes, dropped: Dropped) -> bytes:
    for what, name in PREVIEWS.items():
        if (edited := without(packet, name)) != packet:
            packet, dropped[what] = edited, SHOWS_GLARE
    return packet


def with_descriptions(packet: bytes | None, descriptions: bytes) -> bytes | None:
    """With more `rdf:Description` elements, or None if the packet has no place for them."""
    before, end, after = (packet or EMPTY).rpartition(b"</rdf:RDF>")
    return before + descriptions + end + after if end else None


def description(namespaces: dict[str, str], content: str) -> bytes:
    declared = "".join(f' xmlns:{prefix}="{address}"' for prefix, address in namespaces.items())
    return f'<rdf:Description rdf:about=""{declared}>{content}</rdf:Description>'.encode()


def merged(packet: bytes | None, other: bytes) -> bytes | None:
    """One packet with the properties of both, or None if either is not RDF."""
    found = re.search(rb"<rdf:RDF([^<>]*)>(.*)</rdf:RDF>", other, re.DOTALL)
    if not found:
        return None
    packet = packet or EMPTY
    for declared in re.finditer(rb"(\sxmlns:\w+)" + _QUOTED, found[1]):
        if not re.search(rb"<rdf:RDF[^<>]*" + declared[1] + rb"\b", packet) and b":rdf" not in declared[1]:
            packet = packet.replace(b"<rdf:RDF", b"<rdf:RDF" + declared[0], 1)
    return with_descriptions(packet, found[2])
