import numpy as np
import pytest

from xlnn.expr.equation import equation
from xlnn.expr.evaluate import Values
from xlnn.expr.formula import LARGEST_PRODUCT, formula_columns
from xlnn.expr.inlining import needing_cells
from xlnn.expr.node import Block, Stack, lift, rewrite
from xlnn.expr.primitives import larger, square, total
from xlnn.expr.text import sentence
from xlnn.language import Words
from xlnn.sheets.layout.book import Book

A, B, C = (Block(name, lift(np.full((2, 2), value)), name) for name, value in zip("ABC", (8.0, 4.0, 2.0), strict=True))
WIDE = Block("M", lift(np.ones((2, 4))), "M")


def by_name(block, window, gap):
    return block.name


@pytest.mark.parametrize(
    ("expr", "formula", "label", "value"),
    [
        (A - (B - C), "A-(B-C)", "A − (B − C)", 6),
        (A - B - C, "A-B-C", "A − B − C", 2),
        (A / (B * C), "A/(B*C)", "A / (B ∘ C)", 1),
        (A / square(C), "A/(C*C)", "A / C^[2]", 2),
        ((A + B) * C, "(A+B)*C", "(A + B) ∘ C", 24),
        (-2 * (A @ B.T), "(-2)*MMULT(A,TRANSPOSE(B))", "-2·A·B^[T]", -128),
        (A[:, :1] @ A[:, 1:].T, "MMULT(A,TRANSPOSE(A))", "A[:, 1]·A[:, 2]^[T]", 64),
        (A > B + C, "IF(A>B+C,1,0)", "A > B + C", 1),
    ],
)
def test_three_readings_of_one_expression(expr, formula, label, value):
    (family,) = formula_columns(expr, "array", by_name)
    assert family.pattern == formula
    assert equation(Block("D", expr, "D")) == f"D = {label}"
    assert (Values()[expr] == value).all()


def test_a_tall_product_is_cut_into_runs_of_rows():
    tall = Block("T", lift(np.ones((6000, 2))))
    parts = list(formula_columns(tall @ A, "array", by_name))
    assert max(part.shape[0] * part.shape[1] for part in parts) <= LARGEST_PRODUCT
    assert sorted(row + at for part in parts for row in part.rows for at in range(part.shape[0])) == list(range(6000))


def test_long_text_and_quotes_stay_text():
    text = 'say "100%" ' + "x" * 300
    (family,) = formula_columns(sentence("{a}{b}", a=text, b=A[0, 0]), "cell", by_name)
    formula = family.pattern % ()
    assert formula.startswith('("say ""100%"" x')
    assert max(map(len, formula.split("&"))) < 260


@pytest.mark.parametrize(
    "misfit",
    [
        lambda: A + lift(np.ones((3, 2))),
        lambda: WIDE @ WIDE,
        lambda: A @ WIDE[0, :],
        lambda: WIDE[:, 0] @ A,
        lambda: Stack([A, WIDE], 0),
    ],
)
def test_shapes_that_do_not_fit_are_refused(misfit):
    with pytest.raises(ValueError, match="do not fit"):
        misfit()


@pytest.mark.parametrize(
    ("expr", "label"),
    [
        (WIDE[:, :2] @ WIDE[:, 2:].T, "M[:, 1–2]·M[:, 3–4]^[T]"),
        ((A + B)[1, :], "(A + B)[2, :]"),
        (Stack([A, B * C], 1), "[A | B ∘ C]"),
    ],
)
def test_equations_show_slices_and_stacks(expr, label):
    assert equation(Block("D", expr, "D")) == f"D = {label}"


def test_rewrite_enters_slices_and_stacks():
    rewritten = rewrite(Stack([A[0, :] + 1, (2 * A)[1, :], B], 0), {A: C}.get)
    assert Values()[rewritten][:, 0].tolist() == [3, 4, 4, 4]


@pytest.mark.parametrize("second", ["v_1", "V_1"])
def test_a_name_cannot_be_repeated_in_any_letter_case(second):
    book = Book("", Words())
    for name in ("v_1", second):
        book.hide(Block(name, lift(1)))
    with pytest.raises(ValueError, match="two blocks are named v_1"):
        book.render()


@pytest.mark.parametrize(
    "expr", [total(larger(A, 0)), A @ lift(np.full((2, 2), 0.5)), A[:, 0] * lift(np.array([[0.5], [1.5]]))]
)
def test_what_one_formula_cannot_say_is_refused(expr):
    with pytest.raises(ValueError, match="needs cells of its own"):
        list(formula_columns(expr, "array", by_name))


def test_the_tile_follows_from_the_functions():
    assert [column.shape for column in formula_columns(larger(A, 0) + B, "array", by_name)] == [(1, 1)] * 2
    inner = Block("inner", larger(A, 0))
    assert needing_cells([inner, Block("outer", inner + B)], ()) == [inner]


def test_a_slice_is_a_rectangle():
    assert WIDE[:, -1].start == (0, 3)
    with pytest.raises(ValueError, match="no rectangle"):
        WIDE[:, ::2]
