// A run that has ended.
"use strict";

const { signals } = require("node:os").constants;
const { Recorded } = require("./history");

/** @typedef {import("./types").Change} Change */

class Result extends Recorded {
    /**
     * @param {import("./history").History} history
     * @param {any} raw
     * @param {Buffer} stdout
     * @param {Buffer} stderr
     * @param {Change[] | Error} changes
     */
    constructor(history, raw, stdout, stderr, changes) {
        super(history);
        const named = Object.entries(signals).find(([, number]) => number === raw.signal);

        this.id = raw.id;
        this.log = raw.log;
        this.exitCode = raw.exit;
        this.signal = named ? named[0] : raw.signal && `SIG${raw.signal}`;
        this.limit = raw.limit;
        this.stdout = stdout.toString();
        this.stderr = stderr.toString();
        this.denied = raw.denied;
        this.held = raw.held;
        this.changes = Array.isArray(changes) ? changes : [];
        this.stdoutBytes = stdout;
        this.stderrBytes = stderr;
        this.raw = raw;
        for (const name of ["stdoutBytes", "stderrBytes", "raw"])
            Object.defineProperty(this, name, { enumerable: false });
        if (!Array.isArray(changes))
            Object.defineProperty(this, "changes", { enumerable: false, get() { throw changes; } });
    }

    events() {
        return this._history.events();
    }
}

module.exports = { Result };
