"""Writes docs/reference.md from the docstrings of the public names: `python -m tests.reference`."""

import dataclasses
import functools
import importlib
import inspect
import re
import textwrap
import typing
from pathlib import Path

from hybridsdk.jobs.base import Job

PAGE = Path(__file__).parent.parent / "docs" / "reference.md"
MODULES = [
    "hybridsdk",
    *(f"hybridsdk.{name}" for name in ("datasets", "metrics", "plots", "plugin", "testing")),
]
RETURNED = [
    "hybridsdk.jobs.usage.Usage",
    "hybridsdk.jobs.usage.Stage",
    "hybridsdk.comparison.verdict.Comparison",
]
"""Types that users meet and never import. The results of jobs are found by themselves."""

_HEADING = re.compile(r"^([A-Z][\w ]+)\n-{3,}\n", re.MULTILINE)
_ITEM = re.compile(r"^(\S.*)\n?((?:(?: +.*)?\n?)*)", re.MULTILINE)
_LISTS = {"Parameters", "Attributes", "Returns", "Yields", "Raises", "Warns"}
_INTRODUCTION = """\
# Reference

This page is generated from the docstrings by `python -m tests.reference`, and `help()` shows the
same text. Bad input raises `ValueError` or `TypeError`. Whatever a backend or the scheduler refuses
or fails at raises `HybridError`.
"""


@functools.cache
def public_names():
    """The public classes and functions under each heading, each at its first place only."""
    groups, seen = {}, set()
    for module in map(importlib.import_module, MODULES):
        values = [getattr(module, name) for name in sorted(module.__all__, key=str.lower)]
        groups[f"`{module.__name__}`"] = [v for v in values if _is_ours(v) and v not in seen]
        seen.update(groups[f"`{module.__name__}`"])
    jobs = [value for value in seen if inspect.isclass(value) and issubclass(value, Job)]
    returned = {result for job in jobs for result in _results(job)} | set(map(_load, RETURNED))
    groups["Returned types"] = sorted(returned - seen, key=lambda value: value.__name__)
    return groups


def members(cls):
    """The public methods and properties that hybridsdk gives a class, by name."""
    found = {}
    for base in reversed(cls.__mro__):
        for name, member in dict(vars(base)).items():
            function = _function(member)
            if _is_ours(base) and function is not None and not name.startswith(("_", "test_")):
                found[name] = member
    return dict(sorted(found.items()))


def sections(docstring):
    """The text before the first heading, and the text under each."""
    summary, *rest = _HEADING.split(docstring or "")
    return summary.strip(), dict(zip(rest[::2], rest[1::2], strict=True))


def items(section):
    """The head and the description of each entry in a section."""
    return [(head, textwrap.dedent(text).strip()) for head, text in _ITEM.findall(section)]


def parameters(value):
    """The parameters that a caller passes."""
    if hasattr(value, "model_rebuild"):  # Its signature is not final until its first use.
        value.model_rebuild()
    try:
        found = inspect.signature(value).parameters.values()
    except ValueError:  # an exception's constructor is built in
        return []
    return [one for one in found if one.name not in ("self", "cls")]


def page():
    parts, described = [_INTRODUCTION], {}
    for heading, values in public_names().items():
        parts.append(f"## {heading}\n")
        for value in values:
            parts.append(f"### {value.__name__}\n\n{_signature(value.__name__, value)}")
            parts.append(_markdown(inspect.getdoc(value)))
            if inspect.isclass(value):
                parts += _member_parts(value, described)
    return "\n".join(parts)


def _member_parts(cls, described):
    """A method that several classes share is described under the first of them."""
    shared = {}
    for name, member in members(cls).items():
        docstring = inspect.getdoc(getattr(cls, name))
        if not docstring:
            continue
        first = described.setdefault((name, docstring), cls.__name__)
        if first != cls.__name__:
            shared.setdefault(first, []).append(f"`{name}`")
            continue
        yield f"#### {cls.__name__}.{name}\n"
        if inspect.isroutine(getattr(cls, name)) and not isinstance(
            member, functools.cached_property
        ):
            yield _signature(name, _function(member))
        yield _markdown(docstring)
    for first, names in shared.items():
        link = f"[{first}](#{first.lower()})"
        yield f"`{cls.__name__}` shares these with {link}: {', '.join(names)}.\n"


def _signature(name, value):
    bare = [
        one.replace(annotation=one.empty, default=_Default(one.default))
        if one.default is not one.empty
        else one.replace(annotation=one.empty)
        for one in parameters(value)
    ]
    return f"`{name}{inspect.Signature(bare)}`\n"


@dataclasses.dataclass(repr=False)
class _Default:
    """A default as the signature shows it: in full only if it is a short literal."""

    value: object

    def __repr__(self):
        plain = self.value is None or type(self.value) in (bool, int, float, str, tuple)
        return repr(self.value) if plain and len(repr(self.value)) <= 40 else "..."


def _markdown(docstring):
    summary, rest = sections(docstring)
    parts = [summary]
    for heading, text in rest.items():
        if heading in _LISTS:
            text = "\n".join(_bullet(*item) for item in items(text))
        elif heading == "Examples":
            text = f"```pycon\n{text.strip()}\n```"
        parts.append(f"**{heading}**\n\n{text.strip()}")
    return "\n\n".join(parts) + "\n"


def _bullet(head, description):
    name, _, kind = head.partition(" : ")
    line = f"- `{name}` ({kind})" if kind else f"- `{name}`"
    return f"{line}: {textwrap.indent(description, '  ').lstrip()}" if description else line


def _function(member):
    if isinstance(member, property):
        return member.fget
    if isinstance(member, functools.cached_property):
        return member.func
    function = getattr(member, "__func__", member)
    # scikit-learn's `available_if` wraps a method in a descriptor.
    function = inspect.unwrap(function) if hasattr(function, "__wrapped__") else function
    return function if inspect.isfunction(function) else None


def _is_ours(value):
    named = inspect.isclass(value) or inspect.isfunction(inspect.unwrap(value))
    return named and value.__module__.startswith("hybridsdk.")


def _results(job):
    arguments = (typing.get_args(base) for base in getattr(job, "__orig_bases__", ()))
    return [one for found in arguments for one in found if inspect.isclass(one) and _is_ours(one)]


def _load(name):
    module, _, attribute = name.rpartition(".")
    return getattr(importlib.import_module(module), attribute)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
