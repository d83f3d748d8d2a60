"""The README's pictures. That of the matrix needs `chromium`."""

import io
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from pages import DOCS
from PIL import Image, ImageOps
from playwright.sync_api import sync_playwright

import ladderlab


def matrix() -> str:
    if (chromium := shutil.which("chromium")) is None:
        raise FileNotFoundError("the picture of the matrix needs chromium on the path")
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        report = ladderlab.evaluate(quick=True, seed=1, out=Path(folder) / "report").report
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking"]
        )
        page = browser.new_page(offline=True, viewport={"width": 1280, "height": 1600})
        page.goto(Path(report).as_uri())
        picture = Image.open(io.BytesIO(page.locator("table.matrix").screenshot()))
    framed = ImageOps.expand(picture.convert("RGB"), border=12, fill="white")
    framed.quantize(dither=Image.Dither.NONE).save(DOCS / "images" / "matrix.png")
    return "![The report's matrix: each variant against each test and attack](docs/images/matrix.png)"


def base_tvla() -> str:
    ladderlab.tvla(variant="base", seed=1).save_plot(DOCS / "images" / "base-tvla.png")
    words = "Welch's t over eight steps of the unprotected ladder, with the source lines of its peaks"
    return f"![{words}](docs/images/base-tvla.png)"
