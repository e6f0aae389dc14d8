"""What a file's name says about its table and its format."""

import re
from pathlib import Path

COMPRESSIONS = ("gz", "bz2", "xz", "zst", "zip")
DELIMITED = ("csv", "tsv", "tab", "txt")
JSON_FORMATS = ("json", "jsonl", "ndjson")
EDGE_LISTS = ("edges", "edgelist", "edg")
GRAPH_FORMATS = ("graphml", "gexf", "gml", "net", "paj")
FORMATS = (*DELIMITED, *JSON_FORMATS, "parquet", "xlsx", *EDGE_LISTS, *GRAPH_FORMATS)

# Words that only tell the parts of a table apart, as in posts_may or edges-part-2.
_COUNTING = re.compile(
    "part|page|chunk|batch|shard|of|q|w|t|week|day|jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|"
    "june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?"
)
_BACKUP_OR_DRAFT = re.compile(r"bak|backup|old|orig|part|partial|te?mp|(cr)?download|.*~")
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
    inner = Path(path.stem) if is_compressed(path) else path
    return inner.suffix[1:].casefold() in FORMATS


def may_be_json(path: Path) -> bool:
    """Whether the name allows JSON: it says so, or names neither another format nor a backup."""
    extension = split_name(path)[1]
    if extension in FORMATS:
        return extension in JSON_FORMATS
    return extension != "ipynb" and not _BACKUP_OR_DRAFT.fullmatch(extension)


def suggests_data(path: Path) -> bool:
    """True of ``posts.csv.1`` and ``RC_2020-01``, and not of a picture or a document."""
    return bool(_INNER_FORMAT.search(path.name)) or not re.search("[a-z]", split_name(path)[1])
