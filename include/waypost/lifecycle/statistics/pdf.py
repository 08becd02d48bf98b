"""`stats_summary.pdf`."""

import io
from collections.abc import Sequence
from functools import partial
from typing import Any
from xml.sax.saxutils import escape

from reportlab.graphics.shapes import Drawing, Group, PolyLine, Rect, String
from reportlab.lib.colors import HexColor
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Flowable, KeepTogether, Paragraph, SimpleDocTemplate, Spacer, Table

from waypost import clock
from waypost.config import Config
from waypost.lifecycle.statistics.charts import Chart
from waypost.lifecycle.statistics.panels import Figure, Panel, Section
from waypost.lifecycle.statistics.values import shown

_MARGIN, _LABEL_WIDTH, _CELL_WIDTH = 48, 150, 62
_WIDTH = A4[0] - 2 * _MARGIN - 12
_ACCENT, _MUTED, _RULE, _TINT = map(HexColor, ("#0b6e8a", "#5b6672", "#dde2e7", "#eef4f6"))
_TONES = {"accent": _ACCENT, "muted": _MUTED, "rule": _RULE}
_TONES |= {"good": HexColor("#17723c"), "warn": HexColor("#c98a10"), "bad": HexColor("#b42330")}
_TALLEST_CHART = 640
_FILLED: Any = {"fillColor": _ACCENT, "strokeColor": None}
_BODY = ParagraphStyle("body", fontName="Helvetica", fontSize=9, leading=11)
_NOTE = ParagraphStyle("note", _BODY, fontSize=8, textColor=_MUTED)
_WARNING = ParagraphStyle("warning", _BODY, textColor=HexColor("#b42330"), spaceBefore=5)
_FIGURE = ParagraphStyle("figure", _BODY, fontName="Helvetica-Bold", fontSize=13, leading=16)
_PANEL = ParagraphStyle("panel", _FIGURE, fontSize=10, spaceBefore=10)
_SECTION = ParagraphStyle("section", _FIGURE, fontSize=14, textColor=_ACCENT, spaceBefore=18, spaceAfter=6)
_TITLE = ParagraphStyle("title", _FIGURE, fontSize=20, leading=26)
_CREDIT = "Data: opentransportdata.swiss; © OpenStreetMap contributors, ODbL; Overture Maps Foundation."


def render_pdf(config: Config, stats: dict[str, Any], warnings: Sequence[str] = ()) -> bytes:
    """`warnings` say why the data may not be current now. The statistics only know how it was built."""
    sections: list[Section] = [section for kind in config.kinds for section in kind.sections(stats)]
    warnings = [*(section.warning for section in sections if section.warning), *warnings]
    times = {
        "Report": clock.now(),
        "Data": next((section.as_of for section in sections if section.as_of), None),
        "Statistics": stats.get("generated_at"),
    }
    story: list[Flowable] = [
        _text("Waypost summary", _TITLE),
        _text(" · ".join(f"{label} {shown(time)}" for label, time in times.items()), _NOTE),
        *(_text(warning.replace("`", ""), _WARNING) for warning in warnings),
    ]
    for section in sections:
        story += _section(section)
    if len(story) == 2 + len(warnings):
        story.append(_text("Nothing is published yet.", _PANEL))
    return _document("Waypost summary", story, _CREDIT)


def render_report(title: str, notes: Sequence[str], section: Section, charts: Sequence[Chart]) -> bytes:
    """The section's figures, then the charts, and then its panels."""
    story: list[Flowable] = [
        _text(title, _TITLE),
        *(_text(note, _NOTE) for note in notes),
        Spacer(0, 10),
        _figures(section.figures),
    ]
    story += [KeepTogether([_text(one.title, _PANEL), _drawing(one), _text(one.note, _NOTE)]) for one in charts]
    return _document(title, [*story, *(KeepTogether(_panel(panel)) for panel in section.panels)], "Waypost")


def _document(title: str, story: list[Flowable], credit: str) -> bytes:
    output = io.BytesIO()
    margins: dict[str, Any] = dict.fromkeys(("leftMargin", "rightMargin", "topMargin", "bottomMargin"), _MARGIN)
    document = SimpleDocTemplate(output, pagesize=A4, title=title, author="Waypost", **margins)
    document.build(story, onFirstPage=partial(_footer, credit), onLaterPages=partial(_footer, credit))
    return output.getvalue()


