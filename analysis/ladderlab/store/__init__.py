"""The capture format (docs/captures.md): reading, writing, import and export."""

from ladderlab.store.capture import Capture, open_capture
from ladderlab.store.traces import Traces

__all__ = ["Capture", "Traces", "open_capture"]
