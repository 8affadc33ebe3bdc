"""One sample's forward pass, and a network's weights, layer by layer."""

from collections.abc import Mapping
from itertools import groupby

from xlnn.expr.node import Block
from xlnn.nn.network import Network
from xlnn.nn.prediction import Prediction
from xlnn.sheets.layout import theme
from xlnn.sheets.layout.flow import Card, Flow
from xlnn.sheets.pages.box_diagram import draw_boxes, title_of
from xlnn.sheets.pages.step_layout import draw_within, layer_heading
from xlnn.sheets.pages.unit_diagram import is_small


def show_forward(flow: Flow, x: Block, prediction: Prediction) -> None:
    words, record = flow.book.words, prediction.record
    if not is_small(record):
        draw_boxes(flow, record)
    flow.section(words("predict.inputs"), "carried", [x])
    for stage, blocks in groupby(record.leading_to(prediction.answer), record.stage_of.__getitem__):
        flow.section(words("step.forward"), "forward", blocks, heading=layer_heading(stage, record, "forward", words))
    answers = [Card(prediction.class_number, words("training.predicted_class"))] if prediction.class_number else []
    style = theme.heading("update") if prediction.class_number else None  # with no box, a long label runs on
    flow.section(
        words("predict.answer"), "update", [*answers, Card(prediction.answer, words("predict.answer"), style=style)]
    )
    if is_small(record):
        draw_within(flow, record)
    flow.finish()


def show_weights(flow: Flow, network: Network, weights: Mapping[str, Block], role: str) -> None:
    for stage in (stage for stage in network.all_stages if stage.parameters):
        flow.section(
            title_of(stage, flow.book.words), role, [weights[parameter.name] for parameter in stage.parameters]
        )
    flow.finish()
