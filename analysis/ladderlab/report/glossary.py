"""What the report's variants and assessments are, in a line each, and the works that they come from."""

import inspect
from contextlib import suppress
from typing import NamedTuple

from ladderlab.assessments.assessment import Assessment
from ladderlab.core.errors import InputError
from ladderlab.firmware.catalog import load_variant
from ladderlab.report.rows import IMPORTED, Row

WORKS = {
    "Batina 2014": "L. Batina, Ł. Chmielewski, L. Papachristodoulou, P. Schwabe and M. Tunstall. "
    "Online template attacks. INDOCRYPT 2014, LNCS 8885, pages 21–36.",
    "Biehl 2000": "I. Biehl, B. Meyer and V. Müller. "
    "Differential fault attacks on elliptic curve cryptosystems. CRYPTO 2000.",
    "Chari 2002": "S. Chari, J. R. Rao and P. Rohatgi. Template attacks. CHES 2002, LNCS 2523, pages 13–28.",
    "Clavier 2010": "C. Clavier, B. Feix, G. Gagnerot, M. Roussellet and V. Verneuil. Horizontal correlation "
    "analysis on exponentiation. Information and Communications Security 2010, LNCS 6476, pages 46–61.",
    "Coron 1999": "J.-S. Coron. Resistance against differential power analysis for elliptic curve "
    "cryptosystems. CHES 1999, pages 292–302.",
    "De Santis 2016": "F. De Santis and G. Sigl. "
    "Towards side-channel protected X25519 on ARM Cortex-M4 processors. Extended abstract, 2016.",
    "Düll 2015": "M. Düll, B. Haase, G. Hinterwälder, M. Hutter, C. Paar, A. H. Sánchez and P. Schwabe. "
    "High-speed Curve25519 on 8-bit, 16-bit, and 32-bit microcontrollers. "
    "Designs, Codes and Cryptography 77 (2), 2015, pages 493–514.",
    "Fouque 2008": "P.-A. Fouque, R. Lercier, D. Réal and F. Valette. "
    "Fault attack on elliptic curve Montgomery ladder implementation. FDTC 2008.",
    "Genkin 2017": "D. Genkin, L. Valenta and Y. Yarom. May the fourth be with you: a microarchitectural "
    "side channel attack on several real-world applications of Curve25519. ACM CCS 2017.",
    "Goodwill 2011": "G. Goodwill, B. Jun, J. Jaffe and P. Rohatgi. A testing methodology for side-channel "
    "resistance validation. NIST Non-Invasive Attack Testing Workshop, 2011.",
    "Goubin 2003": "L. Goubin. A refined power-analysis attack on elliptic curve cryptosystems. PKC 2003.",
    "Hanley 2015": "N. Hanley, H. Kim and M. Tunstall. Exploiting collisions in addition chain-based "
    "exponentiation algorithms using a single trace. CT-RSA 2015.",
    "Kocher 1996": "P. C. Kocher. "
    "Timing attacks on implementations of Diffie-Hellman, RSA, DSS, and other systems. CRYPTO 1996.",
    "Nascimento 2017": "E. Nascimento and Ł. Chmielewski. "
    "Applying horizontal clustering side-channel attacks on embedded ECC implementations. CARDIS 2017.",
    "Schneider 2015": "T. Schneider and A. Moradi. "
    "Leakage assessment methodology: a clear roadmap for side-channel evaluations. "
    "CHES 2015, LNCS 9293, pages 495–513.",
    "Wenger 2013": "E. Wenger, T. Unterluggauer and M. Werner. "
    "8/16/32 shades of elliptic curve cryptography on embedded processors. 2013.",
    "Yen 2000": "S.-M. Yen and M. Joye. Checking before output may not be enough against fault-based "
    "cryptanalysis. IEEE Transactions on Computers, 2000.",
}


class Line(NamedTuple):
    text: str
    work: str | None = None
    """Its key in `WORKS`."""
    more: str = ""
    """What follows the citation, since it is not from that work."""


