"""IPTC's datasets as XMP, for the formats that hold no others. The names are the IPTC Core schema's."""

import re
from collections import defaultdict
from html import escape

from deglare.media.metadata import xmp
from deglare.media.metadata.dropped import Dropped

NAMESPACES = {
    "dc": "http://purl.org/dc/elements/1.1/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "Iptc4xmpCore": "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/",
}
PROPERTIES = {
    5: "dc:title Alt",
    10: "photoshop:Urgency",
    12: "Iptc4xmpCore:SubjectCode Bag",
    15: "photoshop:Category",
    20: "photoshop:SupplementalCategories Bag",
    25: "dc:subject Bag",
    40: "photoshop:Instructions",
    55: "photoshop:DateCreated",
    80: "dc:creator Seq",
    85: "photoshop:AuthorsPosition",
    90: "photoshop:City",
    92: "Iptc4xmpCore:Location",
    95: "photoshop:State",
    100: "Iptc4xmpCore:CountryCode",
    101: "photoshop:Country",
    103: "photoshop:TransmissionReference",
    105: "photoshop:Headline",
    110: "photoshop:Credit",
    115: "photoshop:Source",
    116: "dc:rights Alt",
    120: "dc:description Alt",
    122: "photoshop:CaptionWriter",
}
"""From a dataset of the application record to its property, and the kind of array if it is one."""
APPLICATION, VERSION, DATE, TIME = 2, 0, 55, 60


def in_xmp(iptc: bytes | None, packet: bytes | None, dropped: Dropped) -> bytes | None:
    """The packet, with what only IPTC says."""
    datasets, content = _datasets(iptc or b""), ""
    datasets.pop(VERSION, None)
    if DATE in datasets:
        moment = datasets[DATE][0] + "".join("T" + time for time in datasets.pop(TIME, [])[:1])
        moment = re.sub(r"^(\d{4})(\d\d)(\d\d)", r"\1-\2-\3", moment)
        datasets[DATE] = [re.sub(r"([+-]\d\d)(\d\d)$", r"\1:\2", re.sub(r"T(..)(..)", r"T\1:\2:", moment))]
    for number, texts in datasets.items():
        name, _, array = PROPERTIES.get(number, "").partition(" ")
        if not name:
            dropped[f"IPTC 2:{number}"] = "XMP has no such field"
        elif not re.search(rb"[\s<]%s\b" % name.encode(), packet or b""):
            item = '<rdf:li xml:lang="x-default">' if array == "Alt" else "<rdf:li>"
            items = "".join(f"{item}{text}</rdf:li>" for text in texts)
            content += f"<{name}>{f'<rdf:{array}>{items}</rdf:{array}>' if array else texts[0]}</{name}>"
    if not content:
        return packet
    edited = xmp.with_descriptions(packet, xmp.description(NAMESPACES, content))
    if edited is None:
        dropped["IPTC"] = "the XMP that would hold it is not RDF"
    return edited or packet


def _datasets(iptc: bytes) -> dict[int, list[str]]:
    """The application record's texts, escaped for XML."""
    datasets, start = defaultdict(list), 0
    while iptc.startswith(b"\x1c", start) and start + 5 <= len(iptc):
        record, number = iptc[start + 1 : start + 3]
        length, start = int.from_bytes(iptc[start + 3 : start + 5]), start + 5
        if length >= 0x8000:  # Its low bits count the bytes of the true length.
            length, start = int.from_bytes(iptc[start:][: length - 0x8000]), start + length - 0x8000
        if record == APPLICATION:
            datasets[number].append(_text(iptc[start : start + length]))
        start += length
    return datasets


def _text(stored: bytes) -> str:
    # Many programs write UTF-8 without saying so, and Latin text is hardly ever valid UTF-8.
    try:
        text = stored.decode()
    except UnicodeDecodeError:
        text = stored.decode("cp1252", "replace")
    return escape(re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", "", text), quote=False)
