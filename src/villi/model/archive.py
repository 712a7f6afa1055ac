"""The container of a model file: a zip of one JSON document and the .npy arrays that it refers to."""

import io
import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from villi.arrays import Array
from villi.data.files import head
from villi.errors import VilliError

DOCUMENT = "villi-model.json"
REFERENCE = "$array"
LARGEST_FILE = 2 << 30
LARGEST_DOCUMENT = 1 << 20
MOST_EXPANSION = 20  # villi compresses nothing, but a file may have been packed again
KINDS = ("<f4", "<f8", "<i4", "<i8", "|b1")


def pack(document: dict[str, Any]) -> bytes:
    """Each array in the document becomes a member of its own. The same document gives the same bytes."""
    arrays: dict[str, Array] = {}

    def referred(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        arrays[name := f"arrays/{len(arrays)}.npy"] = value
        return {REFERENCE: name}

    text = json.dumps(document, default=referred, indent=1, allow_nan=False)
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo(DOCUMENT), text)
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(name), "w") as member:
                np.lib.format.write_array(member, array, version=(1, 0), allow_pickle=False)
    return content.getvalue()


def unpack(path: Path) -> Any:
    """The document with its arrays in place. Memory is taken only for bytes that the file really holds."""
    if not head(path).startswith(b"PK"):
        raise VilliError("this is not a villi model; `villi train` makes one")
    if (size := path.stat().st_size) > LARGEST_FILE:
        raise VilliError(f"a model file is at most {LARGEST_FILE >> 30} GiB")
    with zipfile.ZipFile(path) as archive:
        members = {member.filename: member for member in archive.infolist()}
        if DOCUMENT not in members:
            raise VilliError("this is not a villi model; `villi train` makes one")
        declared = sum(member.file_size for member in members.values())
        if declared > min(MOST_EXPANSION * size, LARGEST_FILE) or members[DOCUMENT].file_size > LARGEST_DOCUMENT:
            raise ValueError(f"it declares {declared:,} bytes, which is out of proportion")

        def content(name: str) -> bytes:
            member = members.pop(name)  # so that no member is read twice
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError("its compression is unknown")
            with archive.open(member) as file:
                return file.read(member.file_size)

        def resolved(value: dict[str, Any]) -> Any:
            return _array(content(value[REFERENCE])) if REFERENCE in value else value

        return json.loads(content(DOCUMENT), object_hook=resolved)


def _array(content: bytes) -> Array:
    """`numpy.load` would first take all the memory that the header asks for."""
    stream = io.BytesIO(content)
    np.lib.format.read_magic(stream)
    shape, by_columns, kind = np.lib.format.read_array_header_1_0(stream)
    if kind.str not in KINDS:
        raise ValueError(f"an array holds {kind}")
    if not all(shape):
        raise ValueError("an array is empty")
    values = np.frombuffer(content, kind, offset=stream.tell())
    return values.reshape(shape, order="F" if by_columns else "C").copy(order="K")
