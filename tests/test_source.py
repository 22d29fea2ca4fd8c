"""Students read the source: its docstrings are complete, and its folders keep to their exports."""

import ast
import doctest
import inspect
import re

import pytest
from helpers import ROOT

import harlab


def public_callables():
    """Each public function, class and method by name, with the docstrings that may show it."""
    named = {name: getattr(harlab, name) for name in harlab.__all__}
    for name in [name for name, thing in named.items() if inspect.ismodule(thing)]:
        module = named.pop(name)
        named |= {f"{name}.{inner}": getattr(module, inner) for inner in module.__all__}
    found = {name: (thing, [thing.__doc__]) for name, thing in named.items()}
    for kind in filter(inspect.isclass, named.values()):
        for name, method in inspect.getmembers(kind, inspect.isroutine):
            if name[0] != "_" and getattr(method, "__module__", "").startswith("harlab"):
                docs = found.setdefault(method.__qualname__, (method, [inspect.getdoc(method)]))[1]
                docs.append(kind.__doc__)
    return found


PUBLIC = public_callables()


def section(thing, title):
    found = re.search(
        rf"^{title}\n-+\n(.*?)(?=^\w[\w ]*\n---|\Z)", inspect.getdoc(thing), re.M | re.S
    )
    return found[1] if found else ""


def test_methods_and_the_modules_functions_count_as_public():
    assert {"Result.load", "Lab.check", "splits.hold_out", "views.grid"} <= set(PUBLIC)


def test_every_parameter_is_documented():
    missing = []
    for name, (thing, _) in PUBLIC.items():
        if inspect.isclass(thing) and issubclass(thing, BaseException):
            continue
        entries = re.findall(r"^(\S[^:\n]*)", section(thing, "Parameters"), re.M)
        documented = {"self", *re.findall(r"\w+", " ".join(entries))}
        parameters = inspect.signature(thing).parameters
        missing += [f"{name}: {p}" for p in parameters if p not in documented and p[0] != "_"]
    assert missing == []


def test_whatever_returns_something_says_what():
    functions = {name: thing for name, (thing, _) in PUBLIC.items() if not inspect.isclass(thing)}
    returning = [
        name
        for name, function in functions.items()
        if inspect.signature(function).return_annotation not in (None, "None")
    ]
    assert [name for name in returning if not section(functions[name], "Returns")] == []


def test_every_callable_has_an_example_that_shows_its_output():
    without = []
    for name, (_, docs) in PUBLIC.items():
        shown = False
        for doc in filter(None, docs):
            examples = doctest.DocTestParser().get_examples(doc)
            code = "".join(example.source for example in examples)
            assert "redirect_stdout" not in code, name
            has_output = any(example.want.strip(". \n") for example in examples)
            shown |= has_output and name.split(".")[-1] in code
        if not shown:
            without.append(name)
    assert without == []


def imports_in(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


@pytest.mark.parametrize("folder", sorted(p.parent.name for p in ROOT.glob("harlab/*/__init__.py")))
def test_other_folders_import_only_what_a_folder_exports(folder):
    private = re.compile(rf"harlab\.{folder}(\.\w+)*\._")
    reaching = [
        f"{path.relative_to(ROOT)}: {name}"
        for path in ROOT.glob("harlab/**/*.py")
        if ROOT / "harlab" / folder not in path.parents
        for name in imports_in(path)
        if private.match(name)
    ]
    assert reaching == []
