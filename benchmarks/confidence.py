"""How often the claims of `find_steps` and `horizontal` are right: `python benchmarks/confidence.py [CASES]`.

The cases are those of tests/support/confidence.py. Prints a Markdown table.
"""

import argparse
import sys
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=int, nargs="?", default=200)
    seeds = range(parser.parse_args().cases)
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
    from support.confidence import bits_case, cut_case, reliability

    print("| Claims of | Number | Mean confidence | Right |\n|---|--:|--:|--:|")
    for name, case in (("cuts", cut_case), ("bits", bits_case)):
        for count, claimed, right in reliability(map(case, seeds)):
            print(f"| {name} | {count:,} | {claimed:.0%} | {right:.0%} |")


if __name__ == "__main__":
    main()
