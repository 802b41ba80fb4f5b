"""The compiled side of `frames.py`: numba extensions that read arguments from a frame and write the result to it.

numba passes a tuple by copying every member, which for a state of sixty arrays is 420 words per call. Here a named
tuple stays in the frame and is passed by address, so calls are cheap to compile and to run.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, lower_getattr_generic, models, register_model

from mplogic.jit.frames import HEADER_WORDS, RESULT, RESULT_FORMAT, Layout, count_frame_words, describe_layout

_WORD = ir.IntType(64)


def create_entry_function(kernel: Callable[..., Any], layout: Layout) -> Callable[[Any], None]:
    """Return the function to compile: it takes the address of a frame with `layout`, and calls `kernel`."""

    def emit_read(context: Any, builder: Any, _: Any, operands: Any) -> Any:
        return _read_value(context, builder, layout, builder.gep(operands[0], [_WORD(HEADER_WORDS)]))

    read_arguments = intrinsic(lambda _, frame: (_to_numba_type(layout)(frame), emit_read))

    def call_kernel(frame: Any) -> None:
        _write_result(frame, kernel(*read_arguments(frame)))

    return call_kernel


class _FrameTuple(types.NamedTuple):
    """The numba type of a named tuple that is represented by the address of its words."""

    def __init__(self, layout: Layout) -> None:
        self.layouts = layout[2]
        self._description = describe_layout(layout)  # numba hashes types very often, and a str caches its hash
        super().__init__([_to_numba_type(member) for member in self.layouts], layout[1])
        self.name = layout[1].__name__

    @property
    def key(self) -> Any:
        return self.instance_class, self._description


register_model(_FrameTuple)(lambda manager, kind: models.PrimitiveModel(manager, kind, _WORD.as_pointer()))


@lower_getattr_generic(_FrameTuple)
def _lower_getattr(context: Any, builder: Any, tuple_type: _FrameTuple, address: Any, name: str) -> Any:
    return _read_member(context, builder, tuple_type.layouts, address, tuple_type.fields.index(name))


@lower_builtin("static_getitem", _FrameTuple, types.IntegerLiteral)
def _lower_getitem(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
    return _read_member(context, builder, signature.args[0].layouts, *operands)


def _to_numba_type(layout: Layout) -> Any:
    """Return the numba type of an argument with `layout`."""
    match layout:
        case "array", dtype, rank, contiguous:
            return types.Array(numba.from_dtype(dtype), rank, "C" if contiguous else "A")
        case "number" | "record", dtype:
            return numba.from_dtype(dtype)
        case "tuple", tuple_class, members:
            return (
                types.Tuple([_to_numba_type(member) for member in members])
                if tuple_class is tuple
                else _FrameTuple(layout)
            )
    return types.none


def _read_member(context: Any, builder: Any, layouts: tuple[Layout, ...], address: Any, index: int) -> Any:
    """Emit code that reads member `index` of the tuple at `address`, whose members have `layouts`."""
    offset = sum(map(count_frame_words, layouts[:index]))
    return _read_value(context, builder, layouts[index], builder.gep(address, [_WORD(offset)]))


def _read_value(context: Any, builder: Any, layout: Layout, address: Any) -> Any:
    """Emit code that reads a value with `layout` from the frame words at `address`."""

    def load_word(index: int, kind: Any = _WORD) -> Any:
        value = builder.load(builder.bitcast(builder.gep(address, [_WORD(index)]), kind.as_pointer()))
        # No kernel writes to its frame, so LLVM need not reload it after each store to an array.
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value

    match layout:
        case "array", dtype, rank, contiguous:
            kind = _to_numba_type(layout)
            model = context.data_model_manager[kind]
            shape = [load_word(1 + axis) for axis in range(rank)]
            strides = [_WORD(dtype.itemsize)] * rank if contiguous else [load_word(1 + rank + i) for i in range(rank)]
            for axis in reversed(range(rank - 1) if contiguous else []):
                strides[axis] = builder.mul(strides[axis + 1], shape[axis + 1])
            array, field = model.get_value_type()(None), model.get_field_position
            array = builder.insert_value(array, load_word(0, array.type.elements[field("data")]), field("data"))
            array = builder.insert_value(array, _WORD(dtype.itemsize), field("itemsize"))
            array = builder.insert_value(array, reduce(builder.mul, shape or [_WORD(1)]), field("nitems"))
            for axis in range(rank):
                array = builder.insert_value(array, shape[axis], [field("shape"), axis])
                array = builder.insert_value(array, strides[axis], [field("strides"), axis])
            return array
        case "number", dtype if dtype.kind == "f":
            return context.cast(builder, load_word(0, ir.DoubleType()), types.float64, _to_numba_type(layout))
        case "record", _:
            return load_word(0, context.get_value_type(_to_numba_type(layout)))
        case "number", _:
            return context.cast(builder, load_word(0), types.int64, _to_numba_type(layout))
        case "tuple", kind, members if kind is tuple:
            values = [_read_member(context, builder, members, address, index) for index in range(len(members))]
            return context.make_tuple(builder, _to_numba_type(layout), values)
        case "tuple", _, _:
            return address
    return context.get_dummy_value()


@intrinsic
def _write_result(_: Any, frame: Any, value: Any) -> Any:
    """Store the kernel's result `value` and its format in the header of `frame`."""
    if isinstance(value, types.Float):
        result_format, wide_type = "d", types.float64
    elif isinstance(value, types.Integer):
        result_format, wide_type = ("q", types.int64) if value.signed else ("Q", types.uint64)
    elif isinstance(value, types.Boolean | types.NoneType):
        result_format, wide_type = ("x", None) if value == types.none else ("?", types.int64)
    else:
        raise TypeError(f"a kernel must return None or one number, got {value}")

    def emit_write(context: Any, builder: Any, _: Any, operands: Any) -> Any:
        builder.store(_WORD(ord(result_format)), builder.gep(operands[0], [_WORD(RESULT_FORMAT)]))
        if wide_type:
            bits = builder.bitcast(context.cast(builder, operands[1], value, wide_type), _WORD)
            builder.store(bits, builder.gep(operands[0], [_WORD(RESULT)]))
        return context.get_dummy_value()

    return types.none(frame, value), emit_write
