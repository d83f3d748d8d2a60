from typing import Annotated

from ladderlab.cli.options import CaptureFolder, option
from ladderlab.cli.output import Output
from ladderlab.cli.summary import describe_capture


def command(
    folder: CaptureFolder,
    out: Output,
    quick: Annotated[bool, option("--quick", None, "Check the files' lengths, not their checksums.")] = False,
) -> None:
    """Describe a capture and verify its files."""
    from ladderlab.store import open_capture
    from ladderlab.store.secrets import FOLDER

    capture = open_capture(folder)
    if not quick:
        capture.verify(out.progress)
    has_secrets = (capture.path / FOLDER).is_dir()
    out.result(capture.to_json() | {"verified": not quick, "has_secrets": has_secrets})
    describe_capture(
        out,
        capture,
        secrets=f"in {FOLDER}/: leave that folder out when you share the capture" if has_secrets else "none",
        checksums="not checked" if quick else "all match",
    )
