// Asks sysgate about a run or a session that it has recorded, and has it undo or apply that.
"use strict";

const { spawn } = require("node:child_process");
const { once } = require("node:events");
const path = require("node:path");
const { buffer } = require("node:stream/consumers");
const { ConflictError, SysgateError } = require("./errors");
const { checkNames, dashed } = require("./plan");
const { listed } = require("./rules");

/** @typedef {import("./types").Change} Change */
/** @typedef {import("./types").Held} Held */

// A run's id is refused if it also names a file here, and in this folder nobody can make one.
const NEUTRAL_FOLDER = "/proc";
const EXIT_INCOMPLETE = 1;

/** @param {Buffer} stderr @param {unknown} status */
function complaint(stderr, status) {
    return stderr.toString().trim() || `sysgate ended with the status ${status}`;
}

/**
 * Not readline, which also ends a line at U+2028, and reads on while its caller does not.
 * @param {import("node:stream").Readable} stream
 */
async function* lines(stream) {
    let rest = "";

    for await (const chunk of stream.setEncoding("utf8")) {
        const parts = chunk.split("\n");

        parts[0] = rest + parts[0];
        rest = parts.pop();
        yield* parts;
    }
}

/** @param {string} what @param {(Change | Held)[]} items */
function incomplete(what, items) {
    const conflicts = items.filter(item => item.status === "conflict");
    const left = items.find(item => item.status !== "due" && item.status !== "done");

    if (conflicts.length)
        return new ConflictError(
            `cannot ${what} ${JSON.stringify(conflicts[0].path)} without losing work`, conflicts);
    return new SysgateError(`cannot ${what} every change` +
        (left ? `; the first is ${JSON.stringify(left.path)}: ${left.status}` : ""));
}

class History {
    /** @param {string} program @param {string} operand @param {string} cwd */
    constructor(program, operand, cwd) {
        this.program = program;
        this.operand = operand;
        this.cwd = cwd;
        // It says where the state folder is, so later changes to it must not count.
        this.environment = { ...process.env };
    }

    /** @param {string[]} words */
    spawn(words) {
        return spawn(this.program, words, {
            cwd: NEUTRAL_FOLDER, env: this.environment, stdio: ["ignore", "pipe", "pipe"],
            detached: true,
        });
    }

    /** @param {string[]} words */
    async call(...words) {
        const child = this.spawn(words);
        const [[status, signal], stdout, stderr] =
            await Promise.all([once(child, "close"), buffer(child.stdout), buffer(child.stderr)]);

        if (status !== 0 && (status !== EXIT_INCOMPLETE || !stdout.length))
            throw new SysgateError(complaint(stderr, signal || status));
        return { isComplete: status === 0, text: stdout.toString() };
    }

    /**
     * @param {string} command
     * @param {{paths?: readonly string[], [flag: string]: unknown}} given
     */
    query(command, { paths, ...given } = {}) {
        const names = listed(paths);
        const flags = Object.entries(given)
            .filter(([, value]) => value !== undefined && value !== false)
            .map(([name, value]) => `--${dashed(name)}${value === true ? "" : `=${value}`}`);

        // To sysgate, either would mean everything.
        if (paths !== undefined && !(names.length && names.every(Boolean)))
            throw new TypeError("paths is empty, or has an empty one; leave it out to mean all");
        return this.call(command, "--json", ...flags, "--", this.operand,
            ...names.map(name => path.resolve(this.cwd, name)));
    }

    /**
     * The log is followed, not streamed, so a reader may be late or slow and lose nothing.
     * @returns {AsyncGenerator<import("./types").Event, void>}
     */
    async *events() {
        const child = this.spawn(["log", "--follow", "--json", "--", this.operand]);
        const ending = Promise.all([once(child, "close"), buffer(child.stderr)]);

        ending.catch(() => {});
        try {
            for await (const line of lines(child.stdout))
                yield JSON.parse(line);

            const [[status, signal], stderr] = await ending;
            if (status !== 0)
                throw new SysgateError(complaint(stderr, signal || status));
        } finally {
            child.kill("SIGKILL");
        }
    }
}

// What can be done with a run or a session.
class Recorded {
    /** @param {History} history */
    constructor(history) {
        this._history = history;
        // It holds the environment, which does not belong in a console.log() or a JSON text.
        Object.defineProperty(this, "_history", { enumerable: false });
    }

    /** @param {import("./types").DiffOptions} options @returns {Promise<import("./types").Diff>} */
    async diff(options = {}) {
        checkNames(options, ["paths", "step"]);
        return JSON.parse((await this._history.query("diff", { ...options, patch: true })).text);
    }

    /** @returns {Promise<import("./types").Step[]>} */
    async steps() {
        return JSON.parse((await this._history.query("steps")).text);
    }

    /** @param {import("./types").UndoOptions} options @returns {Promise<Change[]>} */
    async undo(options = {}) {
        checkNames(options, ["paths", "to", "force", "dryRun"]);

        const { isComplete, text } = await this._history.query("undo", { ...options, yes: true });
        const { changes } = JSON.parse(text);
        if (!isComplete && !options.dryRun)
            throw incomplete("undo", changes);
        return changes;
    }

    /** @param {import("./types").ApplyOptions} options @returns {Promise<Held[]>} */
    async apply(options = {}) {
        checkNames(options, ["paths", "force", "dryRun"]);

        const { isComplete, text } = await this._history.query("apply", { ...options, yes: true });
        const held = text.trimEnd().split("\n").flatMap(run => JSON.parse(run).held);
        if (!isComplete && !options.dryRun)
            throw incomplete("apply", held);
        return held;
    }
}

module.exports = { History, Recorded, complaint, lines };
