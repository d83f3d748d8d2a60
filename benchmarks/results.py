"""Measures the manual's result tables and pictures again, and rewrites them. `make results` runs it.

A NAME is a page (attacks.md), a benchmark (attacks) or one part (attacks.single_trace). With none, it makes
every part, which takes hours. Each part is written as soon as it is measured.
"""

import argparse
import os
import pkgutil
import sys
import time
import traceback

from pages import DOCS, Part, parts


def _is_named(part: Part, name: str) -> bool:
    return name in (part.name, part.name.partition(".")[0]) or os.path.basename(name) == part.page.name


def _pictures() -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in (DOCS / "images").iterdir()}


def _remake(part: Part) -> bool:
    """A part that fails is left as it was, so that a missing tool does not end the run."""
    print(f"{part.page.name}: {part.name}", end=" ... ", flush=True)
    began, pictures = time.monotonic(), _pictures()
    try:
        text = pkgutil.resolve_name(part.name)()
    except Exception:
        traceback.print_exc()
        return False
    part.rewrite(text)
    is_same = text.strip() == part.text and _pictures() == pictures
    print(f"{'the same' if is_same else 'changed'}, in {time.monotonic() - began:.0f} s")
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--list", action="store_true", help="only name the parts")
    options, known = parser.parse_args(), parts()
    for name in options.names:
        if not any(_is_named(part, name) for part in known):
            parser.error(f"no page, benchmark or part is called {name}. --list names them")
    chosen = [part for part in known if any(_is_named(part, name) for name in options.names)] or known
    # No benchmark may flash a board that happens to be attached.
    os.environ["LADDERLAB_SCOPE"] = "sim"
    if options.list:
        print(*(f"{part.page.name}: {part.name}" for part in chosen), sep="\n")
    elif failed := [part.name for part in chosen if not _remake(part)]:
        sys.exit(f"These parts failed, and are unchanged: {' '.join(failed)}")


if __name__ == "__main__":
    main()
