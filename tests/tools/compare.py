"""Runs the everyday commands of real tools natively and under sysgate, and compares them.

Each file of cases/ is shell, and defines `use`, the commands, and perhaps `set_up`. It gets a
machine of its own (machine.py) with the HOME of home.sh. There `use` runs three times, each in a
new copy of the project: with cold caches and a decider, natively, and with nobody to ask beside the
caches and servers that the native run has left. A line "# notice: TEXT" expects a notice, and
"# busy: TEXT" names what those servers go on writing.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.tools import machine, servers
from tests.tools.machine import HOME

HERE = Path(__file__).parent
PROJECT = HOME / "work/app"
STATE = HOME / ".local/state/sysgate"
QUESTIONS = HOME / ".local/state/questions"
SHOWN = 2000
SECRET = b"dummy-secret"
DECIDER = f"tee -a {QUESTIONS} | jq -c --unbuffered -f /srv/decider.jq"


def survey_home() -> set[str]:
    """Every file outside the project and the state, with its size and time."""
    find = (f"find ~ -path {PROJECT} -prune -o -path {STATE.parent} -prune -o "
            "! -type d -printf '%p %s %T@\\n'")
    return set(machine.run(find).stdout.splitlines())


def files_with_secret() -> list[Path]:
    logs = list(STATE.rglob("*.jsonl"))
    if not logs:
        raise FileNotFoundError(f"{STATE} has no log")
    return [path for path in (*logs, QUESTIONS) if SECRET in path.read_bytes()]


class Case:
    def __init__(self, name: str, verbose: bool):
        self.text = (HERE / "cases" / f"{name}.sh").read_text()
        self.notices = re.findall(r"^# notice: (.*)", self.text, re.MULTILINE)
        self.busy = re.findall(r"^# busy: (.*)", self.text, re.MULTILINE)
        self.verbose = verbose
        self.problems: list[str] = []

    def call(self, function: str, *wrapper: str) -> subprocess.CompletedProcess[str]:
        done = machine.run(f"set_up() {{ :; }}\n{self.text}\n{function}", *wrapper, folder=PROJECT)
        if self.verbose or done.returncode:
            print(f"-- {function}, {'supervised' if wrapper else 'native'}: {done.returncode}\n"
                  f"{done.stdout[-SHOWN:]}{done.stderr[-SHOWN:]}", flush=True)
        if done.returncode:
            self.problems.append(f"{function} ended with status {done.returncode}")
        return done

    def renew_project(self) -> None:
        machine.must_run(f"find {PROJECT} -mindepth 1 -delete; cp -a /tmp/pristine/. {PROJECT}; "
                         f"mkdir -p {QUESTIONS.parent}; : > {QUESTIONS}")

    def supervised(self, *options: str) -> str:
        self.renew_project()
        before = survey_home()
        done = self.call("use", "sysgate", "run", *options, "--")
        self.problems += [f"changed {line}" for line in sorted(survey_home() ^ before)
                          if not any(part in line for part in self.busy)][:10]
        for question in map(json.loads, QUESTIONS.read_text().splitlines()):
            if self.verbose:
                print("-- asked:", question["kind"], question["subject"])
            if not servers.is_about_a_host(question):
                self.problems.append(f"asked: {question['kind']} {question['subject']}")
        self.problems += [line for line in re.findall("sysgate: (?:denied|held) .*", done.stderr)
                          if not any(notice in line for notice in self.notices)]
        self.problems += [f"no notice of {notice}" for notice in self.notices
                          if notice not in done.stderr]
        self.problems += [f"a secret in {path}" for path in files_with_secret()]
        if SECRET.decode() in done.stdout + done.stderr:
            self.problems.append("a secret in the output")
        return done.stdout

    def compare(self) -> None:
        self.call("set_up")
        machine.must_run(f"cp -a {PROJECT} /tmp/pristine")
        cold = self.supervised("--decider", DECIDER)
        self.renew_project()
        native = self.call("use").stdout
        warm = self.supervised("--allow", "connect=*")
        if not native:
            self.problems.append("it prints nothing to compare")
        self.problems += [f"{label}, it printed {output!r}, and natively {native!r}"
                          for label, output in (("cold", cold), ("warm", warm)) if output != native]


def run_inside(options: argparse.Namespace) -> int:
    case = Case(options.tools[0], options.verbose)
    home = (HERE / "home.sh").read_text()
    machine.furnish(options.inside, options.sysgate, options.fetched)
    machine.must_run(home)
    servers.start()
    case.compare()
    if options.then:
        print(machine.run(options.then, folder=PROJECT).stdout)
    for problem in dict.fromkeys(case.problems):
        print(f"     {problem}")
    return bool(case.problems)


def run_apart(tool: str, options: argparse.Namespace) -> bool:
    started = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="sysgate-tools.") as stage:
        passed = subprocess.run([
            *machine.UNSHARE, sys.executable, "-Bm", "tests.tools.compare", "--inside", stage,
            "--sysgate", options.sysgate, "--fetched", options.fetched, "--then", options.then,
            *["--verbose"] * options.verbose, tool], check=False).returncode == 0
    print(f"{'ok  ' if passed else 'FAIL'} {tool} ({time.monotonic() - started:.0f} s)", flush=True)
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sysgate", type=Path, required=True)
    parser.add_argument("--fetched", type=Path, required=True)
    parser.add_argument("--verbose", action="store_true", help="show all output and questions")
    parser.add_argument("--then", default="", help="a shell line to run last, such as sysgate log")
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("tools", nargs="*")
    options = parser.parse_args()
    if options.inside:
        return run_inside(options)

    tools = options.tools or sorted(path.stem for path in HERE.glob("cases/*.sh"))
    passed = sum(run_apart(tool, options) for tool in tools)
    print(f"{passed} passed, {len(tools) - passed} failed")
    return passed < len(tools)


if __name__ == "__main__":
    sys.exit(main())
