"""Makes a function in LLVM IR callable on arrays."""

from __future__ import annotations

import operator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._native import Entry

_FLOATS = {"half": np.float16, "float": np.float32, "double": np.float64}


class _Slot(NamedTuple):
    """A parameter, or a part of the result."""

    name: str
    # As the IR spells it. That of a pointer is what is loaded and stored through it, if that is clear.
    lane: str | None
    # Those of a vector.
    lanes: int | None
    is_pointer: bool
    matrix: tuple[int, int] | None
    is_written: bool
    is_read_only: bool
    is_noalias: bool
    align: int

    @property
    def bits(self) -> int | None:
        """Those of an integer."""
        return 64 if self.lane == "ptr" else int(self.lane[1:]) if self.lane and self.lane[0] == "i" else None

    @property
    def dtype(self) -> np.dtype[Any]:
        if self.bits is not None:
            return np.dtype(bool if self.bits == 1 else f"i{1 << (max(self.bits, 8) - 1).bit_length() - 3}")
        if self.lane not in _FLOATS:
            raise TypeError(f"NumPy has no type for {self.lane}")
        return np.dtype(_FLOATS[self.lane])


def _aligned_copy(array: NDArray[Any], align: int) -> NDArray[Any]:
    room = np.empty(array.nbytes + align, np.uint8)
    copy: NDArray[Any] = np.ndarray(array.shape, array.dtype.newbyteorder("="), room, -room.ctypes.data % align)
    copy[...] = array
    return copy


class Compiled:
    """A function of LLVM IR, compiled for this CPU. `compile` makes one, and describes its calls."""

    __module__ = "lanec"

    def __init__(self, ir: str | bytes, name: str | None = None, *, row_major: bool = False) -> None:
        self._source = ir.encode() if isinstance(ir, str) else bytes(memoryview(ir))
        self._name, self._row_major = name, row_major
        self._entry = Entry(self._source, name)
        self._params = [_Slot(**slot) for slot in self._entry.params()]
        self._results = [_Slot(**slot) for slot in self._entry.results()]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        values = self._bind(args, kwargs)
        in_memory = [self._in_memory(index, value) for index, value in enumerate(values)]
        buffers = [self._buffer(index, in_memory) for index in range(len(values))]
        results = [np.empty(slot.lanes or (), slot.dtype) for slot in self._results]
        self._entry.call(buffers + results)
        for slot, array, buffer in zip(self._params, in_memory, buffers, strict=True):
            if buffer is not array and slot.is_pointer and not slot.is_read_only and array.flags.writeable:
                array[...] = buffer
        parts = [
            part.reshape(slot.matrix, order="F") if slot.matrix else part[()]
            for slot, part in zip(self._results, results, strict=True)
        ]
        return None if not parts else parts[0] if len(parts) == 1 else tuple(parts)

    def __repr__(self) -> str:
        return f"<lanec.Compiled: {self._entry}>"

    def __getstate__(self) -> tuple[bytes, str | None, bool]:
        return self._source, self._name, self._row_major

    def __setstate__(self, state: tuple[bytes, str | None, bool]) -> None:
        Compiled.__init__(self, state[0], state[1], row_major=state[2])

    def _bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
        names = [slot.name for slot in self._params[len(args) :]]
        if len(args) > len(self._params) or set(names) != set(kwargs):
            raise TypeError(f"{self._entry}, but got {len(args)} arguments in order and {sorted(kwargs)} by name")
        return [*args, *(kwargs[name] for name in names)]

    def _in_memory(self, index: int, value: Any) -> NDArray[Any]:
        """The argument, as an array whose C order is the order in which the function reads it."""
        slot = self._params[index]
        array = self._pointed_to(slot, value) if slot.is_pointer else self._numbers(slot, value)
        if slot.matrix is not None and array.ndim > 1:
            is_row_major = self._row_major and slot.is_pointer
            self._entry.check_matrix(index, (array.shape[-2], array.shape[-1]), is_row_major)
            array = array if is_row_major else array.mT
        if slot.is_pointer:
            self._entry.check_len(index, array.size, array.itemsize)
        elif array.size != (slot.lanes or 1):
            raise ValueError(f"%{slot.name} takes {slot.lanes or 1} numbers, not {array.size}")
        return array

    def _pointed_to(self, slot: _Slot, value: Any) -> NDArray[Any]:
        if type(value) not in (np.ndarray, np.memmap) or value.dtype.hasobject:
            raise TypeError(f"%{slot.name} takes a plain NumPy array of numbers, not a {type(value).__name__}")
        array: NDArray[Any] = value
        if slot.lane in _FLOATS and array.dtype.names is None:
            is_right = array.real.dtype.type is _FLOATS[slot.lane]
        else:
            # Code moves narrow integers as wide ones, and reaches into wide ones by the byte.
            is_right = slot.bits is None or array.dtype.kind in "biuV" or slot.bits == 8 * array.itemsize
        if not is_right:
            raise TypeError(f"the function uses %{slot.name} as {slot.lane}, but the array holds {array.dtype}")
        if slot.is_written and not array.flags.writeable:
            raise ValueError(f"the function writes %{slot.name}, but the array is read-only")
        return array

    def _numbers(self, slot: _Slot, value: Any) -> NDArray[Any]:
        if slot.bits is None:
            return np.asarray(value).astype(slot.dtype, casting="same_kind")
        numbers = np.asarray(value, object)
        wholes = [operator.index(number) for number in numbers.flat]
        if not all(-(1 << slot.bits - 1) <= whole < 1 << slot.bits for whole in wholes):
            raise OverflowError(f"%{slot.name} takes integers of {slot.bits} bits, not {value}")
        return (
            np.array([whole % (1 << slot.bits) for whole in wholes], np.uint64)
            .astype(slot.dtype)
            .reshape(numbers.shape)
        )

    def _buffer(self, index: int, in_memory: list[NDArray[Any]]) -> NDArray[Any]:
        """The array itself, if the function can use it where it lies."""
        slot, array = self._params[index], in_memory[index]
        align = max(slot.align, array.dtype.alignment)
        is_usable = array.flags.c_contiguous and array.dtype.isnative and array.ctypes.data % align == 0
        is_usable &= array.flags.writeable or slot.is_read_only
        for other, neighbour in zip(self._params, in_memory, strict=True):
            if other is slot or not (slot.is_pointer and other.is_pointer) or slot.is_read_only and other.is_read_only:
                continue
            if np.may_share_memory(array, neighbour) and (slot.is_noalias or other.is_noalias or not is_usable):
                if np.shares_memory(array, neighbour):
                    raise ValueError(f"%{slot.name} and %{other.name} overlap, and one is noalias or needs a copy")
        return array if is_usable else _aligned_copy(array, align)


def compile(ir: str | bytes, name: str | None = None, *, row_major: bool = False) -> Compiled:
    """Compiles one function of a module in LLVM IR, given as text or bitcode.

    Without a name it is the only exported function, or `kernel`. The result is called with an array for each pointer,
    and numbers for the rest, in order or by the IR's names. Arrays may have any layout, and are written in place.

    Where the function uses a pointer as a matrix, it sees the last two axes column-major, unless `row_major` is set.
    It sees any other array in C order. Types, shapes and constant offsets are checked. Beyond that the code runs with
    this process's rights, and may reach past the end of an array that is too short.
    """
    return Compiled(ir, name, row_major=row_major)
