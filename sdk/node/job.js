// One `sysgate run`, held by its tether. sysgate kills the run when that closes, so the run ends
// with this process however that ends.
"use strict";

const { spawn } = require("node:child_process");
const { once } = require("node:events");
const { PassThrough } = require("node:stream");
const { inspect } = require("node:util");
const errors = require("./errors");
const { History, complaint, lines } = require("./history");
const { Result } = require("./result");

const MAX_OUTPUT = 64 << 20;
const TETHER = 3;
const START = "s", START_ASKING = "a";
const LINGER_MILLISECONDS = 1000;

function ignore() {}

/**
 * Being truthy is not enough, or the text "no" would allow.
 * @param {any} reply
 */
function answerOf(reply) {
    if (reply === undefined || reply === null || typeof reply === "boolean")
        return { answer: reply ? "allow" : "deny" };

    const { answer, scope = "once" } = typeof reply === "string" ? { answer: reply } : reply;
    if (!["allow", "deny", "kill"].includes(answer) ||
        !["once", "run", "always", "everywhere"].includes(scope))
        throw new TypeError('an answer is a boolean, "allow", "deny", "kill" or { answer, scope }' +
            `, not ${inspect(reply)}`);
    return { answer, scope };
}

/**
 * An answer may come too late. Node would then destroy the socket, with the result still in it.
 * @param {import("node:stream").Duplex} socket
 */
function outliveFailedWrites(socket) {
    const write = socket._write;

    socket._write = (data, encoding, done) => write.call(socket, data, encoding, () => done());
    socket._writev = undefined;
}

class Job {
    /** @param {import("./plan").Plan} plan */
    constructor(plan) {
        const { signal, maxOutput = MAX_OUTPUT } = plan.options;

        if (signal && signal.aborted)
            throw signal.reason;
        this.command = plan.command;
        this.options = plan.options;
        this.room = maxOutput;
        this.history = new History(plan.program, "", plan.cwd);
        /** @type {Map<number, AbortController>} */
        this.questions = new Map();
        /** @type {{reason: unknown} | undefined} What a callback threw, or an abort's reason. */
        this.thrown = undefined;
        this.overflowed = false;
        this.hasStarted = false;
        /** @type {any} */
        this.lastWord = {};
        this.child = this.spawn(plan);
        /** @type {import("node:stream").Duplex} */
        this.tether = /** @type {any} */ ((this.child.stdio || [])[TETHER]);
        /** @type {Record<string, import("node:stream").Readable | null>} */
        this.pipes = { stdout: null, stderr: null };
        this.announce = ignore;

        const announced = new Promise(resolve => { this.announce = () => resolve(undefined); });
        this.finished = this.tend();
        this.started = Promise.race([announced, this.finished]);
    }

    /** @param {import("./plan").Plan} plan */
    spawn({ program, verb, flags, command, cwd, variables, options }) {
        const { input, stdin = input === undefined ? "ignore" : "pipe" } = options;

        try {
            return spawn(program, [verb, `--tether=${TETHER}`, ...flags, "--", ...command], {
                cwd,
                env: { ...this.history.environment, ...variables },
                stdio: [stdin, options.stdout || "pipe", options.stderr || "pipe", "pipe"],
                // With no controlling terminal, the run can neither ask nor listen on the caller's.
                detached: true,
            });
        } catch (error) {
            throw error instanceof TypeError ? error
                : new errors.StartError(`cannot start sysgate in ${cwd}: ${error}`);
        }
    }

    kill() {
        if (this.tether)
            this.tether.end();
    }

    /** @param {unknown} reason */
    fail(reason) {
        this.thrown = this.thrown || { reason };
        this.kill();
    }

    /** @param {string} text */
    send(text) {
        if (this.tether.writable)
            this.tether.write(text);
    }

    async tend() {
        const { child, options: { input, signal } } = this;
        const abort = () => this.fail(signal && signal.reason);

        if (child.pid === undefined) {
            const [error] = await once(child, "error");
            throw new errors.StartError(`cannot start sysgate in ${this.history.cwd}: ${error}`);
        }
        if (signal)
            signal.addEventListener("abort", abort);
        try {
            const output = [this.collect("stdout"), this.collect("stderr")];
            const ended = Promise.all([once(child, "exit"), this.listen()]);

            if (child.stdin)
                child.stdin.on("error", ignore);
            if (child.stdin && input !== undefined)
                child.stdin.end(input);
            await ended;

            const [stdout, stderr] = await Promise.all(output.map(finish => finish()));
            return await this.conclude(stdout, stderr);
        } finally {
            this.tether.destroy();
            if (signal)
                signal.removeEventListener("abort", abort);
        }
    }

