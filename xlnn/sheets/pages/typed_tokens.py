"""Reading tokens as people type them: a string in one cell, or a number in each."""

from xlnn.data.notes import excerpt
from xlnn.expr.look import BY_CELL
from xlnn.expr.node import Block, Expr, Stack, lift
from xlnn.expr.primitives import equal, first_true, if_error, is_blank, is_number, joined, where
from xlnn.expr.text import character, length, place_in, trimmed
from xlnn.nn.network import Network
from xlnn.nn.tokens import is_token
from xlnn.sheets.layout.book import Book


class TypedTokens:
    """As TypedRows has it, an input that cannot be used is an empty text."""

    def __init__(self, book: Book, network: Network, cells: list[Expr], in_use: Expr) -> None:
        alphabet, (count,), known = network.alphabet, network.inputs, network.input_tokens
        self.labels: list[Block] = []
        self.readings: Block | None = None
        if alphabet:
            self.rule = book.words("predict.string_rule", count=count, alphabet=excerpt(alphabet))
            typed = joined([cells[0], ""]) if " " in alphabet else trimmed(cells[0])
            self.labels = [text := Block("predict_texts", if_error(typed, ""), look=BY_CELL)]
            letters = book.hide(Block("predict_alphabet", lift(alphabet)))
            tokens = [if_error(place_in(letters, character(text, i + 1)) - 1, "") for i in range(count)]
            parts = [where(equal(length(text), count), token, "") for token in tokens]
        else:
            self.rule = book.words("predict.token_rule", last=known - 1)
            parts = [where(is_number(cell), where(is_token(cell, known), cell, ""), "") for cell in cells]
        self.encoded = Block("predict_X", Stack(parts, 1), look=BY_CELL)
        unusable = where(is_blank(in_use), "", first_true(is_blank(self.encoded)))
        self.first_unusable = Block("predict_unusable", unusable, look=BY_CELL)

    def first_far(self) -> Expr:
        return lift(0)
