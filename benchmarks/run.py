"""Measures the tables of docs/benchmarks.md and docs/starter.md, and writes them there.

python benchmarks/run.py FOLDER_OF_DATASETS [TABLE ...]

With stages:WORD, only the stages with that word are measured, and nothing is written.
"""

import os
import re
import sys
import tempfile
from pathlib import Path

import cnn
import coordination
import review
import stages
import starter
import workers
from scale import ScaleBench

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
CARD = PAGE.with_name("starter.md")
_STARTER = ("accounts", "hatecheck", "corpora")
_MODULES = (starter, review, coordination, cnn, workers)
_TABLE = r"(<!-- ({}) -->\n)(?:\|.*\n)*"


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["RISKWEAVE_HOME"] = f"{folder}/home"
        data, work = Path(sys.argv[1]).resolve(), Path(folder)
        every = re.findall(_TABLE.format(r"\w+"), CARD.read_text() + PAGE.read_text())
        for wanted in sys.argv[2:] or [name for _, name in every]:
            name, _, only = wanted.partition(":")
            lines = []
            if name == "stages":
                rows = stages.table(data, work, only)
            elif own := next((getattr(m, name) for m in _MODULES if hasattr(m, name)), None):
                rows = own(data, work)
            else:
                rows = getattr(ScaleBench(data, work), name)()
            for row in rows:
                lines.append(
                    f"| {' | '.join(map(str, row))} |" + f"\n|{' --- |' * len(row)}" * (not lines)
                )
                print(lines[-1], flush=True)
            if not only:
                table = "\n".join(lines).replace("\\", "\\\\")
                page = CARD if name in _STARTER else PAGE
                page.write_text(re.sub(_TABLE.format(name), rf"\1{table}\n", page.read_text()))


if __name__ == "__main__":
    main()
