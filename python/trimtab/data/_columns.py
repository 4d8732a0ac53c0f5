"""What type of array a column becomes. It is settled up front, so that all batches agree."""

from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa

Array = npt.NDArray[Any]
EMPTY = "null"  # the label of a column that has no value in a file
# The types that lie in memory as numpy's do. They need no `to_numpy`, whose first call imports all of pandas.
_NUMBERS = {
    pa.from_numpy_dtype(np.dtype(code)).id: np.dtype(code)
    for code in ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]
}


@dataclass(frozen=True)
class Column:
    label: str  # files agree on a column when its labels are equal
    dtype: np.dtype[Any]  # object unless every row takes the same number of bytes
    shape: tuple[int, ...] = ()
    has_gaps: bool = False
    inferred: bool = False  # from text, where whole numbers may be floats that happen to be whole

    @property
    def is_fixed(self) -> bool:
        return not self.dtype.hasobject

    @property
    def row_bytes(self) -> int:
        return self.dtype.itemsize * prod(self.shape)

    def joined(self, other: "Column") -> "Column | None":
        """The column that holds both, if they agree."""
        for wide, narrow in ((self, other), (other, self)):
            widens = narrow.inferred and (narrow.label, wide.label) == ("int64", "double")
            if narrow.label in (wide.label, EMPTY) or widens:
                gaps = wide.has_gaps or narrow.has_gaps
                return replace(wide, has_gaps=gaps, inferred=wide.inferred and narrow.inferred)
        return None

    def delivered(self) -> "Column":
        """With a type that can say "missing", where one is needed."""
        if not self.has_gaps or self.dtype.kind not in "iub":
            return self
        return replace(self, dtype=np.dtype(object if self.dtype.kind == "b" else np.float64))


def _label(kind: pa.DataType) -> str:
    if pa.types.is_dictionary(kind):
        return _label(kind.value_type)
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return f"list of {_label(kind.value_type)}"
    if pa.types.is_fixed_size_list(kind):
        return f"list of {kind.list_size} {_label(kind.value_type)}"
    return str(kind).removeprefix("large_").removesuffix("_view")


def column_of(kind: pa.DataType, has_gaps: bool = False, inferred: bool = False) -> Column:
    element = kind.storage_type if isinstance(kind, pa.BaseExtensionType) else kind
    shape: list[int] = []
    while pa.types.is_fixed_size_list(element):
        shape.append(element.list_size)
        element = element.value_type
    if pa.types.is_dictionary(element):
        element = element.value_type
    dtype = np.dtype(object)
    if element.id in _NUMBERS:
        dtype = _NUMBERS[element.id]
    elif pa.types.is_primitive(element) and not pa.types.is_null(element):
        dtype = pa.array([], element).to_numpy(zero_copy_only=False).dtype
    if isinstance(kind, pa.FixedShapeTensorType) and list(kind.permutation or []) == sorted(kind.permutation or []):
        shape = kind.shape
    return Column(_label(kind), dtype, () if dtype.hasobject else tuple(shape), has_gaps, inferred)


def fixed_values(name: str, values: "pa.Array | Array", column: Column) -> Array:
    """A fixed-size column's values as one contiguous array. Raises ValueError for gaps that it has no way to show."""
    rows = len(values)
    if isinstance(values, pa.Array) and rows and not values.null_count and values.type.id in _NUMBERS:
        dtype = _NUMBERS[values.type.id]
        values = np.frombuffer(values.buffers()[1], dtype, rows, values.offset * dtype.itemsize)
    elif isinstance(values, pa.Array):
        if isinstance(values, pa.ExtensionArray):
            values = values.storage
        if values.null_count == rows and column.dtype.kind in "fMm":
            return np.full((rows, *column.shape), None, column.dtype)
        while pa.types.is_fixed_size_list(values.type):
            size = values.type.list_size
            gaps = values.is_null().to_numpy(zero_copy_only=False) if values.null_count else None
            values = values.values.slice(values.offset * size, len(values) * size)
            if gaps is not None:
                values = values.take(pa.array(np.arange(len(values)), mask=gaps.repeat(size)))
        if pa.types.is_dictionary(values.type):
            values = values.dictionary_decode()
        if values.null_count and column.dtype.kind in "iub":
            raise ValueError(
                f"{name!r} has missing values that the metadata does not announce; write it with statistics"
            )
        values = values.to_numpy(zero_copy_only=False)
    return np.ascontiguousarray(values, column.dtype)


def object_values(values: pa.Array, rows: Array) -> Array:
    """These rows of any other column, as Python objects with None for a gap."""
    taken = values.take(rows)
    if pa.types.is_dictionary(taken.type):
        taken = taken.dictionary_decode()
    return np.asarray(taken.to_numpy(zero_copy_only=False), object)


def takeable(values: pa.Array) -> pa.Array:
    """Arrow cannot pick rows from its view types."""
    views = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
    return values.cast(views[values.type]) if str(values.type).endswith("_view") else values
