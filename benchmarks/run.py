"""Measures the tables of docs/benchmarks.md, and writes them there.

python benchmarks/run.py FOLDER_OF_DATASETS [TABLE ...]

With stages:WORD, only the stages with that word are measured, and nothing is written.
"""

import os
import re
import sys
import tempfile
from pathlib import Path

import stages
from scale import ScaleBench

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
_TABLE = r"(<!-- ({}) -->\n)(?:\|.*\n)*"


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["RISKWEAVE_HOME"] = f"{folder}/home"
        data, work = Path(sys.argv[1]).resolve(), Path(folder)
        bench, every = ScaleBench(data, work), re.findall(_TABLE.format(r"\w+"), PAGE.read_text())
        for wanted in sys.argv[2:] or [name for _, name in every]:
            name, _, only = wanted.partition(":")
            lines = []
            for row in (
                stages.table(data, work, only) if name == "stages" else getattr(bench, name)()
            ):
                lines.append(
                    f"| {' | '.join(map(str, row))} |" + f"\n|{' --- |' * len(row)}" * (not lines)
                )
                print(lines[-1], flush=True)
            if not only:
                table = "\n".join(lines).replace("\\", "\\\\")
                PAGE.write_text(re.sub(_TABLE.format(name), rf"\1{table}\n", PAGE.read_text()))


if __name__ == "__main__":
    main()
