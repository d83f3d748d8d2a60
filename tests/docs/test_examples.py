"""Every command and Python example of the manual fits today's interface. test_following.py runs them."""

import ast
import doctest
import inspect
import pkgutil
import re
import shlex
from functools import cache

import pytest
import typer

import ladderlab
from ladderlab.cli.main import _application, _with_each_source
from support.manual import FENCE, PAGES, ROOT, blocks

# Such as DIR or N, which stand for the reader's own value, or an option that is named without its value.
PLACEHOLDER = re.compile(r"[A-Z]+\b.*|.*[\[|].*|\.\.\.")
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@cache
def commands():
    return typer.main.get_command(_application("")).commands


def command_lines(text):
    """The whole commands in blocks of code."""
    code = "".join(blocks(text, "", "sh", "console", "powershell", "yaml")).replace("\\\n", " ")
    return re.findall(r"(?m)^\s*(?:\$ |- run: )?(cw [^>\n]*)", code)


def mentions(text, start):
    """The code within sentences and tables that starts in this way."""
    spans = re.findall(r"`([^`]+)`", FENCE.sub("", text))
    return [" ".join(span.split()) for span in spans if re.match(start, span)]


def parse(line):
    _, name, *words = shlex.split(line, comments=True)
    commands()[name].make_context(name, _with_each_source(words))


def check_flags(mention):
    """A mention may leave values out, so only its names are checked."""
    _, name, *words = mention.split()
    if name != "--help" and not PLACEHOLDER.fullmatch(name):
        known = {flag for option in commands()[name].params for flag in option.opts + option.secondary_opts}
        assert {word for word in words if word.startswith("--")} <= known | {"--help"}, mention


def check_python(code):
    """Each name from ladderlab must exist, and each call of one must fit its signature."""
    tree = ast.parse(code)
    roots = {"ladderlab": "ladderlab"}
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("ladderlab"):
            roots |= {name.asname or name.name: f"{node.module}.{name.name}" for name in node.names}

    def resolve(node):
        root, dot, rest = ast.unparse(node).partition(".")
        if root in roots and re.fullmatch(r"[\w.]*", rest):
            return pkgutil.resolve_name(roots[root] + dot + rest)
        return None

    for name in roots.values():
        pkgutil.resolve_name(name)
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            resolve(node)
        elif isinstance(node, ast.Call) and (function := resolve(node.func)):
            keywords = {keyword.arg: None for keyword in node.keywords if keyword.arg}
            inspect.signature(function).bind_partial(*node.args, **keywords)


@each_page
def test_commands_parse(page):
    text = page.read_text(encoding="utf-8")
    for line in command_lines(text):
        parse(line)
    for mention in mentions(text, r"cw\s"):
        check_flags(mention)


@each_page
def test_python_names_real_functions_and_keywords(page):
    text = page.read_text(encoding="utf-8")
    session = doctest.DocTestParser().get_examples("\n".join(blocks(text, "pycon")))
    examples = [*blocks(text, "python"), "".join(example.source for example in session)]
    for code in examples + mentions(text, r"ladderlab\.\w"):
        check_python(code)


@pytest.mark.parametrize(
    ("check", "example", "message"),
    [
        (parse, "cw tvla --trace 5", "No such option"),
        (parse, "cw tvla --traces", "requires an argument"),
        (parse, "cw tvla --traces many", "many"),
        (parse, "cw ttest", "ttest"),
        (check_flags, "cw build --traces N", "cw build"),
        (check_python, "ladderlab.t_test(traces)", "t_test"),
        (check_python, "ladderlab.tvla(trace=5).leaks", "trace"),
        (check_python, "from ladderlab.signal import align\nalign(rows, shift=3)", "shift"),
    ],
)
def test_a_wrong_example_is_noticed(check, example, message):
    with pytest.raises(Exception, match=message):
        check(example)


def test_commands_are_found_in_each_kind_of_block():
    text = "```sh\ncw a \\\n--b > c\n```\n```console\n$ cw d\ncw: error\n```\n```yaml\n  - run: cw e\n```\n"
    assert [line.split() for line in command_lines(text)] == [["cw", "a", "--b"], ["cw", "d"], ["cw", "e"]]


def test_the_reference_lists_every_command_and_function():
    page = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    assert [name for name in commands() if f"`cw {name}`" not in page] == []
    functions = {name for name in ladderlab.__all__ if name.islower()} - {"virtual_scope"}
    assert [name for name in functions if f"`{name}`" not in page] == []


def test_the_readme_lists_the_pages_in_the_order_of_the_site():
    site = re.findall(r"(?m): (\S+\.md)$", (ROOT / "mkdocs.yml").read_text(encoding="utf-8"))
    table = (ROOT / "README.md").read_text(encoding="utf-8").partition("\n## Manual\n")[2]
    rows = "".join(re.findall(r"(?m)^\|.*", table))
    assert [name.lower() for name in re.findall(r"\((?:docs/)?(\S+?\.md)\)", rows)] == site
