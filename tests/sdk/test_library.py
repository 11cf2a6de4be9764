"""The Python library, against the real program, in a HOME of each test's own."""

import asyncio
import http.server
import json
import os
import re
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import unittest
from pathlib import Path

import sysgate
from sysgate import PIPE, Answer, Secret, aio, escape, pattern

HERE = Path(__file__).resolve().parent
NAMES = json.loads((HERE / "names.json").read_text())["names"]
TOKEN = "dummy-4f9c0d1e7a"
# It prints the id of a daemon that ignores SIGTERM, and then waits for ever.
DAEMON = "trap '' TERM; setsid sleep 999 >/dev/null 2>&1 & echo $! > pid; echo $!; cat notes; wait"


def sh(script, **options):
    return sysgate.run(["sh", "-c", script], **options)


class InProject:
    def setUp(self):
        self.home = Path(tempfile.mkdtemp(prefix="sysgate-sdk-home.")).resolve()
        self.addCleanup(shutil.rmtree, self.home)
        self.project = self.home / "project"
        self.project.mkdir()
        os.environ["HOME"] = str(self.home)
        os.chdir(self.project)
        Path("notes").write_text("hello\n")

    def assert_daemon_is_gone(self):
        self.assertFalse(Path("/proc", Path("pid").read_text().strip()).exists())


