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
    records = list(site.glob("sysgate-*.dist-info/RECORD"))
    # A run cannot change the true record, but it could put another beside it.
    if len(records) > 1 and not places[0].is_file():
        raise StartError(f"{site} has more than one sysgate-*.dist-info; remove the stray one")
    for record in records:
        names = (line.partition(",")[0] for line in record.read_text("utf-8").splitlines())
        places += [site / name for name in names if name.endswith("bin/sysgate")]
    for place in places:
        if place.is_file():
            return str(place.resolve())
    raise StartError(f"no sysgate program is installed with {site}/sysgate; set SYSGATE_PROGRAM")
