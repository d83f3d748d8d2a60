"""One module for each command, found by listing this folder.

A module defines `command(...)` with Typer's annotations; its docstring is the help. A trailing underscore is
dropped from the module's name (`import_` is `cw import`). Heavy packages are imported inside the function.
"""
