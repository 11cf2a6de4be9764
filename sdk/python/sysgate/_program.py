"""Finds the sysgate program that was installed with this package."""

from __future__ import annotations

import os
from pathlib import Path

from ._errors import StartError


def program() -> str:
    """Its path, or what SYSGATE_PROGRAM names. PATH is not searched: a run may write there."""
    chosen = os.environ.get("SYSGATE_PROGRAM")
    if chosen:
        return os.path.abspath(chosen)

    site = Path(__file__).resolve().parent.parent
    # "pip install --target" moves the scripts here, and does not correct its record.
    places = [site / "bin/sysgate"]
    for record in site.glob("sysgate-*.dist-info/RECORD"):
        names = (line.partition(",")[0] for line in record.read_text("utf-8").splitlines())
        places += [site / name for name in names if name.endswith("bin/sysgate")]
    for place in places:
        if place.is_file():
            return str(place.resolve())
    raise StartError(f"no sysgate program is installed with {site}/sysgate; set SYSGATE_PROGRAM")
