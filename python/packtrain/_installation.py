"""Where the native files are, and the environment in which they find their plugins."""

import json
import os
import sys
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
PROGRAM = FOLDER / "bin" / "packtrain"


def library() -> Path:
    return Path(os.environ.get("PACKTRAIN_LIBRARY") or FOLDER / "lib" / "libpacktrain.so.0")


def environment() -> dict[str, str]:
    """In which the library finds the plugins that Python would, can render chat templates,
    and can call on this Python's packages."""
    folders = [entry for entry in sys.path if isinstance(entry, str) and os.path.isabs(entry)]
    return os.environ | {
        "PACKTRAIN_PACKAGE_PATH": os.pathsep.join(folders),
        "PACKTRAIN_PYTHON": sys.executable,
        "PACKTRAIN_CHAT_RENDERER": json.dumps([sys.executable, "-I", str(FOLDER / "_chat.py")]),
    }