def _text(text: str, style: ParagraphStyle) -> Paragraph:
    return Paragraph(escape(text), style)


def _section(section: Section) -> list[Flowable]:
    opening: list[Flowable] = [
        _text(section.title, _SECTION),
        *([_figures(section.figures)] if section.figures else []),
    ]
    first, *others = [_panel(panel) for panel in section.panels] or [[]]
    return [KeepTogether(part) for part in (opening + first, *others)]


def _figures(shown_figures: Sequence[Figure]) -> Table:
    across = 3 if len(shown_figures) % 3 == 0 else len(shown_figures)
    cells = [[_text(figure.text, _FIGURE), _text(figure.label, _NOTE)] for figure in shown_figures]
    style: list[Any] = [
        ("BACKGROUND", (0, 0), (-1, -1), _TINT),
        ("INNERGRID", (0, 0), (-1, -1), 3, "white"),
        ("TOPPADDING", (0, 0), (-1, -1), 7),
        ("BOTTOMPADDING", (0, 0), (-1, -1), 7),
    ]
    return Table([cells[at : at + across] for at in range(0, len(cells), across)], _WIDTH / across, style=style)


def _panel(panel: Panel) -> list[Flowable]:
    cell_count = max(len(panel.columns), 1)
    cell_width = min(_CELL_WIDTH, (_WIDTH - _LABEL_WIDTH - 13) / cell_count)
    bar_width = _WIDTH - _LABEL_WIDTH - cell_count * cell_width
    rows: list[list[Any]] = [["", "", *panel.columns]] if panel.columns else []
    for row in panel.rows:
        bar = Drawing(bar_width - 12, 8)
        if row.share:
            bar.add(Rect(0, 0, max(row.share * bar.width, 0.5), 8, **_FILLED))
        rows.append([_text(row.label, _BODY), bar, *row.cells])
    style: list[Any] = [
        ("FONTSIZE", (0, 0), (-1, -1), 9),
        ("ALIGN", (2, 0), (-1, -1), "RIGHT"),
        ("VALIGN", (0, 0), (-1, -1), "MIDDLE"),
        ("LEFTPADDING", (0, 0), (0, -1), 0),
        ("TOPPADDING", (0, 0), (-1, -1), 2),
        ("BOTTOMPADDING", (0, 0), (-1, -1), 2),
        ("LINEBELOW", (0, 0), (-1, -1), 0.4, _RULE),
        *([("TEXTCOLOR", (0, 0), (-1, 0), _MUTED)] if panel.columns else []),
    ]
    grid = Table(
        rows or [[""]],
        [_LABEL_WIDTH, bar_width, *[cell_width] * cell_count],
        style=style,
        repeatRows=bool(panel.columns),
    )
    return [_text(panel.title, _PANEL), grid, Spacer(0, 3), _text(panel.note, _NOTE)]


def _drawing(chart: Chart) -> Drawing:
    scale = min(_WIDTH / chart.width, _TALLEST_CHART / chart.height)
    drawing, top = Drawing(chart.width * scale, chart.height * scale), chart.height
    shapes = Group(transform=(scale, 0, 0, scale, 0, 0))
    for box in chart.boxes:
        style: Any = {"fillColor": _TONES[box.tone], "fillOpacity": box.opacity, "strokeColor": None}
        shapes.add(Rect(box.x, top - box.y - box.height, box.width, box.height, **style))
    for line in chart.lines:
        style = {
            "strokeColor": _TONES[line.tone],
            "strokeWidth": line.width,
            "strokeDashArray": [4, 3] if line.is_dashed else None,
        }
        shapes.add(PolyLine([value for x, y in line.points for value in (x, top - y)], **style))
    for label in chart.labels:
        style = {"textAnchor": label.anchor, "fontName": "Helvetica", "fontSize": 11}
        shapes.add(String(label.x, top - label.y, label.text, **style))
    drawing.add(shapes)
    return drawing


def _footer(credit: str, canvas: Canvas, _document: Any) -> None:
    canvas.setFont("Helvetica", 7)
    canvas.setFillColor(_MUTED)
    canvas.drawString(_MARGIN + 6, 26, credit)
    canvas.drawRightString(A4[0] - _MARGIN - 6, 26, str(canvas.getPageNumber()))
