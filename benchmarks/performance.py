"""The speed of the simulator and of the statistics, beside that of other tools. `make bench` runs these."""

import os
import subprocess
from collections.abc import Callable, Sequence
from functools import wraps
from importlib.metadata import version
from pathlib import Path

import headline
import scaling
import snr
import ttest
import ttest_stream
from footprint import machine
from pages import DOCS, table

import ladderlab
import simulator
from ladderlab import _engine


def _on_this_machine(measure: Callable[[], str]) -> Callable[[], str]:
    @wraps(measure)
    def named() -> str:
        peers = ", ".join(f"{name} {version(name)}" for name in ("unicorn", "scalib", "scared", "lascar"))
        return f"{measure()}\n\n{machine()}; {peers}."

    return named


def _rainbow(target: str) -> str:
    python = os.environ.get("RAINBOW_PYTHON")
    if not python:
        return "not installed"
    elf = ladderlab.build(target=target, variant="rand").elf
    return f"{float(subprocess.check_output([python, Path(__file__).with_name('rainbow_peer.py'), elf])):.2f}"


@_on_this_machine
def simulation() -> str:
    rows = simulator.rows()
    on_m4 = {row.job: row.rate for row in rows if row.target == "stm32f4"}
    lines = []
    for row in rows:
        peer, name = (row.unicorn, "Unicorn") if row.unicorn else (on_m4[row.job], "our M4")
        lines.append(
            [
                f"`{row.target}`",
                row.job,
                name,
                f"{row.rate:,.0f}",
                f"{peer:,.0f}",
                f"{row.rate / peer:.2f}",
            ]
        )
    rainbow = f"rainbow, with register leakage: {_rainbow('stm32f4')} (M4), {_rainbow('stm32f0')} (M0)."
    classic = table(["Target", "Job", "Peer", "`classic`", "Peer's", "Ratio"], lines, 3)
    return f"{classic}\n\n{_under_fitted(rows)}\n\n{rainbow}"


def _under_fitted(rows: Sequence[simulator.Row]) -> str:
    lines = [
        [
            f"`{row.target}`",
            row.job,
            f"{row.fitted:,.0f}",
            f"{row.fitted / row.rate:.2f}",
            f"{row.fitted / row.unicorn:.2f}" if row.unicorn and row.target == "stm32f4" else "",
        ]
        for row in rows
        if row.fitted
    ]
    return table(["Target", "Job", "`fitted`", "Over `classic`", "Over Unicorn"], lines, 2)


@_on_this_machine
def widths() -> str:
    paths = ttest.available_paths()
    lines = [
        [f"`{target}`, `{model}`", *(f"{simulator.rate_with(target, path, model):,.0f}" for path in paths)]
        for target, model in [*((target, "classic") for target in simulator.TARGETS), ("stm32f4", "fitted")]
    ]
    return table(["Default window", *paths], lines)


@_on_this_machine
def kernel() -> str:
    rows = ttest.rows()
    cases = list(dict.fromkeys((row["traces"], row["samples"], row["order"]) for row in rows))
    found = {(row["implementation"], row["traces"], row["samples"], row["order"]): row for row in rows}
    ours, both = f"ladderlab ({_engine.simd()})", "ladderlab (2 threads)"
    lines = [
        [
            name,
            *(
                f"{found[name, *case]['per_cpu_second']:,.0f}" if (name, *case) in found else ""
                for case in cases
            ),
        ]
        for name in dict.fromkeys(row["implementation"] for row in rows)
        if name != both
    ]
    lines.append(
        [
            "ours over SCALib's",
            *(f"{found[ours, *case]['times_scalib']:.2f}" for case in cases),
        ]
    )
    lines.append(
        [
            "two cores over one",
            *(f"{found[both, *case]['per_second'] / found[ours, *case]['per_second']:.2f}" for case in cases),
        ]
    )
    return table(
        ["", *(f"{traces:,} x {samples:,}, order {order}" for traces, samples, order in cases)], lines
    )


@_on_this_machine
def streaming() -> str:
    lines = [
        [
            row["steps"],
            f"{row['traces']:,}",
            row["order"],
            f"{row['simulator']:,.0f}",
            f"{row['tvla']:,.0f}",
            f"{row['share']:.2f}",
        ]
        for row in ttest_stream.rows()
    ]
    return table(["Steps", "Traces", "Order", "Simulator alone", "`cw tvla`", "Share"], lines)


@_on_this_machine
def ratio() -> str:
    lines = [
        [
            f"{row.traces:,} x {row.samples:,}",
            row.classes,
            f"{row.ours:,.0f}",
            f"{row.scalib:,.0f}",
            f"{row.ours / row.scalib:.2f}",
        ]
        for row in snr.rows()
    ]
    return table(["Traces x samples", "Classes", "ladderlab", "SCALib", "Ratio"], lines)


@_on_this_machine
def growth() -> str:
    rows = few, many, shared = scaling.rows()
    lines = [[f"{row.traces:,}", row.jobs, f"{row.seconds:.1f}", f"{row.megabytes:.0f}"] for row in rows]
    return table(["Traces", "Cores", "Seconds", "Peak memory, MB"], lines, 0) + (
        f"\n\nTen times the traces take {many.seconds / few.seconds:.1f} times as long. "
        f"Two cores over one: {many.seconds / shared.seconds:.2f}."
    )


@_on_this_machine
def long_tests() -> str:
    lines = []
    for row in headline.rows():
        for result in (row.result.at_order(1), row.result):
            control, peak = result.control, next(iter(result.peaks), None)
            verdict = "inconclusive" if result.leaks is None else "no leak found"
            lines.append(
                [
                    f"`{row.variant}`, {row.inputs.rpartition('-')[2]}s",
                    row.steps,
                    f"**leaks** at `{peak.file}:{peak.line}`" if peak else verdict,
                    f"{result.traces:,}",
                    result.order,
                    f"{result.max_t:.2f}",
                    f"{result.threshold:.2f}",
                    f"{control.max_t:,.0f} in {control.traces:,}" if control else "",
                    f"{row.seconds:.0f}" if result.order == 1 else "",
                ]
            )
        if (row.variant, row.steps) == ("rand", "0:8"):
            row.result.at_order(1).save_plot(DOCS / "images" / "million-traces.png")
    header = [
        "Fixed against random",
        "Steps",
        "Verdict",
        "Traces",
        "Order",
        "Largest t",
        "Threshold",
        "Control's t",
        "CPU seconds, both orders",
    ]
    return table(header, lines, 3)