class Running(InProject, unittest.TestCase):
    def test_a_commands_own_status_is_no_error(self):
        for status in (0, 124, 125, 126, 127):
            self.assertEqual(sh(f"exit {status}").returncode, status)
        self.assertEqual(sh("kill -USR1 $$").returncode, -signal.SIGUSR1)
        with self.assertRaises(sysgate.CommandError) as caught:
            sh("echo why >&2; exit 3", check=True)
        self.assertEqual(caught.exception.result.stderr, "why\n")

    def test_errors_have_types(self):
        for error, text, command, options in [
            (sysgate.RulesError, "strct", ["true"], {"base": "strct"}),
            (sysgate.RulesError, "memory", ["true"], {"limits": {"memory": "much"}}),
            (sysgate.RulesError, "not set", ["true"], {"secrets": Secret("NO", hosts="localhost")}),
            (sysgate.StartError, "ENOENT", ["no-such-program"], {}),
            (sysgate.StartError, "EACCES", ["true"], {"deny": {"command": "true"}}),
            (sysgate.StartError, "no-such-user", ["true"], {"user": "no-such-user"}),
            (sysgate.StartError, "no-folder", ["true"], {"flags": ["--log=no-folder/log"]}),
            (sysgate.StartError, "no option", ["true"], {"flags": ["--nonsense"]}),
            (sysgate.StartError, "missing", ["true"], {"cwd": "missing"}),
            (TypeError, "denny", ["true"], {"denny": {"read": "notes"}}),
            (TypeError, "list of words", "true", {}),
        ]:
            with self.subTest(text), self.assertRaisesRegex(error, text):
                sysgate.run(command, **options)

    def test_sections_under_a_command_are_data(self):
        Path("a: read=b").write_text('#!/bin/sh\nread line < notes; echo $line; cat notes\n')
        os.chmod("a: read=b", 0o755)
        under = {"command": ["a: read=b"], "deny": {"read": "notes"}}
        result = sh("cat notes; './a: read=b'", under=[under])
        self.assertEqual((result.stdout, len(result.denied)), ("hello\nhello\n", 1))
        for wrong in ({"deny": {}}, {**under, "allow": {}}, "make"):
            with self.assertRaises(TypeError):
                sh("true", under=wrong)

    def test_observe_stops_nothing_and_takes_no_secret(self):
        result = sh("cat notes", observe=True, deny={"read": "notes"})
        self.assertEqual(result.stdout, "hello\n")
        self.assertEqual([each["op"] for each in result.events() if "would" in each], ["open"])
        with self.assertRaises(TypeError):
            sh("true", observe="no")
        with self.assertRaisesRegex(sysgate.RulesError, "real values"):
            sh("true", observe=True, secrets=Secret("T", hosts="localhost", value=TOKEN))

    def test_large_streams_and_odd_bytes_pass(self):
        data = bytes(range(256)) * 16384
        result = sh("tee /dev/stderr", input=data)
        self.assertTrue(result.stdout_bytes == result.stderr_bytes == data)
        self.assertEqual(sh("head -c 2", input=data).stdout, "\0\1")

    def test_output_has_a_cap(self):
        self.assertEqual(sh("printf 1234", max_output=4).stdout, "1234")
        with self.assertRaises(sysgate.OutputLimitError) as caught:
            sh("yes; sleep 999", max_output=4)
        self.assertEqual(caught.exception.result.stdout, "y\ny\n")

    def test_names_that_are_not_utf8_survive(self):
        name = os.fsdecode(b"caf\xe9")
        script = 'printf "\\351\\n" > "$0"; touch "$0-no"; mkdir "$0.d"; echo x > "$0.d/.envrc"'
        result = sysgate.run(["sh", "-c", script, name], deny={"write": b"caf\xe9-no"})
        self.assertEqual(result.denied[0].subject, f"{self.project}/{name}-no")
        self.assertEqual(result.changes[0].path, f"{self.project}/{name}")
        self.assertEqual(result.held[0].path, f"{self.project}/{name}.d/.envrc")
        self.assertIn("+\udce9", result.diff().patch)
        result.undo([name])
        self.assertFalse(os.path.exists(name))

    def test_variables_reach_only_the_command(self):
        value = "~/${HOME} ; \"x\"\n\\"
        result = sysgate.run(["env", "-0"], env={"ODD": value, "EMPTY": "", "HOME": "/nowhere"})
        found = dict(each.split("=", 1) for each in result.stdout.split("\0")[:-1])
        self.assertEqual([found["ODD"], found["EMPTY"], found["HOME"]], [value, "", "/nowhere"])
        self.assertNotIn("SYSGATE_VALUE", result.stdout)
        self.assertTrue(result.log.startswith(str(self.home)))

    def test_a_process_has_pipes_events_and_signals(self):
        script = "trap 'exit 7' USR1; read line; echo $line; cat notes; sleep 999 & wait"
        with sysgate.start(
            ["sh", "-c", script], stdin=PIPE, stdout=PIPE, deny={"read": "notes"}
        ) as process:
            process.stdin.write(b"ping\n")
            process.stdin.flush()
            self.assertEqual(process.stdout.readline(), b"ping\n")
            next(each for each in process.events() if each.get("argv") == ["sleep", "999"])
            self.assertIsNone(process.poll())
            process.send_signal(signal.SIGUSR1)
            result = process.wait()
        self.assertEqual(result.returncode, 7)
        self.assertIn("Permission denied", result.stderr)
        events = list(result.events())
        self.assertEqual([each["seq"] for each in events], list(range(len(events))))
        self.assertEqual(events[-1]["op"], "end")


