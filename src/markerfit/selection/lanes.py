"""A short vector type for kernels, with one lane for each gene of a tile.

LLVM maps it onto whatever vector registers the processor has. Numba's own vectoriser would keep the
running counts in memory, and takes several times longer to compile. Nothing here checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

TILE = 32


class Lanes(types.Type):
    """``TILE`` numbers of one type. Integer lanes have ``+ - * & | ^``."""

    def __init__(self, dtype: types.Type) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), TILE))


WORDS = Lanes(types.uint32)
_WORDS = ir.VectorType(ir.IntType(32), TILE)


def _define(operation: Callable[..., Any], instruction: str) -> None:
    type_callable(operation)(lambda _: lambda a, b: a if a == b == WORDS else None)
    lower_builtin(operation, Lanes, Lanes)(lambda _, builder, __, args: getattr(builder, instruction)(*args))


for _name, _instruction in dict(add="add", sub="sub", mul="mul", and_="and_", or_="or_", xor="xor").items():
    _define(getattr(operator, _name), _instruction)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Of row ``args[1]`` of the array ``args[0]``, seen as rows of ``TILE`` numbers."""
    array, row = signature.args[:2]
    start = context.make_array(array)(context, builder, args[0]).data
    offset = builder.mul(context.cast(builder, args[1], row, types.intp), cgutils.intp_t(TILE))
    return builder.bitcast(builder.gep(start, [offset]), context.get_value_type(Lanes(array.dtype)).as_pointer())


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """Row ``row`` of a contiguous array whose last axis is a tile, counting through all other axes."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4)

    return Lanes(array.dtype)(array, row), generate


@intrinsic
def store(_: Any, array: Any, row: Any, lanes: Any) -> Any:
    """The reverse of :func:`load`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=4)

    return types.void(array, row, Lanes(array.dtype)), generate


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """One 32-bit word in every lane."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word = context.cast(builder, args[0], number, types.uint32)
        first = builder.insert_element(_WORDS(None), word, cgutils.int32_t(0))
        return builder.shuffle_vector(first, first, _WORDS(None))

    return WORDS(number), generate


@intrinsic
def count_bits(_: Any, words: Any) -> Any:
    """The set bits of each lane."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(_WORDS, [_WORDS])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.ctpop.v{TILE}i32"), args)

    return WORDS(WORDS), generate


@intrinsic
def lesser(_: Any, a: Any, b: Any) -> Any:
    """Of float lanes: ``a`` where it is below ``b``, else ``b``, which is also the answer for NaN."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *args), *args)

    return a(a, a), generate


@intrinsic
def greater(_: Any, a: Any, b: Any) -> Any:
    """Of float lanes: ``a`` where it is above ``b``, else ``b``."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *args), *args)

    return a(a, a), generate


@intrinsic
def where_at_least(_: Any, a: Any, b: Any, words: Any) -> Any:
    """``words`` where the float lane ``a`` is at least ``b``; 0 elsewhere, and where either is NaN."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">=", *args[:2]), args[2], _WORDS(None))

    return WORDS(a, a, WORDS), generate


@intrinsic
def sum_entries(_: Any, table: Any, positions: Any, start: Any, stop: Any) -> Any:
    """For each lane, the sum of ``table`` at the positions in rows ``start`` to ``stop`` of ``positions``.

    These are plain loads, eight lanes at a time: gather instructions are slower on many processors.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        entries, places = (context.make_array(signature.args[i])(context, builder, args[i]).data for i in (0, 1))
        result = context.get_value_type(signature.return_type)(None)
        for first in range(0, TILE, 8):
            sums = [cgutils.alloca_once_value(builder, cgutils.intp_t(0)) for _ in range(8)]
            with cgutils.for_range(builder, args[3], start=args[2]) as loop:
                row = builder.gep(places, [builder.mul(loop.index, cgutils.intp_t(TILE))])
                for lane, total in enumerate(sums, first):
                    place = builder.load_atomic(builder.gep(row, [cgutils.intp_t(lane)]), "unordered", 4)
                    entry = builder.load(builder.gep(entries, [builder.zext(place, cgutils.intp_t)]))
                    builder.store(builder.add(builder.load(total), entry), total)
            for lane, total in enumerate(sums, first):
                result = builder.insert_element(result, builder.load(total), cgutils.int32_t(lane))
        return result

    return Lanes(types.int64)(table, positions, types.intp, types.intp), generate
