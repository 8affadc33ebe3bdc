"""The sheet that shows one whole step."""

from dataclasses import replace
from typing import NamedTuple

from xlnn.expr.look import Look
from xlnn.expr.node import Block, Expr
from xlnn.expr.primitives import added, column_sums, equal, if_error, total
from xlnn.expr.text import first_case, sentence
from xlnn.language import Words
from xlnn.nn.network import Network
from xlnn.nn.record import PassRecord
from xlnn.nn.scope import Scope
from xlnn.nn.shapes import IMAGE
from xlnn.nn.step import Step, loss_at
from xlnn.sheets.layout import theme
from xlnn.sheets.layout.book import Book
from xlnn.sheets.layout.digits import Digits, digits_for
from xlnn.sheets.layout.flow import SCREEN_WIDTH, Flow
from xlnn.sheets.layout.sheet import Sheet
from xlnn.sheets.pages.step_layout import (
    LAYERED_WIDTH,
    draw_beside,
    mark_winners,
    needs_no_headings,
    show_layer_by_layer,
    show_phases,
)

STATUS_ROW = 3
NO_CHANGE = 1e-12  # of the loss, relative


class AfterStep(NamedTuple):
    """The forward pass again, with the new weights."""

    record: PassRecord
    loss: Block

    @property
    def workings(self) -> list[Block]:
        return self.record.leading_to(self.loss)


def summary_of(network: Network, words: Words) -> str:
    """One line that says what the network is."""
    kinds = [words(f"layers.{stage.layer.type}") for stage in network.all_stages]
    is_plain = len(set(kinds)) == 1 and not network.stages[0].keeps_columns  # its shape then says it all
    activations = [stage.activation.title for stage in network.all_stages if stage.activation_name != "linear"]
    optimizer = words(f"step.{network.optimizer}_title")
    loss = words(f"step.{network.loss}_{network.reduction}")
    return " · ".join(
        [
            words("step.network", shape=network.shape),
            *dict.fromkeys(activations if is_plain else kinds + activations),
            loss,
            optimizer,
        ]
    )


def step_digits(book: Book, step: Step) -> Digits:
    return digits_for(book.values[block] for block in [*step.computed, step.given["X"], step.given["Y"]])


def show_step(sheet: Sheet, step: Step, digits: Digits, elsewhere: list[Block]) -> AfterStep:
    """Lays the step out below the status line, with a live remark. The workings still need a place."""
    scope = step.loss.scope
    record, loss = loss_at(Scope(scope, public=not scope, suffix="_new", mark="new"), step.network, step.final)
    after = AfterStep(record, replace(loss, look=Look("update", "step.loss_after"), public=step.loss.public))

    is_compact = needs_no_headings(step)
    row = STATUS_ROW + (1 if is_compact else 2)  # a longer sheet has a row of links first
    sheet.place(Block("remark", _remark(sheet.book, step, after), scope=scope), row, 1, theme.REMARK)
    sheet.page.zoom = theme.ZOOM
    flow = Flow(sheet, row + 1, digits, SCREEN_WIDTH if is_compact else LAYERED_WIDTH, set(elsewhere))
    if is_compact:
        show_phases(
            flow, sorted(step.given.values(), key=lambda b: b.look.role != "given"), [*step.computed, after.loss]
        )
        draw_beside(flow, step.record, row + 1)
    else:
        show_layer_by_layer(flow, step, after.loss, links_row=row - 1)
    mark_winners(flow, step.record)
    flow.finish()
    return after


def _remark(book: Book, step: Step, after: AfterStep) -> Expr:
    words = book.words
    dead: list[Expr] = []
    remarks: list[tuple[Expr, Expr | str]] = []
    for out in (out for out in after.record.outputs[:-1] if out.k.look.zero_is_off and len(out.stage.outputs) < IMAGE):
        # In cells of their own, since twenty layers of them would make too long a formula.
        label, count = out.stage.label, total(1 * equal(column_sums(out.k), 0))
        dead.append(book.hide(Block(f"units_off_{label}", count, scope=step.loss.scope)))
        text = words("step.all_dead" if len(after.record.neurons) == 2 else "step.layer_dead", layer=label)
        remarks.append((equal(dead[-1], out.k.shape[1]), text))
    change, noise = after.loss - step.loss, NO_CHANGE * (1 + step.loss)
    remarks.append((change > noise, words("step.loss_rose")))
    if dead:
        remarks.append((added(dead) > 0, sentence(words.pattern("step.some_dead"), count=added(dead))))
    remarks.append((change + noise < 0, words("step.loss_fell")))
    return if_error(first_case(remarks, words("step.loss_same")), "")


def show_workings(sheet: Sheet, steps: dict[str, AfterStep], digits: Digits) -> Flow:
    """The sheet with the forward pass after each step, under its title."""
    words, losses = sheet.book.words, {after.loss for after in steps.values()}
    flow = Flow(
        sheet, sheet.introduce(words("step.workings_title"), words("step.workings_about")), digits, mirrored=losses
    )
    sheet.print_first_page_only()
    for title, after in steps.items():
        flow.section(title, "forward", [*after.workings, after.loss])
    return flow
