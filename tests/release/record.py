"""Writes expected/ and stored/. It must run on the release's code: README.md has the command."""

import json

import ladderlab
from ladderlab import labs
from release.files import EXPECTED
from release.flags import flags_of
from release.signatures import parameters

COMMANDS = "attack bench build capture doctor evaluate export fault flash import info labs plot run timing tvla"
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


def main():
    save("names", describe_names())
    save("flags", {each: flags_of(each) for each in ["cw", *(f"cw {name}" for name in COMMANDS.split())]})


if __name__ == "__main__":
    main()