class Rules(InProject, unittest.TestCase):
    def test_a_literal_names_only_itself(self):
        odd, near = [name for name, _ in NAMES], sorted({name for _, name in NAMES})
        result = sysgate.run(["touch", "--", *odd, *near], base="strict", allow={"write": odd})
        self.assertEqual(sorted(os.listdir()), sorted(odd + ["notes"]))
        self.assertEqual(len(result.denied), len(near))

        result = sysgate.run(["touch", "--", *odd, *near], deny={"write": map(Path, odd)})
        self.assertEqual(sorted(os.listdir()), sorted(odd + near + ["notes"]))
        self.assertEqual([os.path.basename(each.subject) for each in result.denied], odd)

    def test_both_sides_of_a_rewrite_are_literal(self):
        for name, _ in NAMES:
            Path(name).write_text(name)
        pairs = [(pattern(escape(f"{name}.from")), name) for name, _ in NAMES]
        sources = [f"{name}.from" for name, _ in NAMES]
        result = sysgate.run(["cat", "--", *sources], rewrite={"path": pairs})
        self.assertEqual(result.stdout, "".join(name for name, _ in NAMES))

    def test_a_commands_words_are_literal(self):
        rules = {"command": [["ls", "a b", "*", ""], "cat notes"]}
        result = sh("ls 'a b' other ''; ls a b; ls 'a b' '*' ''; cat notes", deny=rules)
        self.assertEqual([each.kind for each in result.denied], ["command"] * 2)

    def test_what_could_be_read_in_two_ways_is_refused(self):
        for options in [
            {"allow": {"connect": "*"}},
            {"allow": {"connect": "a.test\n"}},
            {"allow": {"connect": "10.0.0.0/8"}},
            {"allow": {"request": "* a.test"}},
            {"allow": {"env": "@credentials"}},
            {"allow": {"read=/ ;": pattern("x")}},
            {"allow": {"read": ""}},
            {"allow": {"read": "a\0b"}},
            {"allow": {"read": pattern("a\nread = /")}},
            {"deny": {"read": "~/.ssh"}},
            {"deny": {"read": Path("*.pem")}},
            {"ask": {"command": "git push *"}},
            {"base": "${LANG}"},
            {"env": {"A=B": "c"}},
            {"secrets": Secret("T", hosts="a.test b.test", value=TOKEN)},
            {"secrets": Secret("LD_PRELOAD", hosts="a.test", value=TOKEN)},
        ]:
            with self.subTest(options), self.assertRaises(sysgate.RulesError):
                sh("touch ran", **options)
        self.assertFalse(os.path.exists("ran"))

    def test_a_secret_reaches_its_host_and_nothing_else(self):
        heard = []

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                heard.append(self.headers["Authorization"])
                self.send_response_only(204)
                self.end_headers()

        with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            host = f"127.0.0.1:{server.server_port}"
            secret = Secret("API_TOKEN", hosts=f"http://{host}", value=TOKEN)
            script = f"""read _; env; for path in /no /yes; do
                curl -s -H "Authorization: Bearer $API_TOKEN" {host}$path; done"""
            with sysgate.start(
                ["sh", "-c", script], stdin=PIPE, secrets=secret,
                deny={"request": f"GET {host}/no"},
            ) as process:
                arguments = Path(f"/proc/{process.pid}/cmdline").read_text()
                process.stdin.close()
                result = process.wait()
            server.shutdown()
        self.assertEqual(heard, [f"Bearer {TOKEN}"])
        self.assertEqual([each.kind for each in result.denied], ["request"])
        self.assertNotIn(TOKEN, arguments + result.stdout + repr(secret))
        self.assertEqual(subprocess.call(["grep", "-rq", TOKEN, self.home]), 1)

    def test_a_value_cannot_be_mistaken_for_a_host(self):
        self.assertRaises(TypeError, Secret, "API_TOKEN", TOKEN)
        self.assertRaisesRegex(TypeError, "Secret", sh, "true", secrets={"API_TOKEN": TOKEN})

    def test_a_files_secret_is_replaced(self):
        Path("~odd -> ; x").mkdir()
        Path("~odd -> ; x/.netrc").write_text(f"machine localhost login me password {TOKEN}\n")
        result = sh("cat ./*/.netrc", secrets=Secret(file="~odd -> ; x/.netrc"))
        self.assertIn("login me password ", result.stdout)
        self.assertNotIn(TOKEN, result.stdout)

    def test_an_ssh_secret_lends_an_agent(self):
        code = """if True:
            import sysgate
            command = ["sh", "-c", "ssh-add -l; cat ~/.ssh/id_ed25519"]
            sysgate.run(command, secrets=sysgate.Secret(ssh="localhost"), stdout=None)"""
        script = """mkdir ~/.ssh; key=~/.ssh/id_ed25519; ssh-keygen -qN '' -t ed25519 -f $key
            echo localhost $(cat $key.pub) > ~/.ssh/known_hosts; ssh-add -q $key && "$@" """
        printed = subprocess.check_output(
            ["ssh-agent", "sh", "-c", script, "sh", sys.executable, "-c", code], text=True)
        self.assertIn("(ED25519)", printed)
        self.assertNotIn("PRIVATE", printed)

    def test_an_iterators_rules_hold_for_a_whole_session(self):
        with sysgate.Session(deny={"read": Path().glob("note?")}) as session:
            self.assertEqual([session.run(["cat", "notes"]).stdout for _ in "12"], ["", ""])


