"""The verdict log as tables for a spreadsheet."""

from dataclasses import asdict

import polars as pl

from ...artifacts.decisions import Decision, Subject

_COLUMNS = ["time", "reviewer", "action", "user_id", "post_id", "label", "category", "note"]


def tabulate_log(decisions: dict[Subject, Decision]) -> pl.DataFrame:
    """Every entry, and whether it is `undone`, `replaced`, `disputed` or `standing`."""
    rows = []
    for decision in decisions.values():
        current = "disputed" if decision.disputed else "standing"
        for entry in (entry for entry in decision.history if entry.action != "undo"):
            state = current if entry in decision.opinions else "replaced" * bool(entry.label)
            rows.append(
                asdict(entry) | {"state": "undone" if entry.id in decision.undone else state}
            )
    table = pl.DataFrame(rows, dict.fromkeys([*_COLUMNS, "state"], pl.String))
    return table.sort("time", "user_id").rename({"time": "reviewed_at"})
