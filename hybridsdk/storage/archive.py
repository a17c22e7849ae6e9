"""The container of a model file: an uncompressed ZIP of one JSON document and raw arrays."""

import json
import os
import secrets
import shutil
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

MAX_BYTES = 2**31
MAX_DOCUMENT_BYTES = 2**26
_DOCUMENT = "model.json"


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` in one step, once it is whole and on the disk."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise ValueError(f"cannot write {path}: it is a folder or a device")
    partial = target.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with partial.open("xb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def write_archive(path: str | os.PathLike[str], document: Any, blobs: Mapping[str, bytes]) -> None:
    text = json.dumps(document, allow_nan=False).encode()
    with replacing(path) as file:
        with zipfile.ZipFile(file, "w") as archive:
            for name, content in {_DOCUMENT: text, **blobs}.items():
                archive.writestr(name, content)
        # What could not be loaded must not replace what could.
        _require_room(file.tell(), len(text))


def read_archive(file: IO[bytes]) -> tuple[Any, dict[str, bytes]]:
    """The document and the other members, each checked against its CRC."""
    _require_room(size := os.fstat(file.fileno()).st_size, 0)
    with zipfile.ZipFile(file) as archive:
        members = archive.infolist()
        if any(one.compress_type for one in members) or sum(m.file_size for m in members) > size:
            raise ValueError("it is a compressed archive")
        _require_room(size, archive.getinfo(_DOCUMENT).file_size)
        blobs = {member.filename: archive.read(member) for member in members}
    return json.loads(blobs.pop(_DOCUMENT)), blobs


def _require_room(total: int, document: int) -> None:
    if total > MAX_BYTES or document > MAX_DOCUMENT_BYTES:
        raise ValueError(
            f"the model is too large: a file holds at most {MAX_BYTES >> 20} MiB, of which "
            f"{MAX_DOCUMENT_BYTES >> 20} MiB other than arrays"
        )