class Installed(InProject, unittest.TestCase):
    """The packages' layouts, in the workspace."""

    def install(self, folder):
        Path(folder).mkdir(parents=True)
        for name in ("sysgate", "sysgate-sh", "sysgate-bash"):
            shutil.copy(sysgate.program() if name == "sysgate" else "/bin/true", f"{folder}/{name}")

    def assert_kept(self, caller, kept, free):
        script = 'for f; do mkdir -p "${f%/*}"; rm -f "$f"; echo >> "$f" && echo "$f"; done; true'
        environment = {"HOME": str(self.home), "PATH": os.environ["PATH"]}
        written = subprocess.check_output(
            [*caller, "sh", "-c", script, "sh", *kept, free], env=environment, text=True)
        self.assertEqual(written.splitlines(), [free])

    def test_a_run_cannot_change_the_wheel(self):
        top = "odd [a]{b,c}*"
        site = f"{top}/lib/python3.9/site-packages"
        self.install(f"{top}/bin")
        shutil.copytree(HERE / "sysgate", f"{site}/sysgate")
        Path(site, "sysgate-1.dist-info").mkdir()
        Path(site, "sysgate-1.dist-info/RECORD").write_text("../../../bin/sysgate,,\n")
        caller = [sys.executable, "-c", f"import sys; sys.path[0] = {site!r}; import sysgate\n"
                  "sysgate.run(sys.argv[1:], stdout=None)"]
        inside = ["sysgate/_job.py", "sysgate/__pycache__/a.pyc", "sysgate-1.dist-info/RECORD",
                  "bin/sysgate"]
        kept = [f"{site}/{name}" for name in inside] + [f"{top}/bin/sysgate-bash"]
        self.assert_kept(caller, kept, f"{site}/other/a.py")

        shutil.copytree(f"{site}/sysgate-1.dist-info", f"{site}/sysgate-0.dist-info")
        refused = subprocess.run([*caller, "true"], env={}, stderr=PIPE, text=True)
        self.assertIn("more than one", refused.stderr)

    def test_a_run_cannot_change_the_npm_package(self):
        real = "node_modules/.pnpm/sysgate@1/node_modules/sysgate"
        caller = ["node", "-e", "require('sysgate').run(process.argv.slice(1), {stdout: 1})"]
        inside = ["package.json", "sdk/node/job.js", "sdk/node/bin/sysgate-sh"]
        kept = [f"node_modules/sysgate/{name}" for name in inside]
        for package in ("node_modules/sysgate", real):
            self.setUp()
            shutil.copytree(HERE / "node_modules/sysgate", package)
            self.install(f"{package}/sdk/node/bin")
            if package == real:
                os.symlink(self.project / real, "node_modules/sysgate")
            os.mkdir("node_modules/.bin")
            os.symlink("../sysgate/sdk/node/bin/sysgate-sh", "node_modules/.bin/sysgate-sh")
            links = ["node_modules/.bin/sysgate-sh", "node_modules/sysgate"]
            self.assert_kept(caller, kept + links, "node_modules/.bin/other")


