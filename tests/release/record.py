"""Writes expected/ and stored/. It must run on the release's code: README.md has the command."""

import json
import shutil
from contextlib import chdir, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import ladderlab
from ladderlab import labs
from release import record_files, specimens
from release.contents import contents
from release.files import CAPTURES, EXPECTED, STORED, unpack
from release.flags import flags_of
from release.members import members
from release.shapes import fields
from release.signatures import parameters

COMMANDS = (
    "attack bench build capture doctor evaluate export fault flash import info labs plot run timing tvla"
)
# The constructors of these take internal objects, so no program can call them.
ONLY_RETURNED = ("Capture", "Evaluation", "TvlaResult")


def save(name, entries):
    """One line for each entry of the second level, which keeps the files short and easy to search."""

    def block(entry):
        return ",\n".join(f"    {json.dumps(key)}: {json.dumps(value)}" for key, value in entry.items())

    blocks = ",\n".join(f"  {json.dumps(key)}: {{\n{block(entry)}\n  }}" for key, entry in entries.items())
    (EXPECTED / f"{name}.json").write_text(f"{{\n{blocks}\n}}\n")


def describe_names():
    public = {
        f"{module.__name__}.{name}": getattr(module, name)
        for module in (ladderlab, labs)
        for name in module.__all__
    }
    names = {}
    for name, value in public.items():
        names[name] = {"class": isinstance(value, type)}
        if isinstance(value, type) and issubclass(value, Exception):
            known = {each: path for path, each in public.items()}
            names[name]["caught_by"] = [
                known.get(base, f"builtins.{base.__name__}") for base in value.__mro__[:-1]
            ]
            names[name]["exit_status"] = getattr(value, "exit_status", None)
            if "__init__" not in vars(value):
                continue
        if callable(value) and value.__name__ not in ONLY_RETURNED:
            names[name]["parameters"] = parameters(value)
    return names


@contextmanager
def empty_folder():
    with TemporaryDirectory() as folder, chdir(folder):
        yield


def record_stored():
    with empty_folder():
        record_files.write_captures()
        record_files.write_checkpoint()
        record_files.write_reports()
        for folder in Path().iterdir():
            shutil.make_archive(STORED / folder.name, "zip", folder)


def record_results():
    described, to_json, printed = {}, {}, {}
    for name, make in specimens.RESULTS.items():
        with empty_folder():
            result = make()
            described[name] = members(result)
            if hasattr(result, "to_json"):
                to_json[name] = fields(result.to_json())
    for name in specimens.COMMANDS:
        with empty_folder():
            printed[name] = fields(specimens.printed(name))
    # Whether a check has a fix depends on the machine.
    described["doctor"][".checks[].fix"] = None
    to_json["doctor"][".checks[].fix"] = printed["doctor"][".checks[].fix"] = ["null"]
    save("members", described)
    save("to_json", to_json)
    save("printed", printed)


def record_report():
    with empty_folder():
        cells = specimens.printed("evaluate")["cells"]
    # These are the cells that the kept traces and the kept image decide beyond doubt.
    firm = [cell for cell in cells if cell["assessment"] in ("cycles", "tvla-point", "tvla-key", "template")]
    save("report", {cell["assessment"]: {key: cell[key] for key in ("verdict", "value")} for cell in firm})


def main():
    if not any(STORED.glob("*.zip")):
        record_stored()
    with empty_folder():
        save("captures", {name: contents(ladderlab.open_capture(unpack(name))) for name in CAPTURES})
    record_results()
    record_report()
    save("names", describe_names())
    save("flags", {each: flags_of(each) for each in ["cw", *(f"cw {name}" for name in COMMANDS.split())]})


if __name__ == "__main__":
    main()
