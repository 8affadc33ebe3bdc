"""Tokens are whole numbers from 0. With an alphabet, each stands for a character."""

import numpy as np

from xlnn.expr.evaluate import Values
from xlnn.expr.node import Array, Block, Expr, lift
from xlnn.expr.pieces import Read, picked, windowed
from xlnn.expr.primitives import equal, joined, numbered, spelled, whole_part
from xlnn.expr.text import character
from xlnn.nn.shapes import SampleShape
from xlnn.nn.stages import SAMPLES
from xlnn.nn.tape import Tape


def token_column(tape: Tape, name: str, tokens: Block) -> Block:
    """From a row for each sample to one column, in step with the rows of a sequence."""
    shape: SampleShape = (tokens.shape[1], 1)
    fold = tape.fold(shape)
    column = picked(tokens, fold.matrix(np.arange(tokens.size)))
    return tape.helper(name, column, tokens.symbol, fold, caption="layers.tokens", unrounded=True, keep=True)


def one_hot(tape: Tape, name: str, column: Block, count: int, labels: str) -> Block:
    rows = spelled(1 * equal(column, numbered((1, count), 0)), "one-hot({1})", column)
    fold = tape.fold((column.size // tape.samples, count))
    return tape.helper(name, rows, fold=fold, axes=(SAMPLES, labels), caption="layers.one_hot", unrounded=True)


def as_label(token: Expr, alphabet: Expr | str) -> Expr:
    return character(alphabet, token + 1) if alphabet else joined([token, ""])


def token_labels(tokens: Block, alphabet: str) -> Expr:
    """A column with each sample's labels, one under another."""

    def compute(cells: Array) -> Array:
        return Values()[as_label(lift(np.reshape(cells, (-1, 1))), alphabet)]

    read = Read(tokens, np.arange(tokens.size)[:, None])
    return windowed(lambda token: as_label(token, alphabet), compute, "", [read])


def as_string(tokens: Expr, alphabet: Expr) -> Expr:
    """A column with each row's characters joined."""
    return joined([as_label(column, alphabet) for column in tokens.columns()])


def is_token(cells: Expr, count: int) -> Expr:
    return (cells >= 0) * (cells < count) * equal(cells, whole_part(cells))
