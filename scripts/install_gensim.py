"""Build gensim and install it for the Python that runs this file. It needs a C and C++ compiler.

gensim 4.4 has no wheel for Python 3.14 or later, and `pip install gensim` fails there: the C files in its
source archive come from too old a Cython. Its wheels hold newer ones, so this builds the source with those.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

VERSION = "4.4.0"


def pip(*arguments: str | Path) -> None:
    # Only gensim's training needs optimised code, which takes several times as long to compile.
    environment = {"CFLAGS": "-O0", "CXXFLAGS": "-O0", **os.environ}
    if subprocess.run([sys.executable, "-m", "pip", "-qq", *arguments], env=environment).returncode:
        sys.exit("gensim could not be built. It needs a C and C++ compiler, and Python's header files.")


def main() -> None:
    with TemporaryDirectory() as folder:
        download = ["download", "--no-deps", "--dest", folder, f"gensim=={VERSION}"]
        pip(*download, "--no-binary", "gensim")
        pip(*download, "--python-version", "3.13")
        source = Path(folder, f"gensim-{VERSION}")
        shutil.unpack_archive(f"{source}.tar.gz", folder)
        with ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
            wheel.extractall(source, [name for name in wheel.namelist() if name.endswith((".c", ".cpp"))])
        pip("install", source)


if __name__ == "__main__":
    main()
