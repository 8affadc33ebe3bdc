"""The sheet that shows one whole step."""

from dataclasses import dataclass

from xlnn.expr.node import Block, Expr
from xlnn.expr.primitives import added, column_sums, equal, if_error, total
from xlnn.expr.text import first_case, sentence
from xlnn.language import Words
from xlnn.nn.activations import ACTIVATIONS
from xlnn.nn.layers import Pass
from xlnn.nn.network import Network
from xlnn.nn.scope import Scope
from xlnn.nn.step import Step, loss_at
from xlnn.sheets.layout import theme
from xlnn.sheets.layout.book import Book, Sheet
from xlnn.sheets.layout.digits import Digits, digits_for
from xlnn.sheets.layout.flow import Flow
from xlnn.sheets.pages.diagram import draw_diagram

BANDS = ("given", "forward", "backward", "update")
STATUS_ROW = 3
NO_CHANGE = 1e-12  # of the loss, relative


@dataclass(frozen=True)
class Aftermath:
    """The forward pass again, with the new weights."""

    passes: list[Pass]
    loss: Block
    workings: list[Block]


def summary_of(network: Network, words: Words) -> str:
    """One line that says what the network is."""
    *hidden, output = (ACTIVATIONS[layer.activation].title for layer in network.layers)
    activations = dict.fromkeys(hidden + [output] * (output != "linear"))
    optimizer = words(f"step.{network.optimizer}_title")
    loss = words(f"step.{network.loss}_{network.reduction}")
    return " · ".join([words("step.network", shape=network.shape), *activations, loss, optimizer])


def step_digits(book: Book, step: Step) -> Digits:
    return digits_for(book.values[block] for block in [*step.computed, step.given["X"], step.given["Y"]])


def band_title(words: Words, role: str) -> str:
    return f"{BANDS.index(role) + 1}  {words(f'step.{role}')}"


def show_step(sheet: Sheet, step: Step, top: int, digits: Digits) -> Aftermath:
    """Lays the step out from row `top`, with a live remark in the row above. Its `workings` still need a place."""
    scope = step.loss.scope
    name = Scope(scope, public=not scope, suffix="_new", mark="new")
    passes, loss = loss_at(name, step.network, step.final)
    loss.role, loss.caption, loss.public = "update", "step.loss_after", step.loss.public
    after = Aftermath(passes, loss, name.blocks[:-1])

    flow = Flow(sheet, top, digits)
    show_bands(flow, sorted(step.given.values(), key=lambda block: block.role != "given"), [*step.computed, loss])
    finish_with_diagram(flow, step, top)
    sheet.put(Block("remark", _remark(sheet.book, step, after), scope=scope), top - 1, 1, theme.REMARK)
    return after


def show_bands(flow: Flow, given: list[Block], computed: list[Block]) -> None:
    for role in BANDS:
        blocks = given if role == "given" else [block for block in computed if block.role == role]
        flow.band(band_title(flow.sheet.book.words, role), role, blocks)


def finish_with_diagram(flow: Flow, step: Step, top: int) -> None:
    flow.finish()
    flow.sheet.page.zoom = theme.ZOOM
    flow.sheet.page.widths[flow.right + 1] = 1.5
    draw_diagram(flow.sheet, step.network, step.given, top + 1, flow.right + 2)


def _remark(book: Book, step: Step, after: Aftermath) -> Expr:
    words = book.words
    switching = [one for one in after.passes[:-1] if one.layer.activation.switches_off]
    counts = [total(1 * equal(column_sums(one.k), 0)) for one in switching]
    # In cells of their own, since twenty layers of them would make too long a formula.
    dead = [
        book.hide(Block(f"units_off_{one.layer.number}", count, scope=step.loss.scope))
        for one, count in zip(switching, counts, strict=True)
    ]
    cases = [
        (equal(count, one.k.shape[1]), words("step.all_dead" if len(step.passes) == 2 else "step.layer_dead", layer=n))
        for one, count in zip(switching, dead, strict=True)
        for n in [one.layer.number]
    ]
    change, noise = after.loss - step.loss, NO_CHANGE * (1 + step.loss)
    cases.append((change > noise, words("step.loss_rose")))
    remarks: list[tuple[Expr, Expr | str]] = list(cases)
    if dead:
        remarks.append((added(dead) > 0, sentence(words.pattern("step.some_dead"), count=added(dead))))
    remarks.append((change + noise < 0, words("step.loss_fell")))
    return if_error(first_case(remarks, words("step.loss_same")), "")


def show_workings(book: Book, steps: dict[str, Aftermath], digits: Digits) -> Flow:
    """The sheet with the forward pass after each step, under its title."""
    words = book.words
    sheet = book.sheet(words("step.workings_sheet"))
    flow = Flow(sheet, sheet.introduce(words("step.workings_title"), words("step.workings_about")), digits)
    for title, after in steps.items():
        flow.band(title, "forward", [*after.workings, after.loss])
    return flow
