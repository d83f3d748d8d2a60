"""The page in Chromium: on a laptop, on a phone, in the dark and on paper."""

import io
import shutil
from contextlib import contextmanager
from dataclasses import replace

import pytest
from PIL import Image, ImageStat

import ladderlab
from ladderlab.report.cell import png
from ladderlab.report.page import render
from support.reports import made_up, made_up_row

pytestmark = pytest.mark.slow

MARKUP = "<img src=x></script><b>bold</b>"
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
LAPTOP = {"viewport": {"width": 1280, "height": 800}}
NO_BACKGROUND_TRAFFIC = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture(scope="module")
def t_test():
    return ladderlab.tvla(variant="base", traces=200, steps="0:12", model="classic", seed=1)


@pytest.fixture(scope="module")
def report(t_test, tmp_path_factory):
    zoom = t_test._zoom()
    zoom = replace(zoom, places=tuple(f"{place}\n{MARKUP}" for place in zoom.places))
    evidence = {"plots": (("Welch's t", png(t_test)),), "zooms": (zoom,)}
    base = made_up_row("base", 0, {"tvla-point": "leaks", "cpa": 12, "profiled": 1})
    base = [replace(cell, **evidence) if cell.assessment == "tvla-point" else cell for cell in base]
    others = [made_up_row(name, 9, {"swap": "leaks"}) for name in (MARKUP, "rand", "lean", "a", "b", "c")]
    result = made_up(*others, base)
    path = tmp_path_factory.mktemp("page") / "report.html"
    path.write_text(render(result, result._rows), encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def browser(missing):
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or missing("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=NO_BACKGROUND_TRAFFIC)


@contextmanager
def opened(browser, path, **device):
    """The page, which must ask for nothing but itself, and report no error."""
    with browser.new_context(offline=True, **device) as context:
        page, problems = context.new_page(), []
        page.set_default_timeout(45_000)
        page.on("request", lambda it: it.url.startswith((path.as_uri(), "data:")) or problems.append(it.url))
        page.on("console", lambda it: it.type != "error" or problems.append(it.text))
        page.on("pageerror", lambda error: problems.append(error))
        page.goto(path.as_uri())
        yield page
        assert problems == []


def fits_across(page):
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def lightness(picture):
    return ImageStat.Stat(Image.open(io.BytesIO(picture)).convert("L")).mean[0]


def zoomed_to_the_peak(page):
    page.locator(".zoom").scroll_into_view_if_needed()
    page.wait_for_selector(".zoom.drawn")
    page.locator(".zoom select").select_option(index=1)
    page.wait_for_selector(".plot .point")
    page.locator(".plot").scroll_into_view_if_needed()
    return page.locator(".plot .point")


def centre(element):
    box = element.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_a_laptop_shows_the_whole_matrix_and_zooms_to_the_instruction(browser, report, t_test):
    with opened(browser, report, **LAPTOP) as page:
        assert fits_across(page)
        assert page.locator(".matrix td:visible").count() == 7 * 18
        assert not page.locator(".card:visible").count()
        marks, peak = zoomed_to_the_peak(page), t_test.peaks[0]
        page.mouse.move(*centre(marks.nth(marks.count() // 2 + 3)))
        page.locator("output", has_text=f"Sample {peak.sample + 3:,}: t =").wait_for()
        page.mouse.move(*centre(marks.nth(marks.count() // 2)))
        page.locator("output", has_text=f"Sample {peak.sample:,}: t =").wait_for()
        told = page.locator("output").inner_text()
        assert f"{peak.file}:{peak.line}" in told
        assert MARKUP in told
        assert not page.locator("b, img[src=x]").count()

        (x, y), width = centre(page.locator(".plot")), page.locator(".plot").bounding_box()["width"]
        page.mouse.move(x, y)
        page.mouse.down()
        page.mouse.move(x + width / 4, y, steps=4)
        page.mouse.up()
        start, stop = page.locator(".plot").evaluate("plot => plot.layout.xaxis.range")
        assert stop - start < 15


def test_a_phone_shows_the_worst_finding_first_and_a_tap_gives_the_line(browser, report, t_test):
    with opened(browser, report, **PHONE) as page:
        assert fits_across(page)
        assert not page.locator(".matrix:visible").count()
        assert page.locator(".card h3").first.inner_text() == "base on stm32f4"
        assert page.locator(".card li strong").all_inner_texts()[:3] == ["Profiled", "CPA", "TVLA, point"]
        assert page.locator(".scroll img").bounding_box()["width"] >= 750
        assert page.locator(".chart img").evaluate("image => image.naturalWidth") < 500
        marks = zoomed_to_the_peak(page)
        page.touchscreen.tap(*centre(marks.nth(marks.count() // 2 + 5)))
        page.locator("output", has_text=f"Sample {t_test.peaks[0].sample + 5:,}: t =").wait_for()
        assert fits_across(page)


def test_it_follows_dark_mode_but_prints_on_white(browser, report):
    with opened(browser, report, color_scheme="dark", **LAPTOP) as page:
        assert lightness(page.screenshot()) < 60
        assert lightness(page.locator(".chart img").screenshot()) < 60
        page.emulate_media(media="print")
        page.set_viewport_size({"width": 700, "height": 1000})
        assert lightness(page.locator(".matrix").first.screenshot()) > 180
        assert lightness(page.locator(".scroll img").screenshot()) > 180
        assert fits_across(page)
        assert not page.locator(".zoom:visible, .card:visible").count()
