"""Pages of --report, as headless Chromium shows them."""

import math
import os
import re
import shutil
from itertools import pairwise
from xml.etree import ElementTree

import pytest
from browser import Browser

AFTER, REJECTED, ELLIPSE = "#1f63c6", "#d92b4b", "#8e44c9"
MARKUP = "</script><!--<script>alert(1)</script><img src=x onerror=alert(1)>&lt;\"'\\é\u2028`${1}"


@pytest.fixture(scope="module")
def browser(helmert, tmp_path_factory):
    if b"__asan_init" in helmert.path.read_bytes():
        pytest.skip("sanitizers see nothing of a page's script, so plain builds test that")
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    browser = Browser(program, tmp_path_factory.mktemp("chromium"), width=900, height=800)
    yield browser
    browser.close()


@pytest.fixture
def show(helmert, browser, tmp_path):
    page = tmp_path / "page.html"

    def run(*arguments, **options):
        helmert(*arguments, "--report", page, **options)
        browser.open(page)
        assert browser.faults == []

    yield run
    assert browser.faults == []
    assert browser.requests == [page.as_uri()]


def paths_of(svg, colour):
    """The points of each path of this colour in the panels."""
    paths = []
    for path in ElementTree.fromstring(svg).iterfind("{*}svg/{*}path"):
        steps = re.findall(r"[ml](-?[\d.]+) ?(-?[\d.]+)", path.get("d"))
        steps = [complex(float(x), -float(y)) for x, y in steps]
        if path.get("stroke") == colour:
            paths.append([sum(steps[: i + 1]) for i in range(len(steps))])
    return paths


def scene_of(browser):
    return browser("new Promise(requestAnimationFrame).then(() => figures.scene.toSvg())")


def middle_of(browser, figure):
    box = browser(f"figures.{figure}.canvas.getBoundingClientRect().toJSON()")
    return box["x"] + 0.75 * box["width"], box["y"] + box["height"] / 2


def drag(browser, dx, dy):
    x, y = middle_of(browser, "scene")
    browser.mouse("Pressed", x, y, button="left")
    browser.mouse("Moved", x + dx, y + dy, button="left", buttons=1)
    browser.mouse("Released", x + dx, y + dy, button="left")


def test_a_plane_graph_is_drawn_moved_and_saved(show, browser, tmp_path):
    edges = ["0 1 4 0 0", "1 2 0 2 0", "2 3 -3 0 0", "0 3 1 2 0", "0 2 50 50 0"]
    text = "".join(f"EDGE_SE2 {edge} 100 0 0 400 0 1e9\n" for edge in edges)
    text += "".join(f"VERTEX_SE2 {i} {i} 0 0\n" for i in range(4))
    show("solve", "-", "--loss", "gnc", "--covariance", tmp_path / "c.csv", input=text)
    names = "scene chi2 times residuals jacobian normal unordered ordered"
    assert browser("Object.keys(figures).join(' ')") == names
    assert browser("""Object.values(figures).every(({ canvas }) => canvas.getContext('2d')
        .getImageData(0, 0, canvas.width, canvas.height).data.filter(Boolean).length > 5000)""")
    assert "Thinned" not in browser("document.body.innerText")

    svg = scene_of(browser)
    poses = paths_of(svg, AFTER)[0]
    metre = (poses[1] - poses[0]).real / 4
    assert [(p - poses[0]) / metre for p in poses] == pytest.approx(
        [0, 4, 4 + 2j, 1 + 2j], abs=0.01
    )
    assert paths_of(svg, REJECTED) == [pytest.approx([poses[0], poses[2]])]
    # In a loop of four equal edges, the far pose has the variance of one.
    ellipse = [(p - poses[2]) / metre for p in paths_of(svg, ELLIPSE)[0]]
    ellipse = [p for p in ellipse if abs(p) < 1]
    radii = max(-p.real for p in ellipse), max(p.imag for p in ellipse)
    assert radii == pytest.approx((3 / math.sqrt(100), 3 / math.sqrt(400)), abs=0.01)

    browser.mouse("Wheel", *middle_of(browser, "scene"), deltaX=0, deltaY=400 * math.log(2))
    browser("new Promise(requestAnimationFrame)")
    small = paths_of(scene_of(browser), AFTER)[0]
    assert small[1] - small[0] == pytest.approx(2 * metre, abs=0.2)
    drag(browser, 20, 30)
    svg = scene_of(browser)
    assert paths_of(svg, AFTER)[0] == pytest.approx([p + 20 - 30j for p in small], abs=0.2)

    saving = {"behavior": "allow", "downloadPath": str(tmp_path), "eventsEnabled": True}
    browser.send("Browser.setDownloadBehavior", **saving)
    browser("document.querySelector('#scene [title=\"Save as SVG\"]').click()")
    browser.wait_for("Browser.downloadProgress", state="completed")
    assert (tmp_path / "scene.svg").read_text() == svg
    for other in browser("Object.values(figures).map((figure) => figure.toSvg())"):
        assert len(ElementTree.fromstring(other)) > 3

    # Three free poses in a chain leave the corners of their normal matrix empty.
    shades = "[...figures.normal.plot.shade(3)].map((level) => +(level > 0)).join('')"
    assert browser(shades) == "110111011"
    browser("figures.normal.plot.zoom(9 / 8, 0, 0)")
    assert browser("figures.normal.toSvg()").count("1\u20138 \u00d7 1\u20138") == 1


