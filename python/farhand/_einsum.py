"""Einstein summation, as a series of matrix products."""

import itertools
import math
import re
from collections import Counter
from typing import NamedTuple

from ._core import Array
from ._creation import cast
from ._dtypes import result_type
from ._operands import as_arrays
from ._out import exactly_into
from ._reductions import sum
from ._types import ArrayLike, DTypeLike
from ._views import diagonal, moveaxis, permute_dims, reshape, squeeze

# A label is a letter, or for an axis under "..." its place from the right, as "-1".
_Labels = list[str]
_SUBSCRIPT = re.compile(r"([a-zA-Z]*)(\.\.\.)?([a-zA-Z]*)")


class _Term(NamedTuple):
    array: Array
    labels: _Labels

    def arranged(self, *groups: _Labels) -> Array:
        """With one axis for each group of labels."""
        sizes = dict(zip(self.labels, self.array.shape, strict=True))
        order = [self.labels.index(label) for group in groups for label in group]
        shape = [math.prod(sizes[label] for label in group) for group in groups]
        return reshape(permute_dims(self.array, order), shape)

    def keeping(self, wanted: set[str]) -> "_Term":
        """Summed over the other labels."""
        axes = [axis for axis, label in enumerate(self.labels) if label not in wanted]
        if not axes:
            return self
        kept = [label for label in self.labels if label in wanted]
        return _Term(sum(self.array, axes, self.array.dtype), kept)


def _parse(subscript: str) -> tuple[_Labels, bool, _Labels]:
    """The letters before "...", whether it is there, and the letters after it."""
    match = _SUBSCRIPT.fullmatch(subscript)
    if match is None:
        raise ValueError(f'{subscript!r} is not letters with at most one "..."')
    return list(match[1]), bool(match[2]), list(match[3])


def _labels_of(subscript: str, x: Array) -> _Labels:
    before, dots, after = _parse(subscript)
    spare = x.ndim - len(before) - len(after)
    if spare < 0 or (spare > 0 and not dots):
        raise ValueError(f"the subscript {subscript!r} does not suit shape {x.shape}")
    return [*before, *map(str, range(-spare, 0)), *after]


def _output_labels(subscript: str | None, inputs: list[_Labels]) -> _Labels:
    uses = Counter(itertools.chain(*inputs))
    spare = sorted((label for label in uses if not label.isalpha()), key=int)
    if subscript is None:
        return spare + sorted(label for label, n in uses.items() if n == 1 and label.isalpha())
    before, dots, after = _parse(subscript)
    labels = [*before, *spare, *after]
    if (spare and not dots) or len(set(labels)) < len(labels) or not set(labels) <= set(uses):
        raise ValueError(f"the output {subscript!r} must name distinct axes of the inputs")
    return labels


def _on_diagonals(x: Array, labels: _Labels) -> _Term:
    """With one axis for each label."""
    for label in sorted(set(labels)):
        while labels.count(label) > 1:
            pair = [axis for axis, each in enumerate(labels) if each == label][:2]
            if x.shape[pair[0]] != x.shape[pair[1]]:
                raise ValueError(f"the axes {label!r} of shape {x.shape} differ in size")
            x = diagonal(moveaxis(x, pair, (-2, -1)))
            labels = [each for axis, each in enumerate(labels) if axis not in pair] + [label]
    return _Term(x, labels)


def _sizes_of(terms: list[_Term]) -> dict[str, int]:
    sizes: dict[str, int] = {}
    for term in terms:
        for label, size in zip(term.labels, term.array.shape, strict=True):
            if sizes.setdefault(label, size) == 1:
                sizes[label] = size
            elif size not in (1, sizes[label]):
                raise ValueError(f"axes {label!r} have the sizes {sizes[label]} and {size}")
    return sizes


def _without_broadcast_axes(term: _Term, sizes: dict[str, int]) -> _Term:
    axes = [i for i, label in enumerate(term.labels) if term.array.shape[i] != sizes[label]]
    kept = [label for i, label in enumerate(term.labels) if i not in axes]
    return _Term(squeeze(term.array, axes), kept)


def _contract(a: _Term, b: _Term, wanted: set[str], sizes: dict[str, int]) -> _Term:
    a, b = a.keeping(wanted | set(b.labels)), b.keeping(wanted | set(a.labels))
    batch = [label for label in a.labels if label in b.labels and label in wanted]
    summed = [label for label in a.labels if label not in wanted]
    rows = [label for label in a.labels if label not in b.labels]
    columns = [label for label in b.labels if label not in a.labels]
    left, right = a.arranged(batch, rows, summed), b.arranged(batch, summed, columns)
    labels = batch + rows + columns
    product = left @ right if summed else left * right
    return _Term(reshape(product, [sizes[label] for label in labels]), labels)


def _contract_smallest_pair(
    terms: list[_Term], output: _Labels, sizes: dict[str, int]
) -> list[_Term]:
    def rest(pair: tuple[int, ...]) -> list[_Term]:
        return [term for i, term in enumerate(terms) if i not in pair]

    def wanted(pair: tuple[int, ...]) -> set[str]:
        return set(output).union(*(term.labels for term in rest(pair)))

    def result_size(pair: tuple[int, ...]) -> int:
        labels = {label for i in pair for label in terms[i].labels}
        return math.prod(sizes[label] for label in labels & wanted(pair))

    pair = min(itertools.combinations(range(len(terms)), 2), key=result_size)
    return [_contract(terms[pair[0]], terms[pair[1]], wanted(pair), sizes), *rest(pair)]


def einsum(
    subscripts: str,
    /,
    *operands: ArrayLike,
    out: Array | None = None,
    dtype: DTypeLike | None = None,
    optimize: object = False,
) -> Array:
    """Multiplies the operands, and sums over the axes that the output's subscript leaves out.

    It always chooses its own order of products, whatever `optimize` says. With one operand and
    no sum it gives a view, which is read-only if it is a diagonal.
    """
    if not isinstance(subscripts, str):
        raise TypeError('einsum takes its subscripts as a string, such as "ij,jk->ik"')
    given, arrow, output = subscripts.replace(" ", "").partition("->")
    arrays, parts = as_arrays(*operands), given.split(",")
    if len(parts) != len(arrays):
        raise ValueError(f"{subscripts!r} names {len(parts)} operands, but there are {len(arrays)}")
    inputs = list(map(_labels_of, parts, arrays))
    labels = _output_labels(output if arrow else None, inputs)
    common = result_type(*arrays) if dtype is None else dtype

    terms = [_on_diagonals(cast(x, common), own) for x, own in zip(arrays, inputs, strict=True)]
    sizes = _sizes_of(terms)
    terms = [_without_broadcast_axes(term, sizes) for term in terms]
    while len(terms) > 1:
        terms = _contract_smallest_pair(terms, labels, sizes)
    result = terms[0].keeping(set(labels)).arranged(*([label] for label in labels))
    return exactly_into(out, result[()])  # The index turns a 0-d view into a scalar.
