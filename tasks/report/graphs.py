"""Graphs as GraphML and GEXF, written column by column so that millions of edges take seconds."""

import polars as pl

_ESCAPES = {
    "&": "&amp;",
    "<": "&lt;",
    ">": "&gt;",
    '"': "&quot;",
    "\n": "&#10;",
    "\t": "&#9;",
    "\r": "&#13;",
}
_BLOCK = 50_000
_HEAD = '<?xml version="1.0" encoding="UTF-8"?>'


def write_graphml(nodes: pl.DataFrame, edges: pl.DataFrame) -> bytes:
    """Write a graph as GraphML.

    `nodes` has `id`, and `edges` has `source` and `target`. Other columns are attributes.
    """
    keys, lines = [], []
    for tag, table, own in (("node", nodes, ["id"]), ("edge", edges, ["source", "target"])):
        kinds = _kinds(table.drop(own))
        keys += [
            f'<key id="{tag}_{name}" for="{tag}" attr.name="{name}" attr.type="{kind}"/>'
            for name, kind in kinds.items()
        ]
        values = [
            pl.format(f'<data key="{tag}_{name}">{{}}</data>', _text(table, name)) for name in kinds
        ]
        lines += _elements(table, tag, {name: name for name in own}, values)
    return _join(
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">',
        *keys,
        '<graph edgedefault="directed">',
        *lines,
        "</graph></graphml>",
    )


def write_gexf(nodes: pl.DataFrame, edges: pl.DataFrame) -> bytes:
    """As `write_graphml`, where `edges` also has `weight`."""
    keys: list[str] = []
    lines: list[str | bytes] = []
    for tag, table, own in (
        ("node", nodes, {"id": "id", "label": "id"}),
        ("edge", edges.with_row_index("id"), {n: n for n in ("id", "source", "target", "weight")}),
    ):
        kinds = _kinds(table.drop(set(own.values())))
        keys += [
            f'<attributes class="{tag}">',
            *(
                f'<attribute id="{name}" title="{name}" type="{kind}"/>'
                for name, kind in kinds.items()
            ),
            "</attributes>",
        ]
        values = [
            pl.format(f'<attvalue for="{name}" value="{{}}"/>', _text(table, name))
            for name in kinds
        ]
        values = [pl.lit("<attvalues>"), *values, pl.lit("</attvalues>")]
        lines += [f"<{tag}s>", *_elements(table, tag, own, values), f"</{tag}s>"]
    return _join(
        '<gexf xmlns="http://www.gexf.net/1.2draft" version="1.2">',
        '<graph defaultedgetype="directed" mode="static">',
        *keys,
        *lines,
        "</graph></gexf>",
    )


def _kinds(table: pl.DataFrame) -> dict[str, str]:
    def kind(dtype: pl.DataType) -> str:
        if dtype.is_numeric():
            return "long" if dtype.is_integer() else "double"
        return "boolean" if dtype == pl.Boolean else "string"

    return {name: kind(dtype) for name, dtype in table.schema.items()}


def _text(table: pl.DataFrame, name: str) -> pl.Expr:
    if table[name].dtype == pl.Datetime:
        return pl.col(name).dt.to_string("iso:strict")
    if table[name].dtype != pl.String:
        return pl.col(name).cast(pl.String)
    # XML has no way to write these characters.
    legal = pl.col(name).str.replace_all(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", "\ufffd")
    return legal.str.replace_many(_ESCAPES)


def _elements(
    table: pl.DataFrame, tag: str, own: dict[str, str], inside: list[pl.Expr]
) -> list[bytes]:
    named = [
        pl.format(f' {attribute}="{{}}"', _text(table, name)) for attribute, name in own.items()
    ]
    parts = [pl.lit(f"<{tag}"), *named, pl.lit(">"), *inside, pl.lit(f"</{tag}>")]
    lines = pl.concat_str(parts, ignore_nulls=True).str.join("\n")
    return [block.select(lines).item().encode() for block in table.iter_slices(_BLOCK)]


def _join(*lines: str | bytes) -> bytes:
    return b"\n".join(x.encode() if isinstance(x, str) else x for x in (_HEAD, *lines, ""))
