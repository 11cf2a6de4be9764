// The Node library, against the real program, in a HOME of each test's own.
"use strict";

const assert = require("node:assert/strict");
const { spawn, spawnSync } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const http = require("node:http");
const path = require("node:path");
const { text } = require("node:stream/consumers");
const nodeTest = require("node:test");
const { inspect } = require("node:util");
const sysgate = require("sysgate");
const { names } = require("./names.json");

const { escape, pattern, run, start } = sysgate;
const TOKEN = "dummy-4f9c0d1e7a";
// It prints the id of a daemon that ignores SIGTERM, and then waits for ever.
const DAEMON = "trap '' TERM; setsid sleep 999 & echo $! > pid; echo $!; cat notes; wait";
const ask = { read: "notes" };

const sh = (script, options) => run(["sh", "-c", script], options);
const daemonLives = () => fs.existsSync(`/proc/${fs.readFileSync("pid", "utf8").trim()}`);

function test(name, body) {
    nodeTest(name, async () => {
        const home = process.env.HOME = fs.mkdtempSync("/tmp/sysgate-sdk-home.");

        fs.mkdirSync(`${home}/project`);
        process.chdir(`${home}/project`);
        fs.writeFileSync("notes", "hello\n");
        await body().finally(() => fs.rmSync(home, { recursive: true, maxRetries: 5 }));
    });
}

test("a command's own status is no error", async () => {
    for (const status of [0, 124, 125, 126, 127])
        assert.equal((await sh(`exit ${status}`)).exitCode, status);
    assert.equal((await sh("kill -USR1 $$")).signal, "SIGUSR1");
    await assert.rejects(sh("echo why >&2; exit 3", { check: true }),
        error => error instanceof sysgate.CommandError && error.result.stderr === "why\n");
});

test("null is no value, and a Map does not pass for no rules", async () => {
    const nulls = { timeout: null, user: null, workspace: null, maxOutput: null, base: null };

    assert.equal((await sh("cat notes", nulls)).stdout, "hello\n");
    await assert.rejects(sh("cat notes", { deny: new Map([["read", "notes"]]) }), TypeError);
    await assert.rejects(sh("sleep 999", { timeout: 10 }), /timeout: 10 ms/);
});

test("errors have types", async () => {
    for (const [name, message, command, options] of [
        ["RulesError", /strct/, ["true"], { base: "strct" }],
        ["StartError", /ENOENT/, ["no-such-program"], {}],
        ["StartError", /no-such-user/, ["true"], { user: "no-such-user" }],
        ["StartError", /no option/, ["true"], { flags: ["--nonsense"] }],
        ["StartError", /missing/, ["true"], { cwd: "missing" }],
        ["TimeoutError", /sleep/, ["sleep", "999"], { timeout: 50 }],
        ["OutputLimitError", /4 bytes/, ["yes"], { maxOutput: 4 }],
        ["AbortError", /abort/, ["true"], { signal: AbortSignal.abort() }],
        ["TypeError", /denny/, ["true"], { denny: ask }],
        ["TypeError", /array/, "true", {}],
    ])
        await assert.rejects(run(command, options), { name, message });
});

test("sections under a command are data", async () => {
    const under = { command: ["a: read=b"], deny: { read: "notes" } };

    fs.writeFileSync("a: read=b", "#!/bin/sh\nread a < notes; echo $a; cat notes", { mode: 0o755 });
    const result = await sh("cat notes; './a: read=b'", { under });
    assert.deepEqual([result.stdout, result.denied.length], ["hello\nhello\n", 1]);
    for (const wrong of [{ deny: {} }, { ...under, allow: {} }, { ...under, ask: new Map() }, "a"])
        await assert.rejects(sh("true", { under: wrong }), TypeError);
});

test("observe stops nothing and takes no secret", async () => {
    const result = await sh("cat notes", { observe: true, deny: { read: "notes" } });
    const secrets = { env: "T", hosts: "localhost", value: TOKEN };

    assert.deepEqual([result.stdout, result.raw.totals.would_stop], ["hello\n", 1]);
    await assert.rejects(sh("true", { observe: "no" }), TypeError);
    await assert.rejects(sh("true", { observe: true, secrets }), /real values/);
});

