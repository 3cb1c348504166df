"""Tuples, named tuples, lists and dicts, walked in the order in which `arguments.rs` reads them."""

from collections.abc import Callable, Iterator
from typing import Any


def is_named_tuple(value: object) -> bool:
    return issubclass(type(value), tuple) and hasattr(value, "_fields")


def leaves(tree: Any) -> Iterator[Any]:
    kind = type(tree)
    if kind is tuple or kind is list or kind is dict or is_named_tuple(tree):
        for item in tree.values() if kind is dict else tree:
            yield from leaves(item)
    else:
        yield tree


def mapped(change: Callable[[Any], Any], tree: Any) -> Any:
    """A copy in which each leaf is changed."""
    kind = type(tree)
    if kind is tuple or kind is list:
        return kind([mapped(change, item) for item in tree])
    if kind is dict:
        return {name: mapped(change, item) for name, item in tree.items()}
    if is_named_tuple(tree):
        return tuple.__new__(kind, [mapped(change, item) for item in tree])
    return change(tree)


def outline(tree: Any) -> list[Any]:
    """Every container, key and leaf. Another outline holds the same objects unless the tree has been changed."""
    kind = type(tree)
    if kind is dict:
        return [tree, *tree, *(part for item in tree.values() for part in outline(item))]
    if kind is tuple or kind is list or is_named_tuple(tree):
        return [tree, *(part for item in tree for part in outline(item))]
    return [tree]
