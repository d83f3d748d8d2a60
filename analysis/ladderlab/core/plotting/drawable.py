"""Lets a result draw itself, to a file or in Jupyter."""

from __future__ import annotations

import io
import os
from abc import ABC, abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING

from ladderlab.core.errors import InputError
from ladderlab.core.files import replacing, require_writable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = (".png", ".svg", ".pdf")


def check_plot_path(path: str | os.PathLike[str]) -> Path:
    """Refuse a path that no plot can be saved to. Call it before long work."""
    target = Path(path).expanduser()
    if target.suffix.lower() not in FORMATS:
        raise InputError(f"cannot save a plot as {target}: end the name in one of {', '.join(FORMATS)}")
    return require_writable(target)


class Drawable(ABC):
    """A result with a plot."""

    @abstractmethod
    def figure(self) -> Figure:
        """A new matplotlib figure of this result."""

    def save_plot(self, path: str | os.PathLike[str]) -> Path:
        """Write the plot as PNG, SVG or PDF, by the file's extension."""
        target = check_plot_path(path)
        figure = self.figure()
        with replacing(target) as file:
            figure.savefig(file, format=target.suffix[1:].lower())
        return target

    def _repr_png_(self, dpi: float | None = None) -> bytes:
        image = io.BytesIO()
        self.figure().savefig(image, format="png", dpi=dpi)
        return image.getvalue()
