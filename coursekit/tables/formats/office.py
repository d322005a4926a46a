"""What Word and Excel files share: both are XML in a zip archive."""

import io
import re
from dataclasses import replace
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from coursekit.tables.formats.layout import Layout

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# Where the libraries record the time and their own name as the author.
_PROPERTIES = "docProps/core.xml"
_NO_PROPERTIES = (
    b'<?xml version="1.0" encoding="UTF-8" standalone="yes"?><cp:coreProperties xmlns:cp='
    b'"http://schemas.openxmlformats.org/package/2006/metadata/core-properties"/>'
)


def fit_for_xml(table: Layout) -> Layout:
    """With a space for each control character, which neither program can store."""

    def clean(text: str) -> str:
        return _NOT_IN_XML.sub(" ", text)

    return replace(
        table,
        title=clean(table.title),
        header=list(map(clean, table.header)),
        rows=[list(map(clean, row)) for row in table.rows],
        notes=list(map(clean, table.notes)),
    )


def undated(archive: io.BytesIO) -> bytes:
    """The same bytes for the same table, so that running a cell again is not a clash of files."""
    copy = io.BytesIO()
    with ZipFile(archive) as source, ZipFile(copy, "w") as target:
        for name in source.namelist():
            content = _NO_PROPERTIES if name == _PROPERTIES else source.read(name)
            target.writestr(ZipInfo(name), content, ZIP_DEFLATED)
    return copy.getvalue()
