"""Several reductions in one collective, over the fields of a structured dtype."""

import functools
import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import DTypeLike

from ._dtypes import DType, fields, native
from ._loader import core
from ._op import Maker, Op
from ._structs import type_code

# In the order of redop_rule.
_RULES = ("sum", "prod", "min", "max", "and", "or", "bitand", "bitor")
_TAKEN = {"b": _RULES[2:], "i": _RULES, "u": _RULES, "f": _RULES[:4], "c": _RULES[:1]}
_TAKEN_BY_STRUCTS = {11: ("sum",), 12: ("sum",), 13: ("min", "max"), 14: ("min", "max")}


def _rows(dtype: DType, offset: int, rule: str) -> Iterator[tuple[int, int, int, int]]:
    """The redop_field rows for one rule on all of a dtype."""
    base, count = dtype.base, math.prod(dtype.shape)
    if count == 0:
        return
    if base.names and not type_code(base):
        for i in range(count):
            for _, part, at in fields(base):
                yield from _rows(part, offset + i * base.itemsize + at, rule)
        return
    stored = {"b": np.dtype("u1"), "c": np.zeros(0, base).real.dtype}.get(base.kind, base)
    code = type_code(stored)
    taken = _TAKEN_BY_STRUCTS.get(code) or _TAKEN.get(base.kind)
    if not code or not taken:
        raise TypeError(f"a record cannot reduce {base}: write the op with redop.op")
    if rule not in taken:
        raise ValueError(f"the rule {rule!r} is not one for {base}: use {', '.join(taken)}")
    yield offset, code, count * base.itemsize // stored.itemsize, _RULES.index(rule) + 1


def maker_for_all(dtype: DType, rule: str | None) -> Maker | None:
    """A record that is one value, if there is such a one. It can run on a GPU."""
    try:
        rows = list(_rows(dtype, 0, rule or ""))
    except (TypeError, ValueError):
        return None
    return lambda: core.record(rows, dtype.itemsize)


@functools.lru_cache(64)
def _record(dtype: DType, rules: tuple[tuple[str, str], ...]) -> Op:
    places = {name: (part, at) for name, part, at in fields(dtype)}
    rows: list[tuple[int, int, int, int]] = []
    for name, rule in rules:
        if name not in places:
            raise ValueError(f"there is no field {name!r}: the dtype has {', '.join(places)}")
        try:
            rows += _rows(*places[name], rule)
        except (TypeError, ValueError) as error:
            raise type(error)(f"field {name!r}: {error}") from None
    make = functools.partial(core.record, rows, dtype.itemsize)
    title = ", ".join(f"{name}={rule!r}" for name, rule in rules)
    kept = tuple(name for name in places if name not in dict(rules))
    return Op(f"record({title})", dtype, make, make, kept)


def record(dtype: DTypeLike, /, **rules: str) -> Op:
    """An op that reduces each named field of a structured dtype, packed or aligned, by its rule.

    The rules are "sum", "prod", "min" and "max", and for integers "and", "or", "bitand" and
    "bitor". A rule covers all of a field that is an array or a struct. On an INDEXED32 or INDEXED64
    field, "min" and "max" are argmin and argmax. A field with no rule keeps this rank's values.
    """
    found = native(dtype)
    if not found.names:
        raise TypeError(f"a record needs a structured dtype, not {found}")
    if not rules:
        raise ValueError(f"give a field a rule, as in {found.names[0]}='sum'")
    return _record(found, tuple(sorted(rules.items())))
