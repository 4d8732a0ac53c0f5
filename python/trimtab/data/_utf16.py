"""Lets a UTF-16 file be read in parts as the UTF-8 that Arrow parses."""

import codecs
from bisect import bisect_left, bisect_right
from collections.abc import Callable

Read = Callable[[int, int], bytes]  # from an offset and a size
Marks = list[list[int]]  # places between characters: each one's offset in UTF-8, and in the file
ENCODINGS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
STRIDE = 1 << 16


def marks_in(read: Read, size: int, encoding: str) -> Marks:
    """From past the byte order mark to the end of the file."""
    decoder = codecs.getincrementaldecoder(encoding)()
    marks = [[0, 2]]
    for offset in range(2, size, STRIDE):
        end = min(offset + STRIDE, size)
        try:
            text = decoder.decode(read(offset, end - offset), final=end == size)
        except UnicodeDecodeError:
            raise ValueError("it is marked as UTF-16, but is damaged or cut short; save it again as UTF-8") from None
        marks.append([marks[-1][0] + len(text.encode()), end - len(decoder.getstate()[0])])
    return marks


def utf8_at(read: Read, marks: Marks, encoding: str, offset: int, size: int) -> bytes:
    before, start = marks[bisect_right(marks, offset, key=lambda mark: mark[0]) - 1]
    _, end = marks[bisect_left(marks, offset + size, key=lambda mark: mark[0])]
    return read(start, max(end - start, 0)).decode(encoding).encode()[offset - before :][:size]
