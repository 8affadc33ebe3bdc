"""A student's file: the teaching sheet with its results left blank and, for practice, formulas that mark them."""

import hashlib
from dataclasses import replace

import numpy as np

from xlnn.classroom.exercise import Problem, asked, solve, usual_mistakes
from xlnn.expr.equation import equation
from xlnn.expr.node import Block, Expr, Stack, lift, operands, rewrite
from xlnn.expr.primitives import absolute, added, count_filled, count_numbers, equal, if_error, is_blank, largest, where
from xlnn.expr.text import first_case, sentence, starts_with
from xlnn.language import Words
from xlnn.network import Network
from xlnn.nn.scope import Scope
from xlnn.nn.step import Step
from xlnn.sheets import theme
from xlnn.sheets.as_built import any_of
from xlnn.sheets.book import Book, Sheet
from xlnn.sheets.compose import add_description
from xlnn.sheets.digits import SHORT
from xlnn.sheets.flow import Card, Flow
from xlnn.sheets.status import first_of, has_moved, show_status
from xlnn.sheets.step import BANDS, band_title, finish_with_diagram, summary_of
from xlnn.xlsx.model import Rich, Style

MARK = Style(colour=theme.FAINT, size=9, bold=True)
HINT = Style(colour=theme.WRONG.colour, size=10)


def problem_id(problem: Problem) -> str:
    """Ties a returned file to the key. It comes from what the student can see anyway."""
    shown = repr([problem.student, *((name, values.tolist()) for name, values in sorted(problem.given.items()))])
    return hashlib.sha256(shown.encode()).hexdigest()[:16]


def rounding_rule(problem: Problem, words: Words) -> str:
    return words("quiz.exact") if problem.decimals is None else words("quiz.rounded", decimals=problem.decimals)


def student_book(problem: Problem, network: Network, title: str, words: Words, exam: bool) -> Book:
    book = Book(title, words)
    sheet = book.sheet(words("quiz.sheet"))
    sheet.page.one_page = True
    step = solve(Scope(public=True), network, problem.given)
    instructions = f"{summary_of(network, words)} · {words('quiz.fill_in')} {rounding_rule(problem, words)}"
    score_row = sheet.introduce(f"{title} · {problem.student}", instructions)

    answers = {block: _blank(block) for block in asked(step)}
    for block in step.computed:  # the names are the student's cells'
        block.scope, block.public = "solution", False
    for block in step.given.values():
        block.role = "carried"
    marker = None if exam else Marker(book, step, answers, problem)
    flow = Flow(sheet, score_row + 1, SHORT)
    flow.band(band_title(words, "given"), "carried", step.given.values())
    for role in BANDS[1:]:
        blocks = [block for block in answers if block.role == role]
        cards = [Card(answers[block], Rich(equation(block)), spare_rows=not exam, role=role) for block in blocks]
        flow.band(band_title(words, role), role, cards)
        if marker:
            marker.show(sheet, blocks, flow.row)
            flow.row += 1
    finish_with_diagram(flow, step, score_row + 1)
    moved = [has_moved(book, answer) for answer in answers.values()]  # marking goes by these frames too
    if marker:
        marker.show_score(sheet, score_row, any_of(book, "moved", moved))
    add_description(book, "quiz", student=problem.student, problem=problem_id(problem))
    return book


def _blank(block: Block) -> Block:
    caption = "step.activations" if block.caption == "step.units_off" else block.caption
    empty = lift(np.full(block.shape, np.nan))
    return replace(block, expr=empty, role="given", caption=caption, switches=False, whole=True)


class Marker:
    def __init__(self, book: Book, step: Step, answers: dict[Block, Block], problem: Problem) -> None:
        self.book, self.step, self.answers, self.within = book, step, answers, problem.tolerance
        self.right: dict[Block, Block] = {}
        for block in step.computed:
            book.hide(block)
        for block in answers:
            right = self._matches(block, block)
            if problem.decimals is not None:  # rounding that was right at each stage may add up
                earlier = [self.right[operand] for operand in operands(block.expr) if operand in answers]
                right = right + self._follows(block) * equal(added([*earlier]), len(earlier))
            self.right[block] = book.hide(Block(f"right_{block.name}", right > 0))

    def _matches(self, block: Block, expected: Expr) -> Expr:
        answer = self.answers[block]
        return equal(count_numbers(answer), answer.size) * if_error(
            largest(absolute(answer - expected)) <= self.within, 0
        )

    def _follows(self, block: Block) -> Expr:
        """Whether it is right, given the student's own earlier answers."""
        return self._matches(block, rewrite(block.expr, lambda node: self.answers.get(node)))  # type: ignore[call-overload]

    def show(self, sheet: Sheet, blocks: list[Block], hint_row: int) -> None:
        """A mark under each block, and under them all the most telling hint."""
        words = self.book.words
        named: list[Expr] = []
        vague: list[Expr] = []
        for block in blocks:
            answer, right = self.answers[block], self.right[block]
            empty = equal(count_filled(answer), 0)
            verdict = where(empty, words("quiz.empty"), where(right, words("quiz.right"), words("quiz.wrong")))
            area = self.book.area(answer)
            mark = sheet.put(Block(f"mark_{block.name}", verdict), area.top + area.height, area.left, MARK)
            sheet.highlight([mark], starts_with(mark, "✓"), Style(colour=theme.STATUS.colour))
            sheet.highlight([mark], starts_with(mark, "✗"), theme.WRONG)
            mistakes = [
                (self._matches(block, wrong), f"mistake_{key}") for key, wrong in usual_mistakes(self.step, block)
            ]
            named += [self._hint("mistake", block, mistakes)] if mistakes else []
            unfinished = count_numbers(answer) < answer.size
            vague.append(self._hint("advice", block, [(unfinished, "unfinished"), (self._follows(block), "follows")]))
        name, hints = f"hint_{blocks[0].role}", named + vague
        found, first = first_of(self.book, name, [1 - is_blank(hint) for hint in hints], Stack(hints, 0))
        sheet.put(Block(name, where(found, first, "")), hint_row, 3, HINT)

    def _hint(self, name: str, block: Block, cases: list[tuple[Expr, str]]) -> Expr:
        """The hint for a wrong answer, or an empty text."""
        texts = [(holds, f"{theme.plain(block.symbol)}: {self.book.words(f'quiz.{key}')}") for holds, key in cases]
        no_need = self.right[block] + equal(count_filled(self.answers[block]), 0)
        return self.book.hide(Block(f"{name}_{block.name}", where(no_need, "", first_case(texts, ""))))

    def show_score(self, sheet: Sheet, row: int, moved: Expr) -> None:
        score = self.book.hide(Block("score", added([*self.right.values()]), public=True))
        text = sentence(self.book.words.pattern("quiz.score"), score=score, count=str(len(self.right)))
        show_status(sheet, "score_line", row, where(moved, self.book.words("quiz.moved"), text))
