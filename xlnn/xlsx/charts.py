"""Charts, as openpyxl's objects."""

import re
from math import isfinite
from typing import Any

from openpyxl.chart import ScatterChart
from openpyxl.chart.data_source import AxDataSource, NumDataSource, NumFmt, NumRef, StrData, StrRef, StrVal
from openpyxl.chart.label import DataLabelList
from openpyxl.chart.layout import Layout, ManualLayout
from openpyxl.chart.legend import Legend, LegendEntry
from openpyxl.chart.marker import Marker
from openpyxl.chart.series import SeriesLabel, XYSeries
from openpyxl.chart.shapes import GraphicalProperties
from openpyxl.chart.text import RichText, Text
from openpyxl.chart.title import Title
from openpyxl.drawing.line import LineProperties
from openpyxl.drawing.text import CharacterProperties, Paragraph, ParagraphProperties, RegularTextRun

from xlnn.xlsx.model import Area, Axis, Chart, Points, Series

CENTIMETRES_PER_PIXEL = 2.54 / 96
EMU_PER_POINT = 12_700
LONGEST_LABEL = 60


def scatter_chart(chart: Chart) -> ScatterChart:
    drawn: Any = ScatterChart(scatterStyle="lineMarker", varyColors=False)
    drawn.anchor = Area("", chart.row, chart.column).cells()
    drawn.width, drawn.height = (pixels * CENTIMETRES_PER_PIXEL for pixels in chart.size)
    drawn.roundedCorners = False
    drawn.graphical_properties = GraphicalProperties(solidFill="FFFFFF", ln=LineProperties(solidFill="D9D9D9"))
    drawn.series = [_series(series) for series in chart.series]
    _set_axis(drawn.x_axis, chart.x, "b")
    _set_axis(drawn.y_axis, chart.y, "l")
    left_out = [LegendEntry(idx=at, delete=True) for at, series in enumerate(chart.series) if not series.in_legend]
    drawn.legend = None
    if len(left_out) < len(chart.series):
        drawn.legend = Legend(legendPos="b", legendEntry=left_out, overlay=False, txPr=_text_look())
    if chart.plot:
        x, y, w, h = chart.plot
        drawn.layout = Layout(ManualLayout(layoutTarget="inner", xMode="edge", yMode="edge", x=x, y=y, w=w, h=h))
    return drawn


def _set_axis(drawn: Any, axis: Axis, side: str) -> None:
    drawn.delete, drawn.axPos, drawn.majorGridlines = axis.hidden, side, None
    if axis.limits:
        drawn.scaling.min, drawn.scaling.max = axis.limits
    if not axis.hidden:
        drawn.crosses, drawn.majorTickMark, drawn.tickLblPos = "min", "out", "low"
        drawn.numFmt = NumFmt("#,##0" if axis.large else "General", sourceLinked=False)
        drawn.txPr = _text_look()
        drawn.spPr = GraphicalProperties(ln=LineProperties(solidFill="A6A6A6"))
        run = RegularTextRun(rPr=_characters(), t=_label(axis.title))
        drawn.title = Title(tx=Text(rich=RichText(p=[Paragraph(r=[run])])), overlay=False)


def _series(series: Series) -> XYSeries:
    line = LineProperties(noFill=True)
    if series.line:
        dash: Any = series.dash or "solid"
        line = LineProperties(w=int(series.line * EMU_PER_POINT), solidFill=series.colour, prstDash=dash)
    marker = Marker(symbol="none")
    if series.marker:
        symbol: Any = series.marker
        look = GraphicalProperties(
            solidFill=series.colour, ln=LineProperties(solidFill=series.outline or series.colour)
        )
        marker = Marker(symbol=symbol, size=series.marker_size, spPr=look)
    drawn = XYSeries(
        tx=_name(series),
        spPr=GraphicalProperties(ln=line),
        marker=marker,
        xVal=AxDataSource(numRef=NumRef(series.x.area.reference)),
        yVal=NumDataSource(numRef=NumRef(series.y.area.reference)),
        smooth=False,
    )
    if series.labelled:
        others: Any = dict.fromkeys(["showLegendKey", "showVal", "showCatName", "showPercent", "showBubbleSize"], False)
        drawn.dLbls = DataLabelList(dLblPos="ctr", showSerName=True, **others)
    return drawn


def _name(series: Series) -> SeriesLabel:
    if not series.name_cell:
        return SeriesLabel(v=_label(series.name))
    cached = StrData(ptCount=1, pt=[StrVal(idx=0, v=_label(series.name))])
    return SeriesLabel(strRef=StrRef(series.name_cell.reference, strCache=cached))


def completed(xml: bytes, chart: Chart) -> bytes:
    """Adds what openpyxl leaves out: that there is no title, and the values that Protected View draws from."""
    caches = (_cache(points) for series in chart.series for points in (series.x, series.y))
    with_values = re.sub(rb"(?=</numRef>)", lambda _: next(caches), xml)
    return with_values.replace(b"<plotArea>", b'<autoTitleDeleted val="1"/><plotArea>')


def _cache(points: Points) -> bytes:
    values = points.values.ravel().tolist()
    known = b"".join(b'<pt idx="%d"><v>%.6g</v></pt>' % point for point in enumerate(values) if isfinite(point[1]))
    return b'<numCache><ptCount val="%d"/>%b</numCache>' % (len(values), known)


def _label(text: str) -> str:
    """A user's text, short enough for a legend and with no control characters."""
    return re.sub(r"[\x00-\x1f]", " ", text if len(text) <= LONGEST_LABEL else text[: LONGEST_LABEL - 1] + "…")


def _characters() -> CharacterProperties:
    return CharacterProperties(sz=900, b=False, solidFill="404040")


def _text_look() -> RichText:
    return RichText(p=[Paragraph(pPr=ParagraphProperties(defRPr=_characters()), r=[], endParaRPr=_characters())])
