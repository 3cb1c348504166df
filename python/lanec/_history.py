"""Notices the leading sizes and the ints that keep changing between calls."""

from collections import deque

from ._plan import Call, Freedom

# Fixed numbers give faster code, so a number is freed only once it has had this many values.
_VALUES_BEFORE_FREEING = 3
# As `LEAST_VARYING_SIZE` in `specialisation.rs`.
_LEAST_VARYING_SIZE = 2
_MAX_CALLS = 64


class History:
    """The latest calls that needed a trace."""

    def __init__(self) -> None:
        self._keys: deque[list[int]] = deque(maxlen=_MAX_CALLS)

    def add(self, call: Call) -> None:
        self._keys.append(call.key)

    def freedoms(self, call: Call) -> list[Freedom]:
        """The ways to trace this call, from the one that serves the most others to the one that serves none."""
        own = call.key
        is_size = {
            position: array is not None for position, array in zip(call.positions, call.arrays, strict=True) if position
        }

        def is_alike(key: list[int]) -> bool:
            return len(key) == len(own) and all(key[at] == word or at in is_size for at, word in enumerate(own))

        keys = [own, *filter(is_alike, list(self._keys))]
        changing = [position for position in is_size if len({key[position] for key in keys}) >= _VALUES_BEFORE_FREEING]
        # Sizes that have always changed by the same amounts are one size, and offsets from it.
        groups: dict[tuple[int, ...], list[int]] = {}
        for position in changing:
            if is_size[position] and own[position] >= _LEAST_VARYING_SIZE:
                groups.setdefault(tuple(key[position] - own[position] for key in keys), []).append(position)
        sizes = tuple(
            (position, number, own[position] - min(own[other] for other in group))
            for number, group in enumerate(groups.values())
            for position in group
        )
        ints = tuple(position for position in changing if not is_size[position])
        return list(dict.fromkeys([Freedom(sizes, ints), Freedom(sizes), Freedom((), ints), Freedom()]))
