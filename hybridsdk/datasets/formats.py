"""Tells a file's format from its content, since names such as data.txt say little."""

import io
import itertools
import re
import zipfile
from pathlib import PurePath
from typing import Literal, NoReturn

_SAVE = "save it as CSV, xlsx or Parquet"
_UNPACK = "unpack it first"

_SIGNATURES = {
    rb"\x1f\x8b": ("a gzip archive", _UNPACK),
    rb"BZh\d1AY&SY": ("a bzip2 archive", _UNPACK),
    rb"\xfd7zXZ": ("an xz archive", _UNPACK),
    rb"\x28\xb5\x2f\xfd": ("a Zstandard archive", _UNPACK),
    rb"7z\xbc\xaf": ("a 7z archive", _UNPACK),
    rb"Rar!\x1a": ("a RAR archive", _UNPACK),
    rb".{257}ustar[\0 ]": ("a tar archive", _UNPACK),
    rb"\xd0\xcf\x11\xe0": ("an xls workbook, or one with a password", _SAVE),
    rb"%PDF-": ("a PDF document", _SAVE),
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": ("a picture", _SAVE),
    rb"\x89HDF": ("an HDF5 file", _SAVE),
    rb"CDF[\x01\x02\x05]": ("a NetCDF file", _SAVE),
    rb"MATLAB \d\.\d MAT-file": ("a MATLAB file", _SAVE),
    rb"SQLite format 3\0": ("an SQLite database", _SAVE),
    rb"\x93NUMPY": ("a NumPy array", _SAVE),
    rb"ARROW1\0|FEA1\0": ("an Arrow or Feather file", _SAVE),
    rb"Obj\x01": ("an Avro file", _SAVE),
    rb"ORC[\0-\x08\x11]": ("an ORC file", _SAVE),
    rb"\$FL[23]@": ("an SPSS file", _SAVE),
    rb"<stata_dta>|[\x71-\x73][\x01\x02]\x01\0": ("a Stata file", _SAVE),
    rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}": ("a SAS file", _SAVE),
    rb"RD[AX]\d\n|X\n\0\0\0": ("an R data file", _SAVE),
    rb"\x80[\x02-\x05]": ("a Python pickle", _SAVE),
}
_OPENINGS = {
    r"\{\s*[\"'][^\n]*?[\"']\s*:|\[\s*[\[{]": ("JSON", _SAVE),
    r"(?i:<\?xml|<!doctype|<html|<table)|<\w+[^<>\n]*>\s*<": ("XML or HTML", _SAVE),
    r"\{\\rtf": ("an RTF document", _SAVE),
    r"\\begin\{|\\documentclass": ("LaTeX", _SAVE),
    r"(?i:%%MatrixMarket)": ("a Matrix Market file", "the commands hhl and qubo read those"),
    r"OPENQASM\b": ("an OpenQASM circuit", "give it as --kernel"),
    r"version https://git-lfs": ("a Git LFS pointer", "fetch the data with git lfs pull"),
    r"[-+\d.]+ [^|\n]{0,40}\|\w* [^\s|]+:[-+\d.]": ("a Vowpal Wabbit file", _SAVE),
    r"[^\n]*\n(\t?(c|d|s|t|continuous|discrete|string|time)\b){2,}\s*\n[^\n]*\bclass\b": (
        "an Orange table",
        _SAVE,
    ),
    r"(CREATE TABLE|INSERT INTO) ": ("an SQL script", _SAVE),
}
_OTHER_SUFFIXES = {".xls", ".xlsb", ".ods", ".numbers", ".npz", ".json", ".jsonl", ".yaml", ".yml"}
_LIBSVM_SUFFIXES = {".libsvm", ".svm", ".svmlight"}
_LIBSVM_ROW = re.compile(r"[^\s:;]+(\s+qid:\d+)?(\s+\d+:[^\s:,;]+)*")
# This matches 3:0.5 and age:41, but not a time of day.
_PAIR = re.compile(r"(?!\d\d?(:[0-5]\d)+$)[\w:]+:[-+]?[\d.]+(e[-+]?\d+)?")
_LINES = 200


def binary_format(source: str, data: bytes) -> Literal["parquet", "xlsx"] | None:
    """The format of a file that is not text, or None. One that we do not read is an error."""
    suffix = PurePath(source).suffix.lower()
    if data.startswith(b"PAR1\x15"):
        return "parquet"
    zipped = data.startswith(b"PK\x03\x04") and zipfile.is_zipfile(io.BytesIO(data))
    if zipped and "xl/workbook.xml" in zipfile.ZipFile(io.BytesIO(data)).namelist():
        return "xlsx"
    for signature, (kind, advice) in _SIGNATURES.items():
        if re.match(signature, data, re.DOTALL):
            _refuse(source, kind, advice)
    if suffix in _OTHER_SUFFIXES:
        _refuse(source, f"a {suffix} file", _SAVE)
    if suffix in (".xlsx", ".xlsm"):
        return "xlsx"
    if zipped:
        _refuse(source, "a zip archive", _UNPACK)
    return "parquet" if suffix in (".parquet", ".pq") else None


def text_format(source: str, text: str) -> Literal["arff", "libsvm", "delimited"]:
    """The format of a text file. One that we do not read is an error."""
    suffix, opening = PurePath(source).suffix.lower(), text[: 2**20].lstrip()
    for pattern, (kind, advice) in _OPENINGS.items():
        if re.match(pattern, opening):
            _refuse(source, kind, advice)
    lines = (line.partition("#")[0].strip() for line in io.StringIO(opening, newline=None))
    rows = list(itertools.islice((line for line in lines if line and line[0] != "%"), _LINES))
    if suffix == ".arff" or (rows and rows[0].lower().startswith("@relation")):
        return "arff"
    # Most rows are enough, so that a damaged one is reported and does not make this a table.
    paired = sum(":" in row and bool(_LIBSVM_ROW.fullmatch(row)) for row in rows)
    if suffix in _LIBSVM_SUFFIXES or 2 * paired > sum(len(row.split()) > 1 for row in rows) > 0:
        return "libsvm"
    # A header would show that the pairs are a table's own values, such as ratios.
    if rows and _pair_count(rows[0]) and 2 * sum(_pair_count(row) > 1 for row in rows) > len(rows):
        advice = "LIBSVM rows are a number and then index:value pairs, with spaces between"
        _refuse(source, "a list of key:value pairs", advice)
    return "delimited"


def _pair_count(row: str) -> int:
    return sum(bool(_PAIR.fullmatch(word)) for word in re.split(r"[\s,;]+", row, maxsplit=20))


def _refuse(source: str, kind: str, advice: str) -> NoReturn:
    raise ValueError(f"{source} is {kind}, which is not read as a table; {advice}")
