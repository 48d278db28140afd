"""Figures, read back from their files."""

import re
import struct
import xml.etree.ElementTree as ET
import zlib

import numpy as np
import pytest
from scipy import stats

SVG = "{http://www.w3.org/2000/svg}"
BLUE, RED = (0x00, 0x72, 0xB2), (0xD5, 0x5E, 0x00)


def numbers_in(text):
    return [float(number) for number in re.findall(r"-?[\d.]+(?:e-?\d+)?", text)]


def value_of(label):
    return float(label.replace("\N{MINUS SIGN}", "-"))


class Drawing:
    """An SVG. Positions are read off the labels of its ticks, as a reader would, if it has one panel."""

    def __init__(self, path):
        self.size = path.stat().st_size
        self.root = ET.parse(path).getroot()
        self.labels = [
            (text.text, text.get("text-anchor"), *numbers_in(text.get("transform"))[:2])
            for text in self.root.iter(SVG + "text")
        ]
        self.texts = [label[0] for label in self.labels]

    def place_of(self, text):
        return next(label[2:] for label in self.labels if label[0] == text)

    def reader(self, axis, log):
        anchor = ("middle", "end")[axis]
        ticks = [each for each in self.labels if each[1] == anchor and re.fullmatch(r"\W?[\d.]+", each[0])]
        values = np.array([value_of(tick[0]) for tick in ticks])
        line = np.polyfit([tick[2 + axis] for tick in ticks], np.log(values) if log else values, 1)
        return lambda places: np.exp(np.polyval(line, places)) if log else np.polyval(line, places)

    def paths(self, colour=BLUE, log=False):
        """The vertices of each path of one colour, in the units of the axes."""
        read_x, read_y = self.reader(0, log), self.reader(1, log)
        found = []
        for path in self.root.iter(SVG + "path"):
            paint = path.get("stroke") or path.get("fill") or ""
            if path.get("transform") and tuple(round(2.55 * part) for part in numbers_in(paint)) == colour:
                a, _, _, d, e, f = numbers_in(path.get("transform"))
                x, y = np.reshape(numbers_in(path.get("d")), (-1, 2)).T
                found.append(np.column_stack([read_x(a * x + e), read_y(d * y + f)]))
        return found

    def dots(self, colour=BLUE, log=False):
        """The middles of the paths, if all of that colour are dots."""
        return np.array([path.mean(axis=0) for path in self.paths(colour, log)])


@pytest.fixture
def draw(bnm, tmp_path):
    """Draws the plot `p` of an experiment's body."""

    def run(body, *arguments, before="", warns=""):
        outcome = bnm(f"{before}\nexperiment e {{\n{body}\n}}", "--out", "out", *arguments)
        assert outcome.status == 0, outcome.stderr
        assert warns in outcome.stderr if warns else not outcome.stderr
        return Drawing(tmp_path / "out" / "e.p.svg")

    return run


