"""The work that every runner is timed on."""

import shlex
from pathlib import Path
from typing import NamedTuple

import network

REPOSITORY = shlex.quote(str(Path(__file__).resolve().parents[2]))


class Workload(NamedTuple):
    command: str
    prepare: str = ":"  # a shell line, run once in the workspace
    repeat: int = 1  # short work gets more rounds
    before: str = ""  # a shell line, run before each round and not timed
    online: bool = False  # it needs the servers of network.py, which most peers cut off


# Debian's Python library with its tests, as a git repository and as an archive.
TREE = """cp -R /usr/lib/python3.11 tree && tar cf tree.tar -C tree . && cd tree && git init -q &&
          git add -A && git -c user.name=bench -c user.email=bench -c gc.auto=0 commit -qm tree &&
          sleep 1 && git status > /dev/null"""
SOURCES = f"""mkdir sources && cp -R {REPOSITORY}/base sources && cd sources &&
              echo 'all: $(patsubst %.c,%.o,$(wildcard base/*.c))' > Makefile"""
PACKAGES = f"{REPOSITORY}/tests/bench/packages.py packages"
FLOOR = f"cc -O2 -D_GNU_SOURCE -o floor {REPOSITORY}/tests/fixtures/floor.c"
MODULES = "asyncio, argparse, decimal, email.message, http.server, json, logging, unittest"

BUILD = Workload("make -sB -j2 -C sources CFLAGS='-O2 -D_GNU_SOURCE -I.'", SOURCES)

WORKLOADS = {
    "true": Workload("true", repeat=5),
    "open-loop": Workload("./opens 20000 file", "touch file"),
    "python": Workload(f"python3 -c 'import {MODULES}'", repeat=2),
    "gcc": Workload("gcc -O2 -D_GNU_SOURCE -Isources -c sources/base/path.c -o path.o", SOURCES,
                    repeat=2),
    "build": BUILD,
    "npm-ci": Workload("npm ci --offline --no-audit --no-fund --prefix packages", PACKAGES,
                       before="rm -rf packages/node_modules"),
    "npm": Workload("npm --version", repeat=2),
    # Some peers show other inode numbers, and an index refreshed by them would slow the rest.
    "git-status": Workload("git --no-optional-locks -C tree status", TREE, repeat=2),
    "grep": Workload("grep -rc needle tree", TREE),
    "untar": Workload("sh -c 'mkdir out && tar xf tree.tar --no-same-owner -C out && rm -r out'",
                      TREE),
    "execs": Workload("sh -c 'for i in $(seq 200); do /bin/true; done'"),
    "download": Workload(f"curl -fsS -o /dev/null http://{network.HOST}/gigabyte", online=True),
    "connections": Workload(f"./fetch 1000 {network.HOST}",
                            f"cc -O2 -o fetch {REPOSITORY}/tests/fixtures/fetch.c", online=True),
}

# `make bench WORKLOADS=everyday`
EVERYDAY = ["true", "open-cores", "python", "gcc", "build", "grep", "untar", "execs", "npm-ci"]
