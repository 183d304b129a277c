"""Open the course in JupyterLab, and meanwhile compile what the first notebook needs.

Usage: python tools/start.py [JupyterLab's options]
"""

import subprocess
import sys
from pathlib import Path

from jupyterlab.labapp import main

ROOT = Path(__file__).resolve().parents[1]
OPTIONS = [
    "--ip=127.0.0.1",
    "--allow-root",
    f"--ServerApp.root_dir={ROOT}",
    "--LabApp.default_url=/lab/tree/notebooks/00_start_here.ipynb",
]

if __name__ == "__main__":
    # Whatever goes wrong in the background goes wrong again in the notebook, where it is shown.
    warming = subprocess.Popen(
        [sys.executable, ROOT / "tools" / "warm.py"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        # JupyterLab refuses an option that is given twice.
        given = {argument.partition("=")[0] for argument in sys.argv[1:]}
        main([x for x in OPTIONS if x.partition("=")[0] not in given] + sys.argv[1:])
    finally:
        warming.terminate()
