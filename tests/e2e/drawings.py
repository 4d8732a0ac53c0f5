"""Reads what the dashboard's charts have drawn."""

from browsing import expect_chart
from harness import wait_until

# Each canvas keeps the texts and the stroked paths of its latest drawing.
RECORDER = """
    const Native = Path2D;
    window.Path2D = class extends Native { constructor(data) { super(data); this.data = data; } };
    const pen = CanvasRenderingContext2D.prototype;
    const watch = (name, note) => {
        const draw = pen[name];
        pen[name] = function (...given) { note(this, ...given); return draw.apply(this, given); };
    };
    watch("clearRect", ({canvas}) => Object.assign(canvas, {texts: [], strokes: []}));
    watch("scale", ({canvas}) => { canvas.strokes = []; });
    watch("fillText", (context, text, x, y) => {
        const at = context.getTransform().transformPoint({x, y});
        (context.canvas.texts ??= []).push({text, x: at.x, y: at.y});
    });
    watch("stroke", (context, path) => {
        const stroke = {path: path?.data, width: context.lineWidth, dashed: context.getLineDash().length > 0};
        (context.canvas.strokes ??= []).push(stroke);
    });
"""
# Counts the pixels of a box that are clearly coloured, as no text, grid or background is.
COLOURED = """(canvas, [left, top, right, bottom]) => {
    const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext('2d', {willReadFrequently: true});
    copy.drawImage(canvas, 0, 0);
    const {data} = copy.getImageData(left, top, right - left, bottom - top);
    let count = 0;
    for (let at = 0; at < data.length; at += 4) {
        const shades = data.slice(at, at + 3);
        if (data[at + 3] > 200 && Math.max(...shades) - Math.min(...shades) > 60) count += 1;
    }
    return count;
}"""


def record_drawings(page):
    """Call this before the page is opened."""
    page.add_init_script(RECORDER)


def texts(chart):
    """Each text of the chart, with its place (x, y)."""
    expect_chart(chart)
    drawn = wait_until(lambda: chart.locator("canvas").first.evaluate("(canvas) => canvas.texts"), "a chart's texts")
    return [(one["text"], (one["x"], one["y"])) for one in drawn]


def strokes(chart):
    expect_chart(chart)
    return chart.locator("canvas").first.evaluate("(canvas) => canvas.strokes")


def axes(chart):
    """The numeric ticks of the horizontal and of the vertical axis, each as {number: pixel}."""
    ticks = [(float(text.replace(",", "")), place) for text, place in texts(chart) if text.lstrip("-")[:1].isdigit()]
    bottom = max(y for _, (_, y) in ticks)
    return {tick: x for tick, (x, y) in ticks if y == bottom}, {tick: y for tick, (_, y) in ticks if y != bottom}


def pixel_of(value, ticks):
    """On a linear axis."""
    low, high = min(ticks), max(ticks)
    return ticks[low] + (ticks[high] - ticks[low]) * (value - low) / (high - low)


def coloured_near(chart, x, y, reach=5):
    box = [round(x - reach), max(0, round(y - reach)), round(x + reach), round(y + reach)]
    return chart.locator("canvas").first.evaluate(COLOURED, box)


def is_marked(chart, x, y):
    """Whether something coloured is drawn at these values of two linear axes."""
    across, up = axes(chart)
    return coloured_near(chart, pixel_of(x, across), pixel_of(y, up)) > 0
