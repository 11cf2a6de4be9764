"""Where benchmarks run: a throwaway HOME and workspace, and the runners that are compared."""

import contextlib
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import time

import network

SYSGATE = "{sysgate} run --quiet --allow connect=" + network.HOST + ":80"

# What goes before a command. {state} is a folder that is emptied after each run.
RUNNERS = {
    "native": "",
    "sysgate": SYSGATE + " --",
    "--fast": SYSGATE + " --base fast --fast --",
    "--no-undo": SYSGATE + " --no-undo --",
    # xargs stands for the agent: it starts the workload, which is then under a section.
    "beside": SYSGATE + " -- xargs",
    "under": SYSGATE + " -r {state}/../under.ini -- xargs",
    # For open-loop, grep and execs: see tests/fixtures/floor.c.
    "floor": "./floor {state}/floor",
    "strace": "strace -f --seccomp-bpf -e trace=%file,%network,%process -o {state}/trace",
    "proot": "proot",
    "gVisor": "runsc --root {state} --rootless --network=none do --force-overlay=false",
    "bwrap": "bwrap --dev-bind / / --unshare-all",
    "firejail": "firejail --quiet --noprofile",
}

UNDER = """[deny under xargs]
env = AGENT_KEY
connect = api.agent.test
read = ~/.agent/*
    !~/.agent/skills
write = ~/.agent
    /**/@maker/agent
"""


@contextlib.contextmanager
def busy_cores():
    """Leaves the work one processor, though it is free to try the others."""
    loops = [subprocess.Popen(["sh", "-c", "while :; do :; done"])
             for _ in range(len(os.sched_getaffinity(0)) - 1)]
    try:
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()


class Lab:
    def __init__(self, root, sysgate, probes, rounds):
        self.sysgate = sysgate.resolve()
        self.rounds = rounds
        self.state = root / "home/state"
        self.workspace = root / "home/project"
        self.environment = {
            "PATH": "/usr/bin:/bin",
            "HOME": str(root / "home"),
            "XDG_STATE_HOME": str(self.state),
            "NPM_CONFIG_UPDATE_NOTIFIER": "false",
        }
        self.prepared = set()
        shutil.copytree(probes, self.workspace, ignore=shutil.ignore_patterns("*.[od]"))
        (root / "home/under.ini").write_text(UNDER)

    def shell(self, line):
        subprocess.run(line, shell=True, check=True, cwd=self.workspace, env=self.environment)

    def prepare(self, line):
        if line not in self.prepared:
            self.prepared.add(line)
            self.shell(line)

    def start(self, prefix, command, **streams):
        shutil.rmtree(self.state / "sysgate/runs", ignore_errors=True)
        self.state.mkdir(exist_ok=True)
        words = [word.format(sysgate=self.sysgate, state=self.state) for word in prefix.split()]
        began = time.perf_counter()
        return subprocess.Popen(words + shlex.split(command), cwd=self.workspace,
                                env=self.environment, **streams), began

    def time_once(self, prefix, command, before=None):
        if before:
            self.shell(before)
        process, began = self.start(prefix, command, stdin=subprocess.DEVNULL,
                                    stdout=subprocess.DEVNULL)
        if process.wait() != 0:
            sys.exit(f"bench: {shlex.join(process.args)} ended with status {process.returncode}")
        return time.perf_counter() - began

    def interleave(self, cases, repeat=1, before=None, most_rounds=sys.maxsize):
        """Times each (prefix, command) in turn, round after round; the first warms the caches."""
        table = [{name: self.time_once(*case, before) for name, case in cases.items()}
                 for _ in range(min(self.rounds * repeat, most_rounds) + 1)]
        return {name: [row[name] for row in table[1:]] for name in cases}

    def medians(self, cases, **options):
        return {name: statistics.median(seconds)
                for name, seconds in self.interleave(cases, **options).items()}
