"""A reduced lowering to LLVM IR for the most common kernel operations: array indexing and integer arithmetic.

numba emits about thirty instructions for `a[i]`, and compilation time is proportional to their number. This emits six.
It also inserts the checks of `MPLOGIC_KERNELS=checked`.
"""

import operator
import os
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.lowering import Lower

_WORD = ir.IntType(64)
_ARITHMETIC = {operator.add: "add", operator.sub: "sub", operator.mul: "mul"}
_BITWISE = {operator.and_: "and_", operator.or_: "or_", operator.xor: "xor"}
_COMPARISONS = {operator.lt: "<", operator.le: "<=", operator.gt: ">", operator.ge: ">=", operator.eq: "=="}
_COMPARISONS[operator.ne] = "!="


class LeanLower(Lower):
    def delvar(self, name: str) -> None:
        """Do nothing, since kernels do not count references."""

    def alloca_lltype(self, name: str, kind: Any, datamodel: Any = None) -> Any:
        """Allocate a stack slot without generating debug information."""
        return cgutils.alloca_once(self.builder, kind, name=name)

    def lower_getitem(self, result: Any, expression: Any, array: Any, index: Any, signature: Any) -> Any:
        if (address := self._get_element_address(array, index)) is None:
            return super().lower_getitem(result, expression, array, index, signature)
        element_type = self.typeof(array.name).dtype
        return self.context.cast(
            self.builder, self.context.unpack_value(self.builder, element_type, address), element_type, result
        )

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        if (address := self._get_element_address(array, index)) is None:
            return super().lower_setitem(array, index, value, signature)
        element_type = self.typeof(array.name).dtype
        return self.context.pack_value(self.builder, element_type, self._load_as(value, element_type), address)

    def lower_binop(self, result: Any, expression: Any, operation: Any) -> Any:
        """Emit an integer operation as one instruction where the types allow, and leave the others to numba."""
        signature, builder = self.fndesc.calltypes[expression], self.builder
        left_type, right_type = signature.args
        if not isinstance(left_type, types.Integer) or not isinstance(right_type, types.Integer):
            return super().lower_binop(result, expression, operation)
        a, b = self._load_as(expression.lhs, left_type), self._load_as(expression.rhs, right_type)
        if self.context.enable_boundscheck:
            self._check_defined(operation, a, b, left_type == right_type == types.int64)
        if left_type == right_type and operation in _COMPARISONS:
            value = (builder.icmp_signed if left_type.signed else builder.icmp_unsigned)(_COMPARISONS[operation], a, b)
        elif left_type == right_type == signature.return_type and (name := (_ARITHMETIC | _BITWISE).get(operation)):
            value = getattr(builder, name)(a, b)  # it wraps around, as in numpy; numba leaves signed overflow undefined
        else:
            return super().lower_binop(result, expression, operation)
        return self.context.cast(builder, value, signature.return_type, result)

    def _load_as(self, variable: Any, target_type: Any) -> Any:
        """Emit code that loads `variable` and casts it to `target_type`."""
        return self.context.cast(self.builder, self.loadvar(variable.name), self.typeof(variable.name), target_type)

    def _get_element_address(self, array: Any, index: Any) -> Any:
        """Return the address of one element of a contiguous array, or None for any other kind of indexing."""
        array_type, index_type, builder = self.typeof(array.name), self.typeof(index.name), self.builder
        axis_types = list(index_type) if isinstance(index_type, types.BaseTuple) else [index_type]
        is_contiguous = (
            isinstance(array_type, types.Array) and array_type.layout == "C" and array_type.ndim == len(axis_types) > 0
        )
        if (
            not is_contiguous
            or isinstance(array_type.dtype, types.Record)
            or not all(isinstance(x, types.Integer) for x in axis_types)
        ):
            return None
        index_value, struct = self.loadvar(index.name), self.loadvar(array.name)
        field, offset = self.context.data_model_manager[array_type].get_field_position, None
        for axis, axis_type in enumerate(axis_types):
            position = (
                builder.extract_value(index_value, axis) if isinstance(index_type, types.BaseTuple) else index_value
            )
            position = self.context.cast(builder, position, axis_type, types.int64)
            size = builder.extract_value(struct, [field("shape"), axis])
            if axis_type.signed and getattr(axis_type, "literal_value", 0) < 0:
                position = builder.add(position, size)
            if self.context.enable_boundscheck:
                self._raise_if(builder.icmp_unsigned(">=", position, size), "an index is out of bounds")
            offset = position if offset is None else builder.add(builder.mul(offset, size), position)
        return builder.gep(builder.extract_value(struct, field("data")), [offset], inbounds=True)

    def _check_defined(self, operation: Any, a: Any, b: Any, signed: bool) -> None:
        """Emit checks against operands for which Python, numpy and numba would give different results."""
        builder = self.builder
        if operation in _ARITHMETIC and signed:
            checked_result = getattr(builder, f"s{_ARITHMETIC[operation]}_with_overflow")(a, b)
            self._raise_if(builder.extract_value(checked_result, 1), "a signed integer overflows")
        elif operation in (operator.lshift, operator.rshift):
            self._raise_if(builder.icmp_unsigned(">", b, b.type(63)), "a shift is not from 0 to 63")
        elif operation in (operator.floordiv, operator.mod):
            self._raise_if(builder.icmp_unsigned("==", b, b.type(0)), "an integer is divided by zero")

    def _raise_if(self, condition: Any, message: str) -> None:
        with cgutils.if_unlikely(self.builder, condition):
            location = f"{os.path.basename(self.loc.filename)}, line {self.loc.line}"
            self.call_conv.return_user_exc(self.builder, ArithmeticError, (f"{message} at {location}",))
