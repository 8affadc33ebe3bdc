"""A student's file: the teaching sheet with its results left blank."""

import hashlib
from dataclasses import replace

import numpy as np

from xlnn.classroom.exercise import Problem, asked, solve
from xlnn.classroom.practice import Practice
from xlnn.expr.equation import equation
from xlnn.expr.node import Block, lift
from xlnn.language import Words
from xlnn.network import Network
from xlnn.nn.scope import Scope
from xlnn.sheets.as_built import any_of
from xlnn.sheets.book import Book
from xlnn.sheets.compose import add_description
from xlnn.sheets.digits import SHORT
from xlnn.sheets.flow import Card, Flow
from xlnn.sheets.status import has_moved
from xlnn.sheets.step import BANDS, band_title, finish_with_diagram, summary_of
from xlnn.xlsx.model import Rich


def problem_id(problem: Problem) -> str:
    """Ties a returned file to the key. It comes from what the student can see anyway."""
    shown = repr([problem.student.label, *((name, values.tolist()) for name, values in sorted(problem.given.items()))])
    return hashlib.sha256(shown.encode()).hexdigest()[:16]


def rounding_rule(problem: Problem, words: Words) -> str:
    return words("quiz.exact") if problem.decimals is None else words("quiz.rounded", decimals=problem.decimals)


def student_book(problem: Problem, network: Network, title: str, words: Words, exam: bool) -> Book:
    book = Book(title, words)
    sheet = book.sheet(words("quiz.sheet"))
    sheet.page.one_page = True
    step = solve(Scope(public=True), network, problem.given)
    instructions = f"{summary_of(network, words)} · {words('quiz.fill_in')} {rounding_rule(problem, words)}"
    score_row = sheet.introduce(f"{title} · {problem.student.label}", instructions)

    answers = {block.name: _blank(block) for block in asked(step)}
    for block in step.given.values():
        block.role = "carried"
    practice = None if exam else Practice(sheet, step, answers, problem)
    flow = Flow(sheet, score_row + 1, SHORT)
    flow.band(band_title(words, "given"), "carried", step.given.values())
    for role in BANDS[1:]:
        blocks = [block for block in asked(step) if block.role == role]
        cards = [Card(answers[block.name], Rich(equation(block)), spare_rows=not exam, role=role) for block in blocks]
        flow.band(band_title(words, role), role, cards)
        if practice:
            practice.show_band(role, flow.row)
            flow.row += 1
    finish_with_diagram(flow, step, score_row + 1)
    moved = [has_moved(book, answer) for answer in answers.values()]  # marking goes by these frames too
    if practice:
        practice.show_score(score_row, any_of(book, "moved", moved))
    add_description(book, "quiz", student=problem.student.name, problem=problem_id(problem))
    return book


def _blank(block: Block) -> Block:
    caption = "step.activations" if block.caption == "step.units_off" else block.caption
    empty = lift(np.full(block.shape, np.nan))
    return replace(block, expr=empty, role="given", caption=caption, switches=False, whole=True)