    /**
     * Returns what gives the stream's bytes, once sysgate has ended.
     * @param {"stdout" | "stderr"} name @returns {() => Promise<Buffer>}
     */
    collect(name) {
        const stream = this.child[name];
        /** @type {Buffer[]} */
        const chunks = [];
        let size = 0;

        // When a child exits, Node throws away the output that nobody has begun to read.
        if (stream && this.options[name])
            this.pipes[name] = stream.pipe(new PassThrough()).on("close", () => stream.destroy());
        if (!stream || this.options[name])
            return async () => Buffer.alloc(0);

        const closed = new Promise(resolve => stream.on("close", resolve).on("error", ignore));
        stream.on("data", chunk => {
            chunks.push(chunk);
            size += chunk.length;
            if (size > this.room) {
                this.overflowed = true;
                this.kill();
                stream.destroy();
            }
        });
        return async () => {
            // It may have been handed to an outsider. What is waiting in it is read first.
            const late = setTimeout(setImmediate, LINGER_MILLISECONDS, () => stream.destroy());

            await closed;
            clearTimeout(late);
            return Buffer.concat(chunks, Math.min(size, this.room));
        };
    }

    async listen() {
        outliveFailedWrites(this.tether);
        // An error, as when sysgate left an answer unread, would discard the lines before it.
        const heard = new PassThrough();
        this.tether.on("data", data => heard.write(data));
        this.tether.on("error", ignore).on("close", () => heard.end());

        for await (const line of lines(heard)) {
            let message;
            try {
                message = JSON.parse(line);
            } catch (error) {
                continue; // a question that the run's end cut off
            }
            this.hear(message);
        }
        [...this.questions.keys()].forEach(id => this.withdraw(id));
    }

    /** @param {any} message */
    hear(message) {
        if ("exit" in message || "refused" in message) {
            this.lastWord = message;
        } else if ("run" in message) {
            this.history.operand = message.run;
            this.send(this.options.onQuestion ? START_ASKING : START);
        } else if ("started" in message) {
            this.hasStarted = true;
            this.announce();
        } else if ("withdrawn" in message) {
            this.withdraw(message.withdrawn);
        } else if ("question" in message && !this.thrown) {
            this.ask(message.question);
        }
    }

    /** @param {number} id */
    withdraw(id) {
        const waiting = this.questions.get(id);

        this.questions.delete(id);
        if (waiting)
            waiting.abort();
    }

    /** @param {import("./types").Question & {id: number}} asked */
    async ask({ id, ...question }) {
        const waiting = new AbortController(), { onQuestion = ignore } = this.options;

        this.questions.set(id, waiting);
        try {
            const answer = answerOf(await onQuestion(question, { signal: waiting.signal }));

            if (this.questions.delete(id))
                this.send(JSON.stringify({ id, ...answer }) + "\n");
        } catch (error) {
            if (!waiting.signal.aborted)
                this.fail(error);
        }
    }

    /** @param {Buffer} stdout @param {Buffer} stderr */
    async conclude(stdout, stderr) {
        const word = this.lastWord, name = JSON.stringify(this.command[0]);
        const status = this.child.signalCode || this.child.exitCode;

        if (this.thrown)
            throw this.thrown.reason;
        if (word.refused === "rules")
            throw new errors.RulesError(word.message);
        if (word.refused || !this.hasStarted)
            throw new errors.StartError(word.message || complaint(stderr, status));
        if (!("exit" in word))
            throw new errors.SysgateError(`sysgate itself ended, with the status ${status}`);

        const changes = await this.history.query("diff")
            .then(({ text }) => JSON.parse(text).changes).catch(error => error);
        const result = new Result(this.history, word, stdout, stderr, changes);
        if (word.failure)
            throw new errors.SysgateError(word.failure, result);
        if (word.exec_error)
            throw new errors.StartError(`cannot run ${name}: ${word.exec_error}`, result);
        if (this.overflowed)
            throw new errors.OutputLimitError(`${name} printed over ${this.room} bytes`, result);
        if (word.limit === "time") {
            const { timeout } = this.options, given = timeout ? ` (timeout: ${timeout} ms)` : "";
            throw new errors.TimeoutError(`${name} ran out of time${given}`, result);
        }
        if (this.options.check && word.exit)
            throw new errors.CommandError(`${name} ended with the status ${word.exit}`, result);
        return result;
    }
}

module.exports = { Job };
