"""The symbols that a vector kernel computes with. LLVM maps them to whatever the processor has."""

from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any, Self, overload

from llvmlite import ir
from numba.core import cgutils

LANES = 16
INT32, INT64 = ir.IntType(32), ir.IntType(64)
FLOATS, WORDS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(INT32, LANES)
# No reassociation: a pixel's sum must not depend on where in a tile's row it lies.
_FLAGS = ("contract", "nsz")
#: Takes the instructions of the kernel that is being compiled.
BUILDER: ContextVar[Any] = ContextVar("builder")


def emit(instruction: str, *operands: Any, **options: Any) -> Any:
    return getattr(BUILDER.get(), instruction)(*operands, **options)


def call(intrinsic: str, result: Any, *operands: Any) -> Any:
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    function = cgutils.get_or_insert_function(BUILDER.get().module, kind, f"llvm.{intrinsic}")
    return emit("call", function, operands)


def everywhere(number: Any) -> Any:
    """An LLVM scalar in every lane."""
    first = emit("insert_element", ir.VectorType(number.type, LANES)(None), number, INT32(0))
    return emit("shuffle_vector", first, first, WORDS(None))


class Symbol:
    def __init__(self, code: Any) -> None:
        self.code = code

    def __bool__(self) -> bool:
        raise TypeError("This value is not known until the kernel runs. Use `when` or `where`.")


class LaneMask(Symbol):
    """What a comparison gives: one truth for integers, and one in each lane for vectors."""

    def __and__(self, other: "LaneMask") -> "LaneMask":
        return LaneMask(emit("and_", self.code, other.code))

    def __or__(self, other: "LaneMask") -> "LaneMask":
        return LaneMask(emit("or_", self.code, other.code))

    def __invert__(self) -> "LaneMask":
        return LaneMask(emit("not_", self.code))

    def any(self) -> "LaneMask":
        return LaneMask(call(f"vector.reduce.or.v{LANES}i1", ir.IntType(1), self.code))


class Integer(Symbol):
    """An index or a count. `//` and `%` are for values that are not negative."""

    @classmethod
    def of(cls, value: "Integer | int") -> "Integer":
        return value if isinstance(value, Integer) else cls(INT64(value))

    def _with(self, instruction: str, other: "Integer | int") -> "Integer":
        return Integer(emit(instruction, self.code, Integer.of(other).code))

    def _compared(self, relation: str, other: "Integer | int") -> LaneMask:
        return LaneMask(emit("icmp_signed", relation, self.code, Integer.of(other).code))

    def __add__(self, other: "Integer | int") -> "Integer":
        return self._with("add", other)

    def __sub__(self, other: "Integer | int") -> "Integer":
        return self._with("sub", other)

    def __rsub__(self, other: int) -> "Integer":
        return Integer.of(other) - self

    def __neg__(self) -> "Integer":
        return 0 - self

    def __mul__(self, other: "Integer | int") -> "Integer":
        return self._with("mul", other)

    def __floordiv__(self, other: "Integer | int") -> "Integer":
        return self._with("udiv", other)

    def __mod__(self, other: "Integer | int") -> "Integer":
        return self._with("urem", other)

    def __lt__(self, other: "Integer | int") -> LaneMask:
        return self._compared("<", other)

    def __ge__(self, other: "Integer | int") -> LaneMask:
        return self._compared(">=", other)

    def __gt__(self, other: "Integer | int") -> LaneMask:
        return self._compared(">", other)

    def equals(self, other: "Integer | int") -> LaneMask:
        return self._compared("==", other)

    __radd__, __rmul__ = __add__, __mul__


class Vector(Symbol):
    """Sixteen float32 values. A comparison with NaN is false."""

    @classmethod
    def of(cls, value: "Vector | Integer | float") -> "Vector":
        if isinstance(value, Integer):
            return cls(everywhere(emit("sitofp", value.code, FLOATS.element)))
        return value if isinstance(value, Vector) else cls(everywhere(FLOATS.element(float(value))))

    def _with(self, instruction: str, other: "Vector | float") -> "Vector":
        return Vector(emit(instruction, self.code, Vector.of(other).code, flags=_FLAGS))

    def _compared(self, relation: str, other: "Vector | float") -> LaneMask:
        return LaneMask(emit("fcmp_ordered", relation, self.code, Vector.of(other).code))

    def __add__(self, other: "Vector | float") -> "Vector":
        return self._with("fadd", other)

    def __sub__(self, other: "Vector | float") -> "Vector":
        return self._with("fsub", other)

    def __rsub__(self, other: float) -> "Vector":
        return Vector.of(other) - self

    def __neg__(self) -> "Vector":
        return Vector(emit("fneg", self.code))

    def __mul__(self, other: "Vector | float") -> "Vector":
        return self._with("fmul", other)

    def __truediv__(self, other: "Vector | float") -> "Vector":
        return self._with("fdiv", other)

    def __rtruediv__(self, other: float) -> "Vector":
        return Vector.of(other) / self

    def __abs__(self) -> "Vector":
        return Vector(call(f"fabs.v{LANES}f32", FLOATS, self.code))

    def __lt__(self, other: "Vector | float") -> LaneMask:
        return self._compared("<", other)

    def __gt__(self, other: "Vector | float") -> LaneMask:
        return self._compared(">", other)

    def equals(self, other: "Vector | float") -> LaneMask:
        return self._compared("==", other)

    __radd__, __rmul__ = __add__, __mul__

    def plus_product(self, first: "Vector", second: "Vector") -> "Vector":
        """One instruction, even where the same product is added elsewhere too."""
        return Vector(call(f"fmuladd.v{LANES}f32", FLOATS, first.code, second.code, self.code))

    def clip(self, low: "Vector | float", high: "Vector | float") -> "Vector":
        """NaN becomes `low`."""
        raised = where(self > low, self, low)
        return where(raised < high, raised, high)

    def sqrt(self) -> "Vector":
        return Vector(call(f"sqrt.v{LANES}f32", FLOATS, self.code))

    def shuffled(self, lanes: Sequence[int], second: Self | None = None) -> "Vector":
        """These lanes, where those from `LANES` on are the second vector's."""
        other = self if second is None else second
        return Vector(emit("shuffle_vector", self.code, other.code, WORDS(list(lanes))))

    def total(self) -> "Vector":
        """The sum of all lanes, in every lane."""
        sums: Vector = self
        for distance in (8, 4, 2, 1):
            sums += sums.shuffled([lane ^ distance for lane in range(LANES)])
        return sums

    def first_as_integer(self) -> Integer:
        return Integer(emit("fptosi", emit("extract_element", self.code, INT32(0)), INT64))


@overload
def where(mask: LaneMask, chosen: Integer, otherwise: Integer | int) -> Integer: ...
@overload
def where(mask: LaneMask, chosen: Vector | float, otherwise: Vector | float) -> Vector: ...
def where(mask: LaneMask, chosen: Any, otherwise: Any) -> Any:
    kind = Integer if isinstance(chosen, Integer) else Vector
    return kind(emit("select", mask.code, kind.of(chosen).code, kind.of(otherwise).code))
