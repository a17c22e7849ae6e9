"""`help()` answers for every public name, and the reference page says the same."""

import difflib
import doctest
import inspect
import re

import pytest

from tests import reference

PUBLIC = [value for values in reference.public_names().values() for value in values]
FOR_USERS = [
    value
    for heading, values in reference.public_names().items()
    for value in values
    if heading not in ("`hybridsdk.plugin`", "Returned types")
    and not (inspect.isclass(value) and issubclass(value, BaseException))
]


def named(values):
    return pytest.mark.parametrize("value", values, ids=lambda value: value.__name__)


def omissions(name, value):
    """What the docstring of a class, function or method leaves out."""
    summary, sections = reference.sections(inspect.getdoc(value))
    if not summary or summary.startswith(f"{name}("):  # the latter is a dataclass's own
        return [f"{name}: no docstring"]
    heads = reference.items(sections.get("Parameters", "") + sections.get("Attributes", ""))
    listed = {word for head, _ in heads for word in re.findall(r"\w+", head.partition(" : ")[0])}
    if inspect.isclass(value):
        # A dataclass's fields may be described where its base class brought them in.
        for base in value.__mro__[1:]:
            attributes = reference.sections(inspect.getdoc(base))[1].get("Attributes", "")
            listed |= set(re.findall(r"\w+", " ".join(h for h, _ in reference.items(attributes))))
    missing = [one.name for one in reference.parameters(value) if one.name not in listed]
    if inspect.isroutine(value) and not {"Returns", "Yields"} & set(sections):
        returned = inspect.signature(value).return_annotation
        if returned not in (None, "None", inspect.Signature.empty):
            missing.append("what it returns")
    return [f"{name}: {', '.join(missing)}"] if missing else []


@named(PUBLIC)
def test_help_describes_every_parameter(value):
    missing = omissions(value.__name__, value)
    for name in reference.members(value) if inspect.isclass(value) else ():
        member = getattr(value, name)
        if inspect.isfunction(member) or inspect.ismethod(member):
            missing += omissions(name, member)
        elif not inspect.getdoc(member) and not re.search(rf"\b{name}\b", inspect.getdoc(value)):
            missing.append(f"{name}: no docstring")
    assert missing == []


@named(FOR_USERS)
def test_help_has_an_example(value):
    assert ">>>" in inspect.getdoc(value)


@pytest.mark.quick
@named([value for value in PUBLIC if doctest.DocTestFinder().find(value)])
def test_the_examples_run(value):
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for test in doctest.DocTestFinder().find(value, globs={"__name__": "__main__"}):
        assert not runner.run(test).failed


def test_the_reference_page_is_current():
    written = reference.PAGE.read_text(encoding="utf-8")
    changes = difflib.unified_diff(written.splitlines(), reference.page().splitlines(), n=0)
    assert list(changes) == [], "run `python -m tests.reference`"
