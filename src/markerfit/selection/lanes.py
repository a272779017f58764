"""A short vector type for kernels, with one lane for each gene of a tile.

LLVM maps it onto whatever vector registers the processor has. Numba's own vectoriser would keep the
running counts in memory, and takes several times longer to compile. Nothing here checks bounds.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from markerfit.selection.layout import TILE


class Lanes(types.Type):
    """``TILE`` numbers of one type. Integer lanes have ``+ - * & | ^``."""

    def __init__(self, dtype: types.Type) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), TILE))


def _define(operation: Callable[..., Any], instruction: str) -> None:
    type_callable(operation)(lambda _: lambda a, b: a if isinstance(a, Lanes) and a == b else None)
    lower_builtin(operation, Lanes, Lanes)(lambda _, builder, __, args: getattr(builder, instruction)(*args))


for _name in ("add", "sub", "mul", "and_", "or_", "xor"):
    _define(getattr(operator, _name), _name)


def _row_address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = signature.args[0]
    start = context.make_array(array)(context, builder, args[0]).data
    address = builder.gep(start, [builder.mul(args[1], cgutils.intp_t(TILE))])
    return builder.bitcast(address, context.get_value_type(Lanes(array.dtype)).as_pointer())


def _call(builder: Any, name: str, result: Any, lanes: Any) -> Any:
    kind, full_name = ir.FunctionType(result, [lanes.type]), f"llvm.{name}.v{TILE}{lanes.type.element}"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, full_name), [lanes])


def _compare(builder: Any, relation: str, kind: Lanes, a: Any, b: Any) -> Any:
    return (builder.fcmp_ordered if kind.dtype in types.real_domain else builder.icmp_signed)(relation, a, b)


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """A row of a contiguous array, seen as rows of ``TILE`` numbers whatever its shape."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_row_address(context, builder, signature, args), align=4)

    return Lanes(array.dtype)(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, row: Any, lanes: Any) -> Any:
    """The reverse of :func:`load`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _row_address(context, builder, signature, args), align=4)

    return types.void(array, types.intp, Lanes(array.dtype)), generate


@intrinsic
def spread(_: Any, number: Any, like: Any) -> Any:
    """One number in every lane, as the type of the array or lanes ``like``."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        empty = context.get_value_type(signature.return_type)(None)
        first = builder.insert_element(empty, args[0], cgutils.int32_t(0))
        return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, TILE)(None))

    return Lanes(like.dtype)(like.dtype, like), generate


@intrinsic
def count_bits(_: Any, words: Any) -> Any:
    """The set bits of each lane."""
    return words(words), lambda _, builder, __, args: _call(builder, "ctpop", args[0].type, args[0])


@intrinsic
def largest(_: Any, lanes: Any) -> Any:
    """The largest of signed integer lanes."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call(builder, "vector.reduce.smax", args[0].type.element, args[0])

    return lanes.dtype(lanes), generate


@intrinsic
def lesser(_: Any, a: Any, b: Any) -> Any:
    """``a`` where it is below ``b``, else ``b``, which is also the answer for NaN."""
    return a(a, a), lambda _, builder, __, args: builder.select(_compare(builder, "<", a, *args), *args)


@intrinsic
def greater(_: Any, a: Any, b: Any) -> Any:
    """``a`` where it is above ``b``, else ``b``."""
    return a(a, a), lambda _, builder, __, args: builder.select(_compare(builder, ">", a, *args), *args)


@intrinsic
def if_at_least(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """``then`` where ``a >= b``; ``otherwise`` elsewhere, and where either is NaN."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(_compare(builder, ">=", a, *args[:2]), *args[2:])

    return then(a, a, then, then), generate


@intrinsic
def sum_entries(_: Any, table: Any, positions: Any, n_rows: Any) -> Any:
    """For each lane, the sum of the int64 ``table`` at that lane's first ``n_rows`` uint32 ``positions``.

    These are plain loads, eight lanes at a time: gather instructions are slower on many processors.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        entries, places = (context.make_array(signature.args[i])(context, builder, args[i]) for i in (0, 1))
        result = context.get_value_type(signature.return_type)(None)
        for first in range(0, TILE, 8):
            sums = [cgutils.alloca_once_value(builder, ir.IntType(64)(0)) for _ in range(8)]
            with cgutils.for_range(builder, args[2]) as loop:
                row = builder.gep(places.data, [builder.mul(loop.index, cgutils.intp_t(TILE))])
                for lane, total in enumerate(sums, first):
                    # An unordered atomic load is a plain one that LLVM will not turn into a gather.
                    place = builder.load_atomic(builder.gep(row, [cgutils.intp_t(lane)]), "unordered", 4)
                    entry = builder.load(builder.gep(entries.data, [builder.zext(place, cgutils.intp_t)]))
                    builder.store(builder.add(builder.load(total), entry), total)
            for lane, total in enumerate(sums, first):
                result = builder.insert_element(result, builder.load(total), cgutils.int32_t(lane))
        return result

    return Lanes(types.int64)(table, positions, types.intp), generate


def aligned_empty(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """An array that starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + 64, dtype=np.uint8)
    return np.ndarray(shape, dtype, memory, offset=-memory.ctypes.data % 64)
