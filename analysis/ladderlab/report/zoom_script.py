"""The script that makes a page's t-traces zoomable, and the data that it draws.

Plotly's script and each plot are stored compressed, and the browser unpacks them when a plot comes into view.
"""

import base64
import gzip
import hashlib
import json
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from ladderlab.assessments.tvla.zoom import Zoom


class Scripts(NamedTuple):
    library: str
    """Plotly, packed."""
    ours: str
    policy: str
    """The two hashes, by which the page's content security policy allows these scripts and no other."""


def _packed(text: str) -> str:
    return base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()


def _hash(script: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"


@cache
def scripts() -> Scripts:
    from plotly.offline import get_plotlyjs

    library, ours = get_plotlyjs(), files(__package__).joinpath("page.js").read_text("utf-8")
    return Scripts(_packed(library), ours, f"{_hash(library)} {_hash(ours)}")


def packed_plot(zoom: Zoom) -> str:
    data = {"figure": zoom.plot(), "places": zoom.places, "numbers": zoom.place_numbers}
    return _packed(json.dumps(data, separators=(",", ":")))
