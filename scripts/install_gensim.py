"""Installs gensim into this Python's environment, which takes a C++ compiler and about a minute.

gensim 4.4.0 has no wheel for Python 3.14 or later, and the C files in its source archive are too
old to compile there. Without those files, its setup generates them anew from their Cython sources.
"""

import os
import subprocess
import sys
import tarfile
import tempfile
from importlib.util import find_spec
from pathlib import Path

GENSIM, PIP = "gensim==4.4.0", [sys.executable, "-m", "pip", "--quiet"]
# The archive lacks the source of this one module, which riskweave does not use.
NO_EDIT_DISTANCE = """
def editdist(*arguments, **named):
    raise NotImplementedError("this build of gensim has no edit distances")

FastSS = editdist
"""


def main() -> None:
    if find_spec("gensim"):
        return
    with tempfile.TemporaryDirectory() as folder:
        download = ["download", "--no-deps", "--no-binary=gensim", "--dest", folder, GENSIM]
        subprocess.run([*PIP, *download], check=True)
        with tarfile.open(next(Path(folder).glob("*.tar.gz"))) as archive:
            archive.extractall(folder)
        source = next(Path(folder).glob("gensim-*/"))
        (source / "gensim/similarities/fastss.pyx").write_text(NO_EDIT_DISTANCE)
        for original in source.rglob("*.pyx"):
            for suffix in (".c", ".cpp"):
                original.with_suffix(suffix).unlink(missing_ok=True)
        flags = dict.fromkeys(["CFLAGS", "CXXFLAGS"], "-O2 -g0") | os.environ
        subprocess.run([*PIP, "install", "--no-deps", source], check=True, env=flags)


if __name__ == "__main__":
    main()
