"""Instructions that Numba has no spelling for, as portable LLVM IR.

Those that touch memory honour ``NUMBA_BOUNDSCHECK`` as ordinary indexing does. Each takes
Numba's types, and returns its signature and a function that generates its code.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic as _numba_intrinsic

from .._compat.numba_arrays import item_address

intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = _numba_intrinsic

_I8, _I32, _I64, _I128 = (ir.IntType(bits) for bits in (8, 32, 64, 128))


def _repeated(builder: Any, value: Any, lanes: int) -> Any:
    """A vector of `lanes` copies of `value`."""
    vector = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, _I32(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(_I32, lanes)(None))


@intrinsic
def match_32(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """A word with bit j set where ``array[index + j] == value``, for j up to 31."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wanted = _repeated(builder, args[2], 32)
        address = item_address(context, builder, array, args[0], args[1], 32)
        items = builder.load(builder.bitcast(address, wanted.type.as_pointer()), align=1)
        return builder.zext(builder.bitcast(builder.icmp_unsigned("==", items, wanted), _I32), _I64)

    return types.uint64(array, types.int64, array.dtype), generate


def _loader(size: int) -> Callable[..., Any]:
    """Make the intrinsic that reads `size` bytes as one unsigned integer."""

    def load(typing: Any, data: Any, index: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            address = item_address(context, builder, data, args[0], args[1], size)
            word = builder.bitcast(address, ir.IntType(8 * size).as_pointer())
            return builder.zext(builder.load(word, align=1), _I64)

        return types.uint64(data, types.int64), generate

    return intrinsic(load)


def _chooser(comparison: str) -> Callable[..., Any]:
    """Make the intrinsic that gives its second number if ``second <comparison> first``."""

    def choose(typing: Any, first: Any, second: Any) -> Any:
        kind = typing.unify_types(first, second)

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            if isinstance(kind, types.Float):
                compare = builder.fcmp_ordered
            else:
                compare = builder.icmp_signed if kind.signed else builder.icmp_unsigned
            return builder.select(compare(comparison, args[1], args[0]), args[1], args[0])

        return kind(kind, kind), generate

    return intrinsic(choose)


# min and max of two numbers. Numba's own are compiled anew for each pair of types.
lesser, greater = _chooser("<"), _chooser(">")
# load(data, index) reads a word from any position of a byte array.
load_4, load_8 = _loader(4), _loader(8)


@intrinsic
def store_8(typing: Any, out: Any, index: Any, base: Any, offsets: Any) -> Any:
    """Write `base` plus each of the eight bytes of `offsets` to ``out[index : index + 8]``."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        bases = _repeated(builder, args[2], 8)
        steps = builder.zext(builder.bitcast(args[3], ir.VectorType(_I8, 8)), bases.type)
        address = item_address(context, builder, out, args[0], args[1], 8)
        target = builder.bitcast(address, bases.type.as_pointer())
        builder.store(builder.add(bases, steps), target, align=1)

    return types.void(out, types.int64, out.dtype, types.uint64), generate


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start loading item `index` of the flattened array. Any index is harmless."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = item_address(context, builder, array, args[0], args[1], 0)
        pointer = builder.bitcast(address, _I8.as_pointer())
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, _I32, _I32, _I32])
        hint = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        for_reading, into_every_cache, as_data = _I32(0), _I32(3), _I32(1)
        builder.call(hint, [pointer, for_reading, into_every_cache, as_data])

    return types.void(array, types.int64), generate


@intrinsic
def count_bits(typing: Any, word: Any) -> Any:
    """How many bits of `word` are set."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(types.uint64), generate


@intrinsic
def multiply_high(typing: Any, a: Any, b: Any) -> Any:
    """The upper 64 bits of a 128-bit product."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        product = builder.mul(builder.zext(args[0], _I128), builder.zext(args[1], _I128))
        return builder.trunc(builder.lshr(product, _I128(64)), _I64)

    return types.uint64(types.uint64, types.uint64), generate


@intrinsic
def float_bits(typing: Any, value: Any) -> Any:
    """The bits of a float64, as an int64."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], _I64)

    return types.int64(types.float64), generate


@intrinsic
def bits_float(typing: Any, bits: Any) -> Any:
    """The float64 that has these bits."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], ir.DoubleType())

    return types.float64(types.int64), generate


@intrinsic
def slot_among_4(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """How many of ``array[index : index + 4]`` are below `value`, plus how many are not above."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wanted = _repeated(builder, args[2], 4)
        address = item_address(context, builder, array, args[0], args[1], 4)
        items = builder.load(builder.bitcast(address, wanted.type.as_pointer()), align=8)
        masks = (builder.fcmp_ordered(test, items, wanted) for test in ("<", "<="))
        words = (builder.zext(builder.bitcast(mask, ir.IntType(4)), _I64) for mask in masks)
        return builder.add(*map(builder.ctpop, words))

    return types.int64(array, types.int64, types.float64), generate


@intrinsic
def add_4(typing: Any, array: Any, index: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """Add four floats to ``array[index : index + 4]`` in one store."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        amounts = ir.VectorType(ir.DoubleType(), 4)(None)
        for position, amount in enumerate(args[2:]):
            amounts = builder.insert_element(amounts, amount, _I32(position))
        address = item_address(context, builder, array, args[0], args[1], 4)
        target = builder.bitcast(address, amounts.type.as_pointer())
        builder.store(builder.fadd(builder.load(target, align=8), amounts), target, align=8)

    return types.void(array, types.int64, *[types.float64] * 4), generate
