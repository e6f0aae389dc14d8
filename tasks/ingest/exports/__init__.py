"""Platforms' exports. Each is a module with `NAME`, `recognises(record)` and `read(record)`.

One that comes as a table also has `HEADERS`, the sets of columns by which it is known, and
`OTHER_COLUMNS`, which are read too.
"""