def test_a_graph_in_space_turns(show, browser):
    places = ["0 0 0", "1 0 0", "1 1 0", "1 1 1"]
    text = "".join(f"{i} {place} 0 0 0 1\n" for i, place in enumerate(places))
    show("info", "-", "--format", "tum", input=text)
    views = []
    for _ in range(2):
        poses = paths_of(scene_of(browser), AFTER)[0]
        views.append([b - a for a, b in pairwise(poses)])
        drag(browser, 40, 25)
    # The squares of three perpendicular edges of a cube add up to 0 in any parallel projection.
    for x, y, z in views:
        assert abs(x * x + y * y + z * z) < 0.01 * abs(x * x)
        assert z.real == pytest.approx(0, abs=0.2) and z.imag > 0
    assert abs(views[0][0] - views[1][0]) > 20


def test_names_in_a_bundle_stay_text(helmert, show, browser, tmp_path):
    folder = tmp_path / os.fsdecode(MARKUP.encode() + b"\xc3\n")
    folder.mkdir(parents=True)
    sizes = ["--cameras", "3", "--points", "20", "--output-format", "colmap-text"]
    helmert("generate", "bundle", *sizes, "-o", folder)
    lines = (folder / "images.txt").read_text().splitlines()
    lines = [line for line in lines if not line.startswith("#")]
    name = MARKUP.replace(" ", "/")
    lines[::2] = [f"{line.rsplit(' ', 1)[0]} {line.split()[0]}{name}" for line in lines[::2]]
    (folder / "images.txt").write_text("\n".join(lines) + "\n")
    show("solve", folder, "--max-iterations", "2", status=1)
    assert browser("document.querySelector('h1').textContent") == f"{tmp_path}/{MARKUP}\ufffd\n"
    assert name in browser("document.querySelector('#worst td').textContent")

    x, y = browser("""{ const { canvas, plot: { panels: [, { xs, ys }] } } = figures.scene;
        [canvas.getBoundingClientRect().x + xs[1], canvas.getBoundingClientRect().y + ys[1]] }""")
    browser.mouse("Moved", x, y)
    assert browser("figures.scene.tip.textContent").startswith(f"camera 2 (2{name})\n")
    assert browser("[document.scripts.length, document.images.length]") == [2, 0]
    assert browser.seen("Page.javascriptDialogOpening") == []
