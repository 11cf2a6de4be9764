// Runs commands under sysgate's rules, and tells what they were denied and what they changed.
// types.d.ts describes what is exported.
"use strict";

const { randomBytes } = require("node:crypto");
const path = require("node:path");
const {
    SysgateError, RulesError, StartError, TimeoutError, OutputLimitError, CommandError,
    ConflictError,
} = require("./errors");
const { History, Recorded } = require("./history");
const { Job } = require("./job");
const { Plan, checkNames, program } = require("./plan");
const { escape, pattern } = require("./rules");

/** @typedef {import("./types").Options} Options */
/** @typedef {import("./types").Session} SessionType */

/** @param {Plan} plan @returns {Promise<import("./types").Result>} */
async function finish(plan) {
    plan.collectPipes();

    const job = new Job(plan);
    await job.started;
    return job.finished;
}

/** @param {Plan} plan @returns {Promise<import("./types").Process>} */
async function begin(plan) {
    const job = new Job(plan);
    await job.started;

    const stdin = plan.options.stdin ? job.child.stdin : null, { stdout, stderr } = job.pipes;
    let isAwaited = false;
    return {
        id: job.history.operand,
        pid: Number(job.child.pid),
        stdin,
        stdout,
        stderr,
        events: () => job.history.events(),
        wait() {
            isAwaited = true;
            return job.finished;
        },
        kill(signal = "SIGKILL") {
            if (signal === "SIGKILL")
                job.kill();
            else
                job.child.kill(signal);
        },
        async close() {
            job.kill();
            [stdin, stdout, stderr].forEach(pipe => pipe && pipe.destroy());
            await job.finished.catch(error => {
                if (!isAwaited && (job.thrown || error instanceof StartError))
                    throw error;
            });
        },
    };
}

/** @type {typeof import("./types").run} */
const run = async (command, options = {}) => finish(new Plan(command, options));

/** @type {typeof import("./types").start} */
const start = async (command, options = {}) => begin(new Plan(command, options));

/** @implements {SessionType} */
class Session extends Recorded {
    /** @param {Options & {name?: string}} given */
    constructor({ name: named, ...options } = {}) {
        const name = named || options.session || `node-${randomBytes(8).toString("hex")}`;
        const cwd = path.resolve(options.cwd || ".");

        checkNames(options);
        super(new History(program(), `session:${name}`, cwd));
        this.name = name;
        // In a closure, since the options may hold secrets.
        this._plan = (/** @type {readonly string[]} */ command, /** @type {Options} */ more) =>
            new Plan(command, { ...options, cwd }, more, { session: name });
    }

    /** @param {readonly string[]} command @param {Options} options */
    async run(command, options = {}) {
        return finish(this._plan(command, options));
    }

    /** @param {readonly string[]} command @param {Options} options */
    async start(command, options = {}) {
        return begin(this._plan(command, options));
    }

    async end() {
        /** @type {{name: string}[]} */
        const known = JSON.parse((await this._history.call("sessions", "--json")).text);

        if (known.some(session => session.name === this.name))
            await this._history.call("sessions", `--end=${this.name}`);
    }
}

module.exports = {
    run, start, Session, pattern, escape, program, SysgateError, RulesError, StartError,
    TimeoutError, OutputLimitError, CommandError, ConflictError,
};