test("large streams and odd bytes pass", async () => {
    const input = Buffer.alloc(4 << 20, "00ffe90a", "hex");
    const result = await sh("head -c 3000000 /dev/zero >&2; cat", { input });

    assert.ok(result.stdoutBytes.equals(input));
    assert.equal(result.stderrBytes.length, 3000000);
    assert.equal((await sh("head -c 1", { input })).stdout, "\0");

    const deny = { write: Buffer.from("e9", "hex") };
    assert.match((await sh("touch $(printf '\\351')", { deny })).denied[0].subject_hex, /2fe9$/);
});

test("a literal names only itself", async () => {
    const odd = names.map(pair => pair[0]), near = names.map(pair => pair[1]);
    const touch = ["touch", "--", ...odd, ...near];

    await run(touch, { base: "strict", allow: { write: odd } });
    assert.deepEqual(fs.readdirSync(".").sort(), [...odd, "notes"].sort());

    const { denied } = await run(touch, { deny: { write: odd } });
    assert.deepEqual(denied.map(denial => path.basename(denial.subject)), odd);

    odd.forEach(name => fs.writeFileSync(name, name));
    const rewrite = { path: odd.map(name => [pattern(escape(name) + ".from"), name]) };
    const result = await run(["cat", "--", ...odd.map(name => name + ".from")], { rewrite });
    assert.equal(result.stdout, odd.join(""));
});

test("what could be read in two ways is refused", async () => {
    for (const options of [
        { allow: { connect: "*" } },
        { allow: { connect: "a.test\n" } },
        { allow: { request: "* a.test" } },
        { allow: { env: "@credentials" } },
        { allow: { read: JSON.parse(JSON.stringify(pattern("/**"))) } },
        { allow: { "read=/ ;": pattern("x") } },
        { deny: { read: "~/.ssh" } },
        { deny: { read: undefined } },
        { ask: { command: "git push *" } },
        { env: { "A=B": "c" } },
        { secrets: { env: "T", hosts: "a.test b.test", value: TOKEN } },
        { secrets: { env: "T", hosts: "a.test", value: TOKEN + "\0" } },
    ])
        await assert.rejects(sh("touch ran", options),
            error => error instanceof sysgate.RulesError && !inspect(error).includes(TOKEN));
    assert.ok(!fs.existsSync("ran"));
});

test("a secret reaches its host and nothing else", async () => {
    const heard = [];
    const server = http.createServer((request, response) => {
        heard.push(request.headers.authorization);
        response.end();
    }).listen(0, "127.0.0.1").unref();
    await once(server, "listening");

    const url = `http://127.0.0.1:${server.address().port}`;
    const session = new sysgate.Session({ secrets: { env: "KEY", hosts: url, value: TOKEN } });
    const script = `read _; env; curl -s -H "Authorization: Bearer $KEY" ${url}`;
    const child = await session.start(["sh", "-c", script], { stdin: "pipe", env: { A: "${B};" } });
    const words = fs.readFileSync(`/proc/${child.pid}/cmdline`);

    child.stdin.end();
    const result = await child.wait();
    assert.deepEqual(heard, [`Bearer ${TOKEN}`]);
    assert.match(result.stdout, /^A=\$\{B\};$/m);
    assert.ok(!(words + inspect([result, session, child], { depth: 9 })).includes(TOKEN));
    assert.equal(spawnSync("grep", ["-rq", TOKEN, process.env.HOME]).status, 1);
});

test("answers hold", async () => {
    const replies = [true, "allow", { answer: "allow", scope: "run" }];
    const result = await sh("cat notes notes notes notes",
        { ask, onQuestion: async () => replies.shift() });

    assert.deepEqual([result.stdout, replies], ["hello\n".repeat(4), []]);
    for (const reply of [false, undefined, "deny"])
        assert.equal((await sh("cat notes", { ask, onQuestion: () => reply })).denied.length, 1);
});

