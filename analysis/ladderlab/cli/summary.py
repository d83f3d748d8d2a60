"""A capture in words, as `cw capture`, `cw import` and `cw info` print it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ladderlab.cli.output import Output
from ladderlab.core.wording import counted, quoted

if TYPE_CHECKING:
    from ladderlab.firmware.image import Firmware
    from ladderlab.store import Capture

_IMPORT_SETTINGS = ("source", "source_origin", "scale", "offset", "exact", "max_error", "notes")
OUTCOME_STYLES = {
    "key recovered": "bold red",
    "leaks": "yellow",
    "nothing found": "cyan",
    "refused": "green",
    "not run": "dim",
}


def firmware_text(firmware: Firmware) -> str:
    """A firmware's name, with what tells two builds of that name apart."""
    field = f", field {firmware.field}" if firmware.field else ""
    return f"{firmware.subject}{field}, build {firmware.build_hash[:12]}"


def _scaling_text(settings: dict[str, Any]) -> str | None:
    if "scale" not in settings:
        return None
    scale, offset = settings["scale"], settings.get("offset", 0)
    formula = "sample" + (f" * {scale:.10g}" if scale != 1 else "") + (f" + {offset:.10g}" if offset else "")
    accuracy = "exactly" if settings.get("exact", True) else f"to within {settings.get('max_error', 0):.2g}"
    return f"value = {formula.replace('+ -', '- ')}, {accuracy}"


def describe_capture(out: Output, capture: Capture, **more: str) -> None:
    from ladderlab.core.files import size_text
    from ladderlab.store.stitching import stitching_note

    count, samples = capture.traces.shape
    settings, firmware = capture.settings, capture.firmware
    out.say(
        f"{counted(count, f'{capture.origin} trace')} of {samples:,} samples "
        f"({size_text(capture.traces.nbytes)}) in {capture.path}",
        "bold",
    )
    groups, outputs = capture.groups, int(capture.has_output.sum())
    random = 0 if groups is None else int(groups.sum())
    retries = capture.to_json().get("retries", {})
    imported = capture.origin == "imported"
    model = capture.model
    shown_apart = (*_IMPORT_SETTINGS, "model", "source_model") if model else _IMPORT_SETTINGS
    rig = {name.replace("_", " "): value for name, value in settings.items() if name not in shown_apart}
    is_checked = capture.operation.is_checked
    checked = " from whole runs, " + (
        "equal to the reference" if is_checked else "with no reference to check"
    )
    before = f" ({settings['source_origin']})" if "source_origin" in settings else ""
    out.fields(
        {
            "firmware": firmware and firmware_text(firmware),
            "curve": capture.operation.curve_name if imported else None,
            "source": f"{settings['source']}{before}" if "source" in settings else None,
            "scaling": _scaling_text(settings),
            "window": capture.window,
            "inputs": capture.inputs_kind
            and capture.inputs_kind + (", frozen RNG" if capture.frozen_rng else ""),
            "points": ("none" if capture.points is None else "one for each trace") if imported else None,
            "groups": "none" if groups is None else f"{count - random:,} fixed, {random:,} random",
            "outputs": (f"{outputs:,}" + ("" if imported else checked)) if outputs else "none",
            "rig": ", ".join(
                f"{name} {value}" for name, value in rig.items() if not isinstance(value, dict | list)
            )
            or None,
            "power model": model and f"{model.label}, hash {model.hash}",
            "retried": ", ".join(f"{cause}: {runs:,}" for cause, runs in retries.items()) or None,
            capture.operation.public_key_title: capture.public_key.hex() if capture.public_key else "none",
            **more,
        }
    )
    for note in settings["notes"] if isinstance(settings.get("notes"), list) else ():
        out.say(str(note))
    if stitching := stitching_note(settings):
        out.say(stitching, "yellow")
    if not capture.complete:
        remedy = (
            "Import it again." if imported else f"Finish it: cw capture --resume --out {quoted(capture.path)}"
        )
        out.say(f"Unfinished: {count:,} of {capture.planned_traces:,} traces. {remedy}", "yellow")


def suggest_next(out: Output, capture: Capture) -> None:
    groups, ladder, steps = capture.groups, capture.operation.ladder, capture.window and capture.window.steps
    is_sliced = capture.window and capture.window.slice
    if groups is not None and len(groups) >= 4 and 0 < groups.sum() < len(groups):
        job = "tvla"
    elif capture.inputs_kind == "random-point" and len(capture) > 1 and not is_sliced:
        job = "attack cpa"
    elif steps and ladder and len(steps) >= ladder.steps:
        job = "attack horizontal"
    else:
        job = "plot"
    out.say(f"Next: cw {job} {quoted(capture.path)}")


def generator_text(ours: int | None, cycles: int | None) -> str | None:
    """Our generator's share of outside code's `cycles`."""
    if ours is None:
        return None
    rest = f", which leaves {cycles - ours:,} for the code under test" if cycles else ""
    return f"{ours:,} cycles are our generator's (simulated){rest}"
