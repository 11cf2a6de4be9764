#!/usr/bin/python3 -B
"""Makes an npm project whose lock file names 200 local tarballs, of 40 files each."""

import io
import json
import random
import subprocess
import sys
import tarfile
from pathlib import Path

PACKAGES = 200
FILES = 40


def write_package(path, name, chance):
    files = {"package.json": json.dumps({"name": name, "version": "1.0.0"})}
    for i in range(FILES - 1):
        files[f"lib/part{i % 4}/module{i}.js"] = "".join(
            f"exports.value{line} = {chance.getrandbits(48)};\n"
            for line in range(chance.randrange(10, 250)))
    with tarfile.open(path, "w:gz", compresslevel=1) as archive:
        for inner, text in files.items():
            entry = tarfile.TarInfo(f"package/{inner}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))


def main():
    project, chance = Path(sys.argv[1]), random.Random(1)
    tarballs = {f"package{i}": f"tarballs/{i}.tgz" for i in range(PACKAGES)}
    (project / "tarballs").mkdir(parents=True)
    for name, path in tarballs.items():
        write_package(project / path, name, chance)
    (project / "package.json").write_text(json.dumps(
        {"name": "bench", "dependencies": {name: f"file:{path}" for name, path in tarballs.items()}}))
    subprocess.run(["npm", "install", "--offline", "--package-lock-only", "--no-audit", "--no-fund"],
                   cwd=project, check=True, stdout=subprocess.DEVNULL)


if __name__ == "__main__":
    main()
