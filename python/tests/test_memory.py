"""Writes, views and overlap do what they do in NumPy."""

import lanec
import numpy as np
import pytest
from hypothesis import given
from support import Sample, Watched, assert_same, check, draws

MATRIX = np.arange(12.0).reshape(3, 4)


def through_views(x):
    row, column = x[0], x.T[1]
    row += 10
    column[1:] = column[:-1]
    x[::-1, -1] = row[:3]
    return row * column[0]


def in_an_array_of_its_own(x):
    out = np.zeros((2, 4))
    first = out[0]
    out[1, :2] = 5
    first += x[0]
    out.reshape(-1)[7] = x[2, 2]
    return out, np.array([[x[0, 0], 1], [0, x[1, 1]]])


def with_copies(x):
    kept, element = x.copy(), x[0, 0]
    x[...] = 0
    element += 1
    kept[kept > 4] = -1
    return kept, element


def at_a_traced_index(x):
    best = x[:, 0].argmax()
    x[best] *= 2
    x[0, best] = 7
    return x[best][best]


@pytest.mark.parametrize("function", [through_views, in_an_array_of_its_own, with_copies, at_a_traced_index])
@pytest.mark.parametrize("layout", ["C", "F", "sliced", "reversed", "read-only", "unaligned", "swapped"])
def test_writes(function, layout):
    check(function, Sample(MATRIX, layout))


@given(draws)
def test_a_write_through_a_reshape_is_right_or_refused(d):
    def function(x):
        made = make(x)
        flat = made.reshape(-1) if is_reshaped else made.ravel()
        flat[0] = 100
        return made, flat

    makers = [lambda x: x, lambda x: x.T, lambda x: x + 1, lambda x: x.T * 2, lambda x: x[:, 1:], lambda x: x.T.copy()]
    make, is_reshaped = d.one_of(makers), d.int(0, 1)
    x = d.lay_out(MATRIX, ["F", "sliced", "reversed"])
    try:
        check(function, x)
    except lanec.TraceError as error:
        assert "a view or a copy" in str(error) and (x.layout != "C" or make not in (makers[0], makers[2]))


def test_results_alias_what_they_do_in_numpy():
    x = MATRIX.copy()
    same, part, doubled, turned, fresh = lanec.jit(lambda x: (x, x[1:, ::2], y := x * 2, y.T, x + 0))(x)
    assert same is x and part.base is x and np.shares_memory(doubled, turned) and not np.shares_memory(fresh, x)
    assert_same(part, MATRIX[1:, ::2])
    constant = lanec.jit(lambda: np.linspace(0, 1, 3))
    constant()[0] = 5
    assert constant()[0] == 0


@pytest.mark.parametrize("views", [lambda a: (a, a), lambda a: (a[1:], a[:-1]), lambda a: (a, a[::-1])])
def test_arguments_that_overlap(views):
    def write(x, y):
        x += y
        x *= y
        return x + y

    ours, theirs = MATRIX.copy(), MATRIX.copy()
    assert_same(lanec.jit(write)(*views(ours)), write(*views(theirs)))
    assert_same(ours, theirs)
    reader = Watched(lambda x, y: x * y)
    assert_same(reader(*views(ours)), np.multiply(*views(ours)))
    assert not reader.left_to_numpy


def test_an_argument_that_is_also_captured():
    table = np.ones(3)

    @lanec.jit
    def bump(x):
        x += 1
        return x + table

    assert_same(bump(table), np.full(3, 4.0))


def test_a_failure_leaves_the_arguments_as_numpy_does():
    def function(a, log):
        log[0] = 1
        log[1] = np.linalg.inv(a).sum()

    batch, log = np.stack([np.eye(2), np.zeros((2, 2))]), np.zeros(2)
    with pytest.raises(np.linalg.LinAlgError, match=r"(?s)Singular matrix.*at \[1\]"):
        lanec.jit(function)(batch, log)
    assert log.tolist() == [1, 0]


def test_a_failure_is_seen_even_if_its_result_is_unused():
    def is_positive(a):
        try:
            np.linalg.cholesky(a)
        except np.linalg.LinAlgError:
            return False
        return True

    compiled = lanec.jit(is_positive)
    assert [compiled(np.eye(3)), compiled(-np.eye(3))] == [True, False]


def test_what_has_lost_its_rank_gets_numpys_answer():
    a = np.array([[1.0, 2], [2, 4], [3, 6]])
    check(lambda a, b: (np.linalg.lstsq(a, b), np.linalg.pinv(a)), a, np.ones(3), may_leave=True)
    check(lambda a: (np.linalg.det(a), np.linalg.slogdet(a)), a[:2])


def test_a_memory_mapped_file_is_an_array(tmp_path):
    mapped = np.memmap(tmp_path / "data", np.float32, "w+", shape=5)
    lanec.jit(lambda x: x.fill(2))(mapped)
    assert mapped.tolist() == [2] * 5
