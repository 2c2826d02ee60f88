"""Whether an ELF file is the one that a GPU was running.

The runtime keeps only a pointer to a code object's file, which the program may have freed or
replaced since. It does keep what it loaded, so the parts that never change are compared.
"""

import struct
from typing import BinaryIO

_MAGIC = b"\x7fELF\x02\x01"
_HEADER = struct.Struct("<6s26xQ16xH")  # The magic, and the segments' offset and number.
_SEGMENT = struct.Struct("<IIQQ8xQ16x")  # Type, flags, offset, address and size in the file.
_LOADABLE, _WRITABLE = 1, 2
_MAX_SEGMENTS = 64


class ImageCheck:
    """Is given the loaded image piece by piece. It begins at the ELF's address `start`."""

    def __init__(self, file: BinaryIO, start: int) -> None:
        self._position = start
        self._segments = _constant_segments(file)
        self._unmatched = sum(size for _, _, size in self._segments)

    @property
    def passed(self) -> bool:
        return bool(self._segments) and self._unmatched == 0

    def compare(self, file: BinaryIO, piece: bytes) -> None:
        for offset, address, size in self._segments:
            begin = max(address, self._position)
            end = min(address + size, self._position + len(piece))
            if begin < end:
                file.seek(offset + begin - address)
                if file.read(end - begin) == piece[begin - self._position : end - self._position]:
                    self._unmatched -= end - begin
        self._position += len(piece)


def _constant_segments(file: BinaryIO) -> list[tuple[int, int, int]]:
    """Each one's offset, address and size. Empty unless the file is a sound ELF."""
    length = file.seek(0, 2)
    if length < _HEADER.size:
        return []
    file.seek(0)
    magic, table, count = _HEADER.unpack(file.read(_HEADER.size))
    if magic != _MAGIC or count > _MAX_SEGMENTS or table + count * _SEGMENT.size > length:
        return []
    file.seek(table)
    segments = [
        (offset, address, size)
        for kind, flags, offset, address, size in _SEGMENT.iter_unpack(
            file.read(count * _SEGMENT.size)
        )
        if kind == _LOADABLE and not flags & _WRITABLE
    ]
    return segments if all(offset + size <= length for offset, _, size in segments) else []