_ASSESSMENTS = {
    "cycles": Line("The clock cycles of one run."),
    "overhead": Line("The cycles above those of base, the ladder that is only constant in time."),
    "timing": Line("Does a branch, an address or the time depend on a secret?", "Kocher 1996"),
    "masks": Line("Are the random values fresh in each run, and hard to guess?"),
    "tvla-point": Line(
        "Test vector leakage assessment, a t-test: does the power tell a fixed point from random ones?",
        "Goodwill 2011",
    ),
    "tvla-key": Line("A t-test: does the power tell a fixed key from random ones?", "Goodwill 2011"),
    "swap": Line("A t-test: does the power tell the steps that swap from those that do not?"),
    "bivariate": Line(
        "A t-test on pairs of samples, which finds a swap that is split in two shares.", "Schneider 2015"
    ),
    "cpa": Line(
        "Correlation power analysis: predicts each step's values, and matches them with many traces.",
        "Coron 1999",
    ),
    "template": Line(
        "Runs each guess at the next bit on a clone, with the victim's point, and compares it with one "
        "trace. Its templates are made during the attack.",
        "Batina 2014",
    ),
    "correlation": Line("Predicts each step's values, and matches them with one trace.", "Clavier 2010"),
    "horizontal": Line(
        "Sorts the swaps of one trace into two clusters, and predicts no values.", "Nascimento 2017"
    ),
    "collision": Line(
        "Finds in one trace where a step's results return as the next step's operands.", "Hanley 2015"
    ),
    "low-order": Line(
        "Sends a point of low order, and watches one trace for multiplications by zero.", "Genkin 2017"
    ),
    "zero-value": Line("Sends valid points that make a value zero if a guess is right.", "Goubin 2003"),
    "twist": Line("Sends a point off the curve, and reads bits of the key from the output.", "Fouque 2008"),
    "profiled": Line(
        "A template attack that learns beforehand, on a clone, where swaps and key bytes show. It then "
        "ranks all keys by the victim's trace, and needs no point.",
        "Chari 2002",
    ),
    "fault": Line("Skips instructions and flips bits. Does a wrong output get out?"),
    "dfa": Line("Differential fault analysis: works out key bits from wrong outputs.", "Biehl 2000"),
    "safe-error": Line("Learns a bit from whether a skipped instruction changed the outcome.", "Yen 2000"),
}


class _BuiltIn(NamedTuple):
    countermeasure: str
    """What a sentence calls it."""
    line: Line


_VARIANTS = {
    "naive": _BuiltIn("The branching ladder", Line("No protection: it swaps with an if.")),
    "base": _BuiltIn("The constant-time ladder", Line("Constant time, with no randomization.", "Düll 2015")),
    "rand-lite": _BuiltIn(
        "Randomization of the start",
        Line("Randomizes the starting coordinates. Each step still uses the public point.", "Coron 1999"),
    ),
    "rand": _BuiltIn(
        "Randomization",
        Line("Randomizes all coordinates in each run. The swap is unprotected.", "De Santis 2016"),
    ),
    "indexed": _BuiltIn(
        "Randomization with indexed points",
        Line("Randomizes the start, and picks the points by address instead of swapping.", "Wenger 2013"),
    ),
    "lean": _BuiltIn(
        "Randomization with a masked swap",
        Line("Randomizes, and splits each swap in two shares. It is meant for an ephemeral key."),
    ),
    "hardened": _BuiltIn(
        "Scalar blinding with a masked swap",
        Line("Is lean with a blinded scalar, and the key in shares. It is meant for a static key."),
    ),
}
_VALIDATION = "Validation checks the point and the computation, and withholds a bad result."


def assessment_line(assessment: Assessment) -> Line:
    """An assessment that is not listed here is explained by the first line of its docstring."""
    return _ASSESSMENTS.get(assessment.name) or Line((inspect.getdoc(assessment) or "").partition("\n")[0])


def _built_in(row: Row) -> _BuiltIn | None:
    """A capture may hold an earlier variant of the same name, which its title gives away."""
    firmware = row.firmware
    if firmware is None:
        return None if row.target == IMPORTED else _VARIANTS.get(row.variant)
    variant = firmware.variant
    if variant.name in _VARIANTS and not firmware.own:
        with suppress(InputError):
            if load_variant(variant.name, firmware.operation).title == variant.title:
                return _VARIANTS[variant.name]
    return None


def countermeasure(row: Row) -> str:
    """The subject of a sentence about a row, such as "Randomization (rand)"."""
    known = _built_in(row)
    return f"{known.countermeasure} ({row.label})" if known else row.label


def row_line(row: Row) -> Line:
    firmware = row.firmware
    if known := _built_in(row):
        line = known.line
    elif firmware is None:
        line = Line("Imported traces, which come with no firmware.")
    elif firmware.own:
        line = Line(f"Outside code: the function {firmware.function}.")
    else:
        line = Line(f"{firmware.variant.title.rstrip('.')}.")
    return line._replace(more=_VALIDATION) if row.validate else line