class Asking(InProject, unittest.TestCase):
    def ask(self, script, callback, **options):
        return sh(script, ask={"read": "notes"}, on_question=callback, **options)

    def test_answers_hold(self):
        replies = [True, "allow", Answer("allow", scope="run")]
        result = self.ask("cat notes notes notes notes", lambda _: replies.pop(0))
        self.assertEqual((result.stdout, replies), ("hello\n" * 4, []))
        for reply in (False, None, "deny"):
            self.assertEqual(self.ask("cat notes", lambda _: reply).denied[0].kind, "read")
        self.assertEqual(self.ask("cat notes; sleep 999", lambda _: "kill").returncode, -9)
        self.assertEqual(self.ask("cat notes", None).returncode, 1)

    def test_a_questions_text_is_only_text(self):
        word, asked = os.fsdecode(b'\xe9"}}\n{"exit": 0}\n'), []
        result = sysgate.run(["cat", "notes", word], ask={"read": "notes"},
                             on_question=asked.append)
        self.assertEqual((result.returncode, result.stdout), (1, ""))
        self.assertEqual(asked[0].argv[2][1:], word[1:])

    def test_a_failing_callback_ends_the_run(self):
        for error, callback in [(ZeroDivisionError, lambda _: 1 / 0), (TypeError, lambda _: "no")]:
            with self.assertRaises(error):
                self.ask(DAEMON, callback)
            self.assert_daemon_is_gone()

    def test_a_stuck_callback_does_not_hold_up_the_timeout(self):
        release = threading.Event()
        self.addCleanup(release.set)
        with self.assertRaises(sysgate.TimeoutExpired) as caught:
            self.ask("cat notes", lambda _: release.wait(), timeout=0.3)
        self.assertEqual(caught.exception.result.limit, "time")


class Lifetime(InProject, unittest.TestCase):
    def test_leaving_the_block_ends_the_run(self):
        with sysgate.start(["sh", "-c", DAEMON], stdout=PIPE) as process:
            process.stdout.readline()
        self.assert_daemon_is_gone()

    def test_ctrl_c_ends_the_run(self):
        def interrupt(_):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

        self.addCleanup(signal.signal, signal.SIGINT, signal.getsignal(signal.SIGINT))
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with self.assertRaises(KeyboardInterrupt):
            sh(DAEMON, ask={"read": "notes"}, on_question=interrupt)
        self.assert_daemon_is_gone()

    def test_kill_9_ends_the_run_though_a_fork_lives(self):
        code = f"""if True:
            import os, sys, sysgate
            process = sysgate.start(["sh", "-c", {DAEMON!r}], stdout=sysgate.PIPE)
            daemon = int(process.stdout.readline())
            if not os.fork():
                print(daemon, process.pid, flush=True)
            os.read(0, 1)"""
        command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", code]
        with subprocess.Popen(command, stdin=PIPE, stdout=PIPE) as caller:
            watched = [os.pidfd_open(int(pid)) for pid in caller.stdout.readline().split()]
            caller.kill()
            self.assertEqual(len(watched), 2)
            for pidfd in watched:
                self.assertTrue(select.select([pidfd], [], [], 60)[0])
                os.close(pidfd)

    def test_a_killed_supervisor_is_an_error(self):
        with sysgate.start(["sleep", "999"]) as process:
            os.kill(process.pid, signal.SIGKILL)
            self.assertRaisesRegex(sysgate.SysgateError, "itself ended", process.wait)


