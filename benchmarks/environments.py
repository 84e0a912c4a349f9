"""The peers' virtual environments, made on first use."""

import subprocess
import sys
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "benchmarks" / ".work"

# The arguments of each `pip install`, in order.
INSTALLS = {
    "common": [["pyagrum==3.3.1", "stepmix==3.0.0", "hmmlearn==0.3.3", "python-crfsuite==0.9.12", "polars"]],
    "pgmpy": [["pgmpy==1.1.2", "polars"]],
    "dynamax": [["dynamax==1.0.3", "polars"]],
    "pgmax": [
        ["jax==0.4.30", "jaxlib==0.4.30", "numpy<2", "numba", "scipy", "typing-extensions"],
        ["--no-deps", "pgmax==0.6.1"],
    ],
}


@cache
def interpreter(environment: str) -> Path:
    folder = WORK / "environments" / environment
    python, stamp, installs = folder / "bin" / "python", folder / "installed", INSTALLS[environment]
    if not stamp.exists() or stamp.read_text() != repr(installs):
        print(f"installing the environment {environment}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        for arguments in installs:
            subprocess.run([python, "-m", "pip", "install", "--quiet", *arguments], check=True)
        stamp.write_text(repr(installs))
    return python
