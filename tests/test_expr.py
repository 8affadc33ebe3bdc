import numpy as np
import pytest

from xlnn.expr.equation import equation
from xlnn.expr.evaluate import Values
from xlnn.expr.formula import LARGEST_PRODUCT, formula_columns
from xlnn.expr.node import Block, lift
from xlnn.expr.primitives import square
from xlnn.expr.text import sentence

A, B, C = (Block(name, lift(np.full((2, 2), value)), name) for name, value in zip("ABC", (8.0, 4.0, 2.0), strict=True))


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


def test_shapes_that_do_not_fit_are_refused():
    with pytest.raises(ValueError, match="do not fit"):
        A + lift(np.ones((3, 2)))
