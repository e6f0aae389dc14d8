"""The links in posts, spelt so that two to the same page are equal."""

import polars as pl

_LINK = r"""(?i)(?:https?://|\bwww\.)[^\s<>"]+"""
_TRACKING = r"utm_\w*|fbclid|gclid|dclid|msclkid|igsh(?:id)?|mc_[ce]id|ref_src|ref_url|si|feature"
_SAME_SITE = {r"^youtu\.be/([\w-]+)\??": "youtube.com/watch?v=${1}&", r"^twitter\.com/": "x.com/"}


def find_links(posts: pl.LazyFrame) -> pl.DataFrame:
    """Each `link` of each `row`, from its column `links` or, where that is empty, its text.

    A link that is cut short, or that names only a site, says too little and is left out.
    """
    named = ["links"] * ("links" in posts.collect_schema())
    written = posts.select(link=pl.coalesce(*named, "text")).with_row_index("row")
    link = pl.col("link")
    found = (
        written.filter(link.str.contains(r"(?i)://|www\."))
        .with_columns(
            link.str.replace_all("&amp;", "&")
            .str.replace_all(r"[,;|](https?://)", " ${1}")
            .str.extract_all(_LINK)
        )
        .explode("link")
        .filter(~link.str.contains(r"(…|\.\.\.)$"))
        .collect()
    )
    bare = link.str.replace(r"(?i)^(https?://)?((www|m|mobile)\.)?", "").str.replace(
        r"#.*|[.,;:!?'’”)\]]+$", ""
    )
    plain = bare.str.extract(r"^([^/?]*)").str.to_lowercase() + bare.str.extract(r"^[^/?]*(.*)")
    for pattern, site in _SAME_SITE.items():
        plain = plain.str.replace(pattern, site)
    plain = plain.str.replace_all(rf"([?&])(?:(?:{_TRACKING})=[^&]*&?)+", "${1}")
    plain = plain.str.replace(r"^(x\.com/[^?]*)\?.*", "${1}").str.replace(r"/?[?&]*$", "")
    return (
        found.with_columns(link=plain).filter(link.str.contains("[/?]")).unique(maintain_order=True)
    )
