"""Packs the wheel, for make and for pip. It needs no other package, so pip needs no index.

    backend.py PROGRAMS PLATFORM FOLDER

The programs go in as the wheel's scripts, so the installed command is the binary itself.
"""

from __future__ import annotations

import base64
import hashlib
import os
import platform
import re
import subprocess
import sys
import zipfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
TOP = HERE.parent.parent

METADATA = """\
Metadata-Version: 2.1
Name: sysgate
Version: {version}
Summary: Runs commands under rules for files, programs and the network, with a log and undo
License: MIT
Classifier: Operating System :: POSIX :: Linux
Classifier: Typing :: Typed
Requires-Python: >=3.9
Description-Content-Type: text/markdown

"""
WHEEL = "Wheel-Version: 1.0\nGenerator: sysgate\nRoot-Is-Purelib: false\nTag: {tag}\n"


def record_line(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"


def files_under(folder: Path, prefix: str, glob: str = "**/*") -> dict[str, bytes]:
    found = (path for path in sorted(folder.glob(glob)) if path.is_file())
    return {f"{prefix}/{path.relative_to(folder)}": path.read_bytes() for path in found}


def pack(programs: Path, platform_tag: str, folder: Path) -> str:
    version = re.findall(r'SYSGATE_VERSION "(.*)"', (TOP / "cli/command.h").read_text("utf-8"))[0]
    tag, info = f"py3-none-{platform_tag}", f"sysgate-{version}.dist-info"
    scripts = files_under(programs / "bin", f"sysgate-{version}.data/scripts")
    manual = (TOP / "docs/sdk.md").read_bytes()
    files = {
        **files_under(HERE / "sysgate", "sysgate", "*.py"),
        "sysgate/py.typed": b"",
        **scripts,
        **files_under(programs / "licenses", f"{info}/licenses"),
        f"{info}/licenses/LICENSE": (TOP / "LICENSE").read_bytes(),
        f"{info}/METADATA": METADATA.format(version=version).encode() + manual,
        f"{info}/WHEEL": WHEEL.format(tag=tag).encode(),
    }
    record = "".join(record_line(*file) for file in files.items()) + f"{info}/RECORD,,\n"
    files[f"{info}/RECORD"] = record.encode()

    wheel = folder / f"sysgate-{version}-{tag}.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)  # whose date is fixed, so a wheel can be reproduced
            entry.external_attr = (0o100755 if name in scripts else 0o100644) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return wheel.name


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    """From a checkout, for this machine alone."""
    machine = platform.machine()
    if sys.platform != "linux" or machine not in ("x86_64", "aarch64"):
        sys.exit(f"sysgate runs on Linux, on x86-64 and aarch64; this is {sys.platform}, {machine}")
    if subprocess.call(["make", "-C", os.fspath(TOP), "BUILD=build", "local-programs"]):
        sys.exit("sysgate could not be compiled; its scripts/setup installs what that needs")
    return pack(TOP / "build/sdk/local", f"linux_{machine}", Path(wheel_directory))


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    sys.exit('the sources are packed by "make dist"; build a wheel from those')


if __name__ == "__main__":
    pack(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))