test("a failing callback or an abort ends the run", async () => {
    const stop = new AbortController();
    let lapsed;

    for (const [name, options] of [
        ["RangeError", { onQuestion: () => { throw new RangeError(); } }],
        ["TypeError", { onQuestion: () => "no" }],
        ["AbortError", { signal: stop.signal, onQuestion: (_, { signal }) => {
            stop.abort();
            return (lapsed = once(signal, "abort"));
        } }],
    ]) {
        await assert.rejects(sh(DAEMON, { ask, ...options }), { name });
        assert.ok(!daemonLives());
    }
    await lapsed;
});

test("an answer that comes after the end loses no result", async () => {
    // It blocks the event loop until the run has ended, and sysgate is a zombie.
    const onQuestion = () => spawnSync("sh", ["-c", `kill ${child.pid}
        until grep -q zombie /proc/${child.pid}/status; do sleep 0.01; done`]).status === 0;
    const child = await start(["sh", "-c", "read _; exec cat notes"],
        { ask, onQuestion, stdin: "pipe" });

    child.stdin.end();
    assert.equal((await child.wait()).signal, "SIGTERM");
});

test("a process has pipes, events and signals", async () => {
    const script = "trap 'exit 7' USR1; read line; echo $line; sleep 999 & wait";
    const child = await start(["sh", "-c", script], { stdin: "pipe", stdout: "pipe" });

    child.stdin.write("ping\n");
    for await (const event of child.events())
        if (String(event.argv) === "sleep,999")
            break;
    child.kill("SIGUSR1");
    assert.equal((await child.wait()).exitCode, 7);
    assert.equal(await text(child.stdout), "ping\n");
});

test("closing ends the run, though its output is unread", async () => {
    const child = await start(["sh", "-c", DAEMON.replace("wait", "yes")], { stdout: "pipe" });

    for await (const event of child.events())
        if (String(event.argv) === "cat,notes")
            break;
    await child.close();
    assert.ok(!daemonLives());
});

test("kill -9 of the caller ends the run", async () => {
    const code = `require(${JSON.stringify(require.resolve("sysgate"))})
        .run(["sh", "-c", ${JSON.stringify(DAEMON)}], { stdout: "inherit", stderr: 1 })`;
    const caller = spawn(process.execPath, ["-e", code], { stdio: ["ignore", "pipe", "inherit"] });

    await once(caller.stdout, "data");
    caller.kill("SIGKILL");
    // The daemon and sysgate both hold this pipe.
    await once(caller.stdout, "end");
    assert.ok(!daemonLives());
});

test("a conflict changes nothing", async () => {
    const result = await sh("echo run >> notes; touch made; echo x > .envrc");

    fs.writeFileSync("notes", "mine\n");
    await assert.rejects(result.undo(), error => error instanceof sysgate.ConflictError &&
        error.conflicts[0].path === path.resolve("notes"));
    await assert.rejects(result.undo({ paths: [] }), TypeError);
    await assert.rejects(result.undo({ dry_run: true }), TypeError);
    assert.ok(fs.existsSync("made"));
    await result.undo({ paths: ["made"] });
    await result.apply();
    assert.deepEqual(fs.readdirSync("."), [".envrc", "notes"]);
    await assert.rejects(async () => (await sh("true", { undo: false })).changes, /saved nothing/);
});

test("a session adds up rules and rewinds", async () => {
    const session = new sysgate.Session({ deny: { write: "a" } });

    await session.run(["touch", "a", "b", "c"], { deny: { write: "b" } });
    await session.run(["rm", "c", "notes"]);
    assert.deepEqual((await session.steps()).map(step => step.changed), [1, 2]);
    assert.match((await session.diff({ step: 2 })).patch, /^-hello$/m);
    await session.undo({ to: 2 });
    assert.deepEqual(fs.readdirSync("."), ["c", "notes"]);

    const server = await session.start(["sleep", "999"]);
    await session.end();
    assert.equal((await server.wait()).signal, "SIGKILL");
});
