"""What a function's code can refer to."""

from __future__ import annotations

import dis
import re
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType
from typing import NamedTuple

_LOAD_GLOBAL, _EXTENDED_ARG = dis.opmap["LOAD_GLOBAL"], dis.opmap["EXTENDED_ARG"]
_RARE = {dis.opmap[name] for name in ("STORE_GLOBAL", "DELETE_GLOBAL", "STORE_DEREF", "IMPORT_NAME", "LOAD_NAME")}
_IN_PLACE_ADD = next(
    bytes((each.opcode, each.arg or 0))
    for each in dis.get_instructions(compile("a += b", "", "exec"))
    if each.argrepr == "+="
)

# What follows the load of a name in `name.append(...)`, `name += 1` and `name[0] += 1`.
_CONSTANT = r"LOAD_(CONST|SMALL_INT):\S* "
_TALLY = re.compile(
    rf"LOAD_(ATTR|METHOD):append |{_CONSTANT}BINARY_OP:\+= STORE_(GLOBAL|DEREF):"
    rf"|{_CONSTANT}COPY: COPY: (BINARY_SUBSCR:|BINARY_OP:\[\]) {_CONSTANT}BINARY_OP:\+= "
)


class References(NamedTuple):
    """Those of a function, and of the functions inside it."""

    globals: frozenset[str]
    # Every name, which includes those of the attributes that it uses.
    names: frozenset[str]
    stored_globals: frozenset[str]
    stored_cells: frozenset[str]
    imports: frozenset[str]


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if type(constant) is CodeType:
            yield from _nested(constant)


@lru_cache(maxsize=1024)
def references(function_code: CodeType) -> References:
    loaded: set[str] = set()
    names: set[str] = set()
    others: dict[str, set[str]] = {dis.opname[opcode]: set() for opcode in _RARE}
    for code in _nested(function_code):
        names.update(code.co_names)
        # `dis` would take longer than the trace, so the usual instructions are read here.
        opcodes, extension = code.co_code[::2], 0
        for opcode, argument in zip(opcodes, code.co_code[1::2], strict=True):
            if opcode == _LOAD_GLOBAL:
                loaded.add(code.co_names[(extension | argument) >> 1])
            extension = (extension | argument) << 8 if opcode == _EXTENDED_ARG else 0
        if not _RARE.isdisjoint(opcodes):
            for instruction in dis.get_instructions(code):
                if instruction.opcode in _RARE:
                    others[instruction.opname].add(instruction.argval)
    return References(
        frozenset(loaded | others["LOAD_NAME"]),
        frozenset(names),
        frozenset(others["STORE_GLOBAL"] | others["DELETE_GLOBAL"]),
        frozenset(others["STORE_DEREF"]),
        frozenset(others["IMPORT_NAME"]),
    )


def is_only_tallied(function_code: CodeType, name: str) -> bool:
    """Whether the code only appends to this variable or counts it up, so that no result can depend on it."""
    codes = list(_nested(function_code))
    if not any("append" in code.co_names or _IN_PLACE_ADD in code.co_code for code in codes):
        return False
    for code in codes:
        instructions = list(dis.get_instructions(code))
        for index, load in enumerate(instructions):
            if load.opname in ("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_NAME") and load.argval == name:
                following = instructions[index + 1 : index + 7]
                if not _TALLY.match("".join(f"{each.opname}:{_operand(each)} " for each in following)):
                    return False
    return True


def _operand(instruction: dis.Instruction) -> str:
    if instruction.opname == "BINARY_OP":
        return instruction.argrepr
    return str(instruction.argval) if instruction.opname in ("LOAD_ATTR", "LOAD_METHOD") else ""


def place_of(function_code: CodeType, name: str) -> str:
    """The file and the line where the code first uses this name."""
    uses = (each for code in _nested(function_code) for each in dis.get_instructions(code) if each.argval == name)
    lines = [use.positions.lineno for use in uses if use.positions and use.positions.lineno]
    return f"{function_code.co_filename}:{min(lines, default=function_code.co_firstlineno)}"