class Undoing(InProject, unittest.TestCase):
    def test_a_conflict_changes_nothing(self):
        result = sh("echo run >> notes; touch made")
        Path("notes").write_text("mine\n")
        Path(result.id).touch()
        with self.assertRaises(sysgate.ConflictError) as caught:
            result.undo()
        self.assertEqual([each.path for each in caught.exception.conflicts],
                         [f"{self.project}/notes"])
        self.assertRaises(ValueError, result.undo, [])
        self.assertEqual([each.status for each in result.undo(dry_run=True)], ["due", "conflict"])
        self.assertTrue(os.path.exists("made"))
        result.undo(force=True)
        self.assertEqual(Path("notes").read_text(), "hello\n")

    def test_unknown_changes_do_not_pass_for_none(self):
        with self.assertRaisesRegex(sysgate.SysgateError, "saved nothing"):
            sh("touch made", undo=False).changes

    def test_a_session_adds_up_rules_and_rewinds(self):
        with sysgate.Session():
            pass
        with sysgate.Session(deny={"write": "a"}) as session:
            session.run(["touch", "a", "b", "c"], deny={"write": "b"})
            session.run(["sh", "-c", "rm c; echo x > .envrc"])
            first, second = session.steps()
            self.assertEqual((len(first.denials), second.held), (2, 1))
            session.undo(to=2)
            self.assertEqual([each.status for each in session.apply()], ["done"])
            server = session.start(["sleep", "999"])
        self.assertEqual(server.wait().returncode, -9)
        self.assertEqual(sorted(os.listdir()), [".envrc", "c", "notes"])


class Asyncio(InProject, unittest.IsolatedAsyncioTestCase):
    async def test_pipes_events_and_async_answers(self):
        async def decide(question):
            await asyncio.sleep(0)
            return question.argv == ["cat", "notes", "-"]

        async with await aio.start(
            ["cat", "notes", "-"], stdin=PIPE, stdout=PIPE, ask={"read": "notes"},
            on_question=decide,
        ) as process:
            self.assertEqual(await process.stdout.readline(), b"hello\n")
            events = process.events()
            self.assertEqual((await events.__anext__())["op"], "start")
            await events.aclose()
            process.stdin.write(b"x" * 1000000)
            process.stdin.close()
            self.assertEqual(len(await process.stdout.read()), 1000000)
            answers = [each["answer"] async for each in process.events() if "answer" in each]
            self.assertEqual((answers, (await process.wait()).returncode), (["allow"], 0))

    async def test_cancelling_ends_the_run_and_its_question(self):
        asked, dropped = asyncio.Event(), asyncio.Event()

        async def decide(_):
            asked.set()
            try:
                await asyncio.Future()
            finally:
                dropped.set()

        task = asyncio.ensure_future(
            aio.run(["sh", "-c", DAEMON], ask={"read": "notes"}, on_question=decide)
        )
        await asked.wait()
        task.cancel()
        with self.assertRaises(asyncio.CancelledError):
            await task
        self.assert_daemon_is_gone()
        await dropped.wait()

    async def test_errors_and_sessions(self):
        with self.assertRaises(sysgate.RulesError):
            await aio.start(["true"], base="strct", stdout=PIPE)
        with self.assertRaises(ZeroDivisionError):
            await aio.run(["cat", "notes"], ask={"read": "notes"}, on_question=lambda _: 1 / 0)
        async with aio.Session() as session:
            await session.run(["rm", "notes"])
            self.assertEqual([step.command for step in await session.steps()], ["rm notes"])
            await session.undo(to=1)
        self.assertTrue(os.path.exists("notes"))


class Manual(InProject, unittest.TestCase):
    def test_every_example_prints_what_is_shown(self):
        page = (HERE / "sdk.md").read_text()
        examples = re.findall(r"```(python|js)\n((?s:.*?))```\n\n((?:    .*\n)+)", page)
        self.assertEqual(2 * len(examples), page.count("```"))
        for language, code, shown in examples:
            with self.subTest(code):
                self.setUp()
                os.symlink(HERE / "node_modules", self.home / "node_modules")
                command = [sys.executable] if language == "python" else [
                    "node", "--input-type=module"]
                printed = subprocess.run(command, input=code, stdout=PIPE, text=True, check=True)
                self.assertEqual(printed.stdout, re.sub(r"(?m)^    ", "", shown))
