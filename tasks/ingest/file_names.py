"""What a file's name says about its table and its format."""

import re
from pathlib import Path

COMPRESSIONS = ("gz", "bz2", "xz", "zst", "zip")
DELIMITED = ("csv", "tsv", "tab", "txt")
JSON_FORMATS = ("json", "jsonl", "ndjson")
EDGE_LISTS = ("edges", "edgelist", "edg")
GRAPH_FORMATS = ("graphml", "gexf", "gml", "net", "paj")
FORMATS = (*DELIMITED, *JSON_FORMATS, "parquet", "xlsx", *EDGE_LISTS, *GRAPH_FORMATS)
_ARCHIVES = ("tar", "tgz", "7z", "rar")

# Words that only tell the parts of a table apart, as in posts_may or edges-part-2.
_COUNTING = re.compile(
    "part|page|chunk|batch|shard|of|q|w|t|week|day|jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|"
    "june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?"
)
# Backups, drafts and notebooks, however much they look like an export.
_NO_EXPORT = re.compile(
    r"(?i)(~|\.(bak|backup|old|orig)[-._\d]*|\.(part|partial|te?mp|(cr)?download|ipynb))$"
)
_INNER_FORMAT = re.compile(rf"(?i)\.({'|'.join(FORMATS)})\b")


def split_name(path: Path) -> tuple[str, str]:
    """``Post Labels.CSV.gz`` gives ``("post_labels", "csv")``.

    Pushshift's bare ``RC_2020-01.zst`` is JSON.
    """
    name = Path(re.sub(r"(?<=[a-z])[ -](?=[a-z])", "_", path.name.casefold()))
    if is_compressed(name):
        name = Path(name.stem)
        return name.stem, name.suffix[1:] or "ndjson"
    return name.stem, name.suffix[1:]


def series_of(path: Path) -> tuple[str, ...]:
    """The words of a file's name that the other parts of its table share."""
    if re.match(r"part[-._]?\d", name := split_name(path)[0]):  # Spark adds a random id
        return ()
    return tuple(w for w in re.findall(r"[^\W\d_]+", name) if not _COUNTING.fullmatch(w))


def is_compressed(path: Path) -> bool:
    return path.suffix[1:].casefold() in COMPRESSIONS


def states_format(path: Path) -> bool:
    """Whether the name ends in one of `FORMATS`, apart from its compression."""
    return _unpacked(path).suffix[1:].casefold() in FORMATS


def may_be_json(path: Path) -> bool:
    """Whether the name allows JSON: it says so, or names neither another format nor a backup."""
    extension = split_name(path)[1]
    if states_format(path):
        return extension in JSON_FORMATS
    return extension not in _ARCHIVES and not _NO_EXPORT.search(_unpacked(path).name)


def suggests_data(path: Path) -> bool:
    """True of ``posts.csv.1``, ``RC_2020-01`` and archives, and not of a picture or a document."""
    extension = split_name(path)[1]
    unnamed = not re.search("[a-z]", extension)
    return unnamed or extension in _ARCHIVES or bool(_INNER_FORMAT.search(path.name))


def may_be_log(path: Path) -> bool:
    """Whether the name suits a program's output, in which messages may stand among the records."""
    unnamed = suggests_data(path) and not states_format(path)
    return unnamed or split_name(path)[1] in ("log", "out")


def _unpacked(path: Path) -> Path:
    return Path(path.stem) if is_compressed(path) else path