def pixels_of(path):
    """The RGB pixels of a PNG, whose chunks must be sound."""
    data, chunks = path.read_bytes()[8:], {}
    while data:
        (length,) = struct.unpack(">I", data[:4])
        assert zlib.crc32(data[4 : 8 + length]).to_bytes(4) == data[8 + length : 12 + length]
        chunks[data[4:8]] = chunks.get(data[4:8], b"") + data[8 : 8 + length]
        data = data[12 + length :]
    width, height = struct.unpack(">II", chunks[b"IHDR"][:8])
    rows = np.frombuffer(zlib.decompress(chunks[b"IDAT"]), np.uint8).reshape(height, -1)
    image = np.zeros((height + 1, width + 1, 3), int)
    filters, deltas = rows[:, 0], rows[:, 1:].reshape(height, width, 3)
    # A pixel is coded from those to its left and above, so each diagonal follows from the last two.
    for diagonal in range(height + width - 1):
        i = np.arange(max(0, diagonal - width + 1), min(height, diagonal + 1))
        j = diagonal - i
        near = np.stack([image[i + 1, j], image[i, j + 1], image[i, j]])
        paeth = np.choose(abs(near[0] + near[1] - near[2] - near).argmin(axis=0), near)
        guess = np.choose(filters[i, None], [0, near[0], near[1], (near[0] + near[1]) // 2, paeth])
        image[i + 1, j + 1] = (deltas[i, j] + guess) % 256
    return image[1:, 1:]


def test_marks_lie_where_the_axes_say(draw):
    drawing = draw("plot p = line([0 ms, 10 ms, 30 ms], [-70 mV, -55 mV, -60 mV]) + points(20 ms, -0.065 V)")
    np.testing.assert_allclose(drawing.paths()[0], [[0, -70], [10, -55], [30, -60]], atol=0.02)
    np.testing.assert_allclose(drawing.dots(RED), [[20, -65]], atol=0.02)
    assert {"time (ms)", "voltage (mV)"} <= set(drawing.texts)


@pytest.mark.parametrize("x", [[1, 30, 2000], [20, 40, 160], [100, 103, 110]])
def test_log_axes_leave_out_what_is_not_positive(draw, x):
    drawing = draw(
        f"x = {[*x, 0, -1]}\nplot p = points(x, x, xlog = true, ylog = true)", warns="leaves out 2 values"
    )
    np.testing.assert_allclose(drawing.dots(log=True), np.column_stack([x, x]), rtol=0.005)


@pytest.mark.parametrize(
    ("definition", "label"),
    [
        ("y: uV = [1 V, 2 V]", "y (µV)"),
        ("y = [1e-10 A, 3e-10 A]", "y (pA)"),
        ("y = [1 / 5 ms, 1 / 2 ms]", "y (Hz)"),
        ("y = [10 deg, 80 deg]", "y (deg)"),
        ("y = [1 ms, 90000 ms]", "y (s)"),
        ("y = [1, 2] * 1 (mS/cm^2)", "y (mS/cm²)"),
    ],
)
def test_axis_is_named_by_source_and_unit(draw, definition, label):
    assert label in draw(f"{definition}\nrun = {{y}}\nplot p = line(run.y[0..2])").texts


def test_labels_are_plain_text(draw):
    text = "τ <b>µ</b> & #u #<0x1/> $x_1$"
    drawing = draw(f'plot p = line([1, 2], title = "{text}", label = "{text}", xlabel = "{text}")')
    assert drawing.texts.count(text) == 3


def test_gaps_break_a_line(draw, tmp_path):
    (tmp_path / "d.csv").write_text("x,y\n0,1\n1,2\n2,\n3,4\n4,3\n5,inf\n6,1\n7,2\n")
    drawing = draw("plot p = line(d.x, d.y)", before='data d: {x: int[N], y: real[N]} = "d.csv"')
    np.testing.assert_allclose(
        drawing.paths(), [[[0, 1], [1, 2]], [[3, 4], [4, 3]], [[6, 1], [7, 2]]], atol=0.01
    )


@pytest.mark.parametrize("mark", ["line(x, x)", "bars(x)", "qq(x)", "raster(x)", "heatmap(zeros([0, 2]))"])
def test_no_data_gives_an_empty_frame(draw, mark):
    assert not draw(f"x = zeros(0)\nplot p = {mark}", warns="has nothing to show").paths()


def test_matrix_gives_a_line_for_each_column(draw):
    drawing = draw('plot p = line([[1, 5], [2, 4], [4, 0]], label = ["E", "I"])')
    np.testing.assert_allclose(drawing.paths(RED)[0], [[0, 5], [1, 4], [2, 0]], atol=0.01)
    assert {"E", "I"} <= set(drawing.texts)


def test_legend_avoids_the_data(draw):
    rising, falling = (draw(f'plot p = line({y}, label = "one")').place_of("one") for y in ([0, 1], [1, 0]))
    assert rising[0] < falling[0] - 80


def test_histogram_and_error_bars_reach_their_values(draw):
    bars = draw("plot p = histogram([0.5, 1.5, 1.5, 2.5, 2.5, 2.5], 3, range = [0, 3])").paths()
    np.testing.assert_allclose([bar.max(axis=0) for bar in bars], [[1, 1], [2, 2], [3, 3]], atol=0.02)
    whiskers = np.concatenate(draw("plot p = error_bars([0, 1], [2, 5], [1, 2])").paths())
    np.testing.assert_allclose([whiskers[:, 1].min(), whiskers[:, 1].max()], [1, 7], atol=0.01)


def test_posterior_is_drawn_as_its_density(draw):
    model = "model M() { v ~ Normal(0 mV, 4 mV); y ~ Normal(v, 3 mV) }"
    drawing = draw("plot p = infer(M() given (y = 5 mV), Grid(200)).v", before=model)
    v, density = drawing.paths()[0].T
    np.testing.assert_allclose(density, stats.norm(3.2, 2.4).pdf(v), atol=0.002)
    assert "density (1/mV)" in drawing.texts


def test_fit_has_a_panel_for_each_variable(draw):
    model = "model M() { width ~ Gamma(5, 1); weights: real[3] ~ Normal(0, 1) }"
    assert {"width", "weights"} <= set(draw("plot p = infer(M())", before=model).texts)


def test_qq_pairs_order_statistics_with_quantiles(draw):
    expected = np.column_stack([stats.norm(1, 2).ppf((np.arange(4) + 0.5) / 4), [-1, 0, 2, 5]])
    np.testing.assert_allclose(draw("plot p = qq([2, -1, 5, 0], Normal(1, 2))").dots(), expected, atol=0.01)


def test_raster_shows_the_whole_run(draw):
    spikes = "{t: tag([0.2 s], {space: interval(0 s, 5 s)}), i: tag([3], {space: finite(81)})}"
    assert {"5.0", "80", "neuron", "time (s)"} <= set(draw(f"plot p = raster({spikes})").texts)


def test_heat_map_puts_each_cell_at_its_centres(draw, tmp_path):
    drawing = draw("plot p = heatmap([[0, 0], [9, 0]], x = [20, 10], y = [300, 400])", "--png")
    image = pixels_of(tmp_path / "out" / "e.p.png")

    def colour_at(x, y):
        return tuple(image[int(drawing.place_of(y)[1] * 300 / 72), int(drawing.place_of(x)[0] * 300 / 72)])

    assert colour_at("20", "400") == (0xFD, 0xE7, 0x25)
    assert colour_at("10", "400") == colour_at("20", "300") == (0x44, 0x01, 0x54)


def test_panels_make_grids_and_stacks(draw):
    grid = draw("plot p = [line([0, 1], title = [[1, 2], [3, 4]][i, j] * 111) for i in 0..2, j in 0..2]")
    (a, b, c) = (grid.place_of(title) for title in ("111", "222", "333"))
    assert a[1] == b[1] < c[1]
    assert a[0] == c[0] < b[0]
    stack = draw(
        't = linspace(0 s, 2 s, 200)\nplot p = [line(t, t / 1 s, title = k) for k in ["a", "b"]] + hline(0)'
    )
    assert stack.place_of("a")[0] == stack.place_of("b")[0]
    assert stack.texts.count("time (s)") == 1


def test_number_of_panels_may_come_from_the_run(draw):
    drawing = draw("plot p = [line(0..k + 2, title = k) for k in 0..round(n)]", before="param n = 3.0")
    assert [text for text in drawing.texts if "=" in text] == ["k = 0", "k = 1", "k = 2"]


def test_marks_can_be_gathered_in_a_loop_or_summed(draw):
    looped = draw("mut all = axes()\nfor k in 1..3 { all += line([0, k]) }\nplot p = all").paths(RED)
    np.testing.assert_allclose(looped[0], [[0, 0], [1, 2]], atol=0.01)
    np.testing.assert_array_equal(draw("plot p = sum([line([0, k]) for k in 1..3])").paths(RED), looped)


def test_thinned_line_keeps_its_extremes(draw):
    drawing = draw("k = 0..1000000\nplot p = line(k / 1e5, sin(k) + 8 * (k == 654321))")
    vertices = np.concatenate(drawing.paths())
    assert len(vertices) < 4000
    np.testing.assert_allclose(vertices[vertices[:, 1].argmax()], [6.54321, 8 + np.sin(654321)], atol=0.01)


@pytest.mark.parametrize(
    "mark",
    ["points(x, y)", "raster(x * 1 s, floor(100 * y))", "line(cumsum(reshape(x, [1000, -1]), axis = 0))"],
)
def test_a_million_points_make_a_small_file(draw, mark):
    drawing = draw(f"x: real[1000000] ~ Normal(0, 1)\ny: real[1000000] ~ Normal(0, 1)\nplot p = {mark}")
    assert drawing.size < 1e6
    assert drawing.root.find(f".//{SVG}image") is not None


def test_plot_costs_nothing_unless_it_is_drawn(bnmc, tmp_path):
    def ir(line):
        (tmp_path / "p.bnm").write_text(f"param a = 1.0\nexperiment e {{ x = sin(a * (0..999))\n{line}\n}}")
        return bnmc("emit", "--ir", "p.bnm").stdout

    assert "sin" in ir("report x")
    assert ir("plot p = [bars(histogram(x)), qq(x)]") == ir("plot x") == ir("")


def test_drawing_changes_no_number(bnm):
    source = "experiment e { plot p = points(draw(Normal(zeros(5), 1)))\nreport x = draw(Normal(0, 1)) }"
    assert bnm(source).reports == bnm(source, "--out", "out").reports


@pytest.mark.parametrize(("extension", "opening"), [("svg", b"<?xml"), ("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_out_replaces_only_its_own_figures(bnm, tmp_path, extension, opening):
    arguments = ("experiment e { plot p = line([1, 2]) }", "--out", "out", "--png", "--pdf")
    path = tmp_path / "out" / f"e.p.{extension}"
    for _ in range(2):
        assert bnm(*arguments).status == 0
        assert path.read_bytes().startswith(opening)
    path.write_text("mine")
    refused = bnm(*arguments)
    assert (refused.status, refused.stdout, path.read_text()) == (2, "", "mine")


@pytest.mark.parametrize(
    ("mark", "status", "cause"),
    [
        ("line(x * 1 ms, x) + vline(1 mV)", 2, "the x axis cannot show both a time and a voltage"),
        ("line(x, x, ylim = [0 Hz, 1 Hz])", 2, "the y axis cannot show both a plain number and a rate"),
        ("line(x, [1, 2])", 2, "there are 3 values of `x` for 2 of `y`"),
        ("line(x, x[x > a])", 3, "there are 3 values of `x` for 2 of `y`"),
        ("heatmap(zeros([3, 2]), x = x)", 2, "there are 3 values of `x` for 2 columns"),
        ('line(x, color = "rde")', 2, "did you mean `red`?"),
        ("line(x, xlog = 1)", 2, "`xlog` must be true or false"),
        ('line(x, label = ["a", "b"])', 3, "has 2 labels for 1 series"),
        ("line(x, xlim = [a, a])", 3, "has an `xlim` with equal ends"),
        ("if a > 0 then line(x) else bars(x)", 2, "a mark cannot be chosen while the program runs"),
        ("{x}", 2, "cannot be plotted as it is"),
        ("[line(x) for k in 0..101]", 2, "at most 100 panels"),
        ('make_mark("band", {x})', 3, "lacks a field"),
    ],
)
def test_bad_plot_names_its_cause(bnm, mark, status, cause):
    source = f"param a = 1.0\nexperiment e {{ x = [1, 2, 3]\nplot p = {mark} }}"
    outcome = bnm(source, "--out", "out")
    assert outcome.status == status
    assert cause in outcome.stderr
    assert bnm(source).status == (2 if status == 2 else 0)
