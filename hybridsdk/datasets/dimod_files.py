"""The files that dimod parses: its own saved models, and LP files."""

import json
import re
import unicodedata
from typing import IO, Any

DIMOD_MAGIC = b"DIMOD"
LP_SENSE = re.compile(r"^[ \t]*(min|max)(?:imi[sz]e|imum)?(?!\S)", re.MULTILINE | re.IGNORECASE)

_CLASSES = {
    b"DIMODBQM": "BinaryQuadraticModel",
    b"DIMODCQM": "ConstrainedQuadraticModel",
    b"DIMODQM": "QuadraticModel",
}
_LP_COMMENT = re.compile(r"\\.*")
# dimod drops special ordered sets without a word, and gives no reason for refusing the others.
_LP_UNSUPPORTED = re.compile(
    r"^[ \t]*(?:sos[12]?|semi(?:s|-continuous)?|lazy constraints)[ \t]*$|->",
    re.MULTILINE | re.IGNORECASE,
)


def load_binary(source: str, file: IO[bytes]) -> Any:
    """The model that dimod's `to_file` wrote."""
    import dimod

    start = file.read(8)
    file.seek(0)
    for magic, name in _CLASSES.items():
        if start.startswith(magic):
            try:
                return getattr(dimod, name).from_file(file)
            except Exception as error:  # a damaged file can fail in any of several libraries
                raise ValueError(f"{source} is a damaged file of dimod's: {error}") from None
    raise ValueError(f"{source} holds none of dimod's {', '.join(_CLASSES.values())}")


def parse_json(source: str, text: str) -> Any:
    """The binary quadratic model that dimod's `to_serializable` described."""
    import dimod

    try:
        return dimod.BinaryQuadraticModel.from_serializable(json.loads(text))
    except (KeyError, TypeError, ValueError, IndexError) as error:
        raise ValueError(
            f"{source} is not the JSON of a dimod BinaryQuadraticModel: {error!r}"
        ) from None


def parse_lp(source: str, text: str) -> tuple[Any, bool]:
    """An LP file's model, and whether its objective was negated to be minimised."""
    import dimod

    # A word processor's spaces and minus signs would be read as parts of variables' names.
    text = unicodedata.normalize("NFKC", _LP_COMMENT.sub("", text)).replace("\N{MINUS SIGN}", "-")
    if (sense := LP_SENSE.search(text)) is None:
        raise ValueError(f"{source} has no line that starts with Minimize or Maximize")
    if unsupported := _LP_UNSUPPORTED.search(text):
        line = text.count("\n", 0, unsupported.start()) + 1
        raise ValueError(f"{source}, line {line}: {unsupported[0].strip()!r} is not supported")
    try:
        # dimod would take the objective after a British "Maximise" for a title, and drop it.
        model = dimod.lp.loads(f"{sense[1]}{text[sense.end() :]}\n")
    except ValueError as error:
        raise ValueError(
            f"{source} is not a valid LP file ({error}). It must finish with End, and each "
            "constraint needs one of <=, >= and =, followed by a number"
        ) from None
    return model, sense[1].lower() == "max"
