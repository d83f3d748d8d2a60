"""Shows the examples in docstrings as code. Markdown would take their `>>>` for a quotation."""

import re

import griffe


class FenceExamples(griffe.Extension):
    def on_instance(self, *, obj: griffe.Object, **_: object) -> None:
        if obj.docstring:
            obj.docstring.value = re.sub(
                r"(?m)^>>> .*(\n.+)*", r"\n```pycon\n\g<0>\n```", obj.docstring.value
            )
