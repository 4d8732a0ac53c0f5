"""What type of array a column becomes. It is settled up front, so that all batches agree."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from ._spelling import EXACT_UP_TO, LONG

Array = npt.NDArray[Any]
EMPTY = "null"  # the label of a column that has no value in a file
LOOSE = "loose"  # the trait of values from JSON that no type of Arrow holds
NAN = "nan"  # the trait of a column in which JSON has NaN for a gap
AS_JSON = pa.large_binary()  # how text files hand over values that only Python holds exactly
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
    kind: pa.DataType | None = None  # the type that was inferred
    traits: frozenset[str] = frozenset()  # what some of its values are like: LONG, LOOSE, NAN, or a spelling
    is_exact: bool = False  # delivered as Python's own values, since an array's type would change some

    @property
    def is_fixed(self) -> bool:
        return not self.dtype.hasobject

    @property
    def row_bytes(self) -> int:
        return self.dtype.itemsize * prod(self.shape)

    def joined(self, other: "Column") -> "Column | None":
        """The column that holds both, if they agree."""
        both = replace(
            self,
            has_gaps=self.has_gaps or other.has_gaps,
            inferred=self.inferred and other.inferred,
            traits=self.traits | other.traits,
        )
        for wide, narrow in ((self, other), (other, self)):
            widens = narrow.inferred and (narrow.label, wide.label) == ("int64", "double")
            if narrow.label in (wide.label, EMPTY) or widens:
                return replace(both, label=wide.label, dtype=wide.dtype, shape=wide.shape, kind=wide.kind)
        if (
            self.kind is None
            or other.kind is None
            or self.kind.id != other.kind.id
            or not pa.types.is_nested(self.kind)
        ):
            return None
        if (kind := promoted(self.kind, other.kind)) is None:
            return replace(both, traits=both.traits | {LOOSE})
        return replace(both, label=_label(kind), kind=kind)

    def delivered(self) -> "Column":
        """With a type that can say "missing", where one is needed, and that changes no value."""
        if self.label == EMPTY and NAN in self.traits:
            return column_of(pa.float64(), has_gaps=True)
        is_rounded = self.dtype.kind == "f" or (self.dtype.kind in "iu" and self.has_gaps)
        if LOOSE in self.traits or (LONG in self.traits and is_rounded):
            label = "number" if self.label == "double" else self.label
            return replace(self, label=label, dtype=np.dtype(object), shape=(), is_exact=True)
        if not self.has_gaps or self.dtype.kind not in "iub":
            return self
        return replace(self, dtype=np.dtype(object if self.dtype.kind == "b" else np.float64))


def promoted(first: pa.DataType, second: pa.DataType) -> pa.DataType | None:
    """The type that holds both without turning either into text, if there is one."""
    try:
        schemas = [pa.schema({"column": kind}) for kind in (first, second)]
        return pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    except pa.ArrowException:
        return None


def has_long_numbers(values: "pa.Array | pa.ChunkedArray") -> bool:
    """Whether they are whole numbers, of which float64 may round some."""
    if values.type not in (pa.int64(), pa.uint64()):
        return False
    return any(abs(bound or 0) > EXACT_UP_TO for bound in pc.min_max(values).as_py().values())


def json_texts(values: Iterable[Any]) -> pa.Array:
    return pa.array([json.dumps(value).encode() for value in values], AS_JSON)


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
    return Column(
        _label(kind), dtype, () if dtype.hasobject else tuple(shape), has_gaps, inferred, kind if inferred else None
    )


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


def object_values(values: pa.Array, rows: Array, column: Column) -> Array:
    """These rows of any other column, as Python objects with None for a gap."""
    taken = values.take(rows)
    if pa.types.is_dictionary(taken.type):
        taken = taken.dictionary_decode()
    if column.is_exact:
        objects = taken.to_pylist()
        return np.fromiter(map(json.loads, objects) if taken.type == AS_JSON else objects, object, len(objects))
    return np.asarray(taken.to_numpy(zero_copy_only=False), object)


def takeable(values: pa.Array) -> pa.Array:
    """Arrow cannot pick rows from its view types."""
    views = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
    return values.cast(views[values.type]) if str(values.type).endswith("_view") else values
