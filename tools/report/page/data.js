/* Reads the data that page.c wrote, and selects from it. */
/* exported FLAGS, readSummary, Records */
/* global byId */
"use strict";

/**
 * @typedef {{seq: number, action: string, subject: string, obstacle: ?string}} Evidence
 * @typedef {{process: ?number, pid: ?number, command: ?string, cwd: ?string}} Identity
 * @typedef {Identity & {title: string, happened: boolean, stack: ?string,
 *     records: Evidence[]}} Finding
 * @typedef {Identity & {process: number, command: string, parent: ?number, parent_known: boolean,
 *     exe: ?string, exe_hash: ?string, under: string[],
 *     exit: ?number, signal: ?number,
 *     counts: Object<string, number>, names: Object<string, string[]>}} Process
 * @typedef {{id: ?string, mode: ?string, command: string[], workspace: ?string, home: ?string,
 *     user: ?string, host: ?string, started: ?string, state: string, exit: ?number,
 *     signal: ?number, failure: ?string, wall_ms: ?number, records: number, denied: number,
 *     would_stop: number, withheld: string[], notices: string[], findings: Finding[],
 *     processes: Process[]}} Summary
 * @typedef {{text: string, stopped: boolean, process: ?number, span: ?[number, number]}} Filter
 * @typedef {{subject: string, calls: number, reads: number, changes: number, runs: number,
 *     stopped: number, failed: number, first: number}} Tally
 */

const FLAGS = {denied: 1, wouldStop: 2, probe: 4, failed: 8, read: 16, change: 32, exec: 64,
               network: 128};
const NUMBERS_IN_ROW = 7;

/** @returns {Summary} */
function readSummary() {
    return JSON.parse(byId("summary").textContent || "");
}

/* One array for each column, so that a million records are not a million objects. */
class Records {
    /** @param {Summary} summary */
    constructor(summary) {
        /** @type {{strings: string[], rows: number[]}[]} */
        const batches = Array.from(document.querySelectorAll(".batch"), script => {
            script.remove();
            return JSON.parse(script.textContent || "");
        });

        this.processes = summary.processes;
        this.length = batches.reduce((sum, batch) => sum + batch.rows.length, 0) / NUMBERS_IN_ROW;
        this.seq = new Float64Array(this.length);
        this.time = new Float64Array(this.length);
        this.process = new Int32Array(this.length);
        this.flags = new Uint8Array(this.length);
        this.op = new Uint32Array(this.length);
        this.subject = new Uint32Array(this.length);
        this.description = new Uint32Array(this.length);
        /** @type {string[]} */
        this.strings = [];

        let row = 0, seq = 0, time = 0;
        for (const {strings, rows} of batches) {
            const base = this.strings.length;

            strings.forEach(text => this.strings.push(text));
            for (let at = 0; at < rows.length; at += NUMBERS_IN_ROW, row++) {
                this.seq[row] = seq += rows[at];
                this.time[row] = time += rows[at + 1];
                this.process[row] = rows[at + 2];
                this.flags[row] = rows[at + 3];
                this.op[row] = base + rows[at + 4];
                this.subject[row] = base + rows[at + 5];
                this.description[row] = base + rows[at + 6];
            }
        }
    }

    /**
     * Denied, or would have been, and not as a matter of routine.
     * @param {number} row
     */
    isStopped(row) {
        const flags = this.flags[row];

        return (flags & (FLAGS.denied | FLAGS.wouldStop)) !== 0 && !(flags & FLAGS.probe);
    }

    /**
     * Tests each distinct string once, and not once for each record.
     * @param {string} word
     * @returns {(row: number) => boolean}
     */
    matcher(word) {
        const inString = this.strings.map(text => text.toLowerCase().includes(word));
        const inProcess = this.processes.map(process => String(process.pid) === word);

        return row => inString[this.description[row]] || inString[this.subject[row]] ||
                      inString[this.op[row]] || inProcess[this.process[row]];
    }

    /** @param {Filter} filter */
    select({text, stopped, process, span}) {
        const matchers = text.split(" ").filter(Boolean).map(word => this.matcher(word));

        return new Uint32Array(this.length).map((_, row) => row).filter(row =>
            (!stopped || this.isStopped(row)) &&
            (process === null || this.process[row] === process) &&
            (!span || (this.time[row] >= span[0] && this.time[row] <= span[1])) &&
            matchers.every(matches => matches(row)));
    }

    /**
     * Totals by subject, for the selected records that have one of the flags.
     * @param {Filter} filter
     * @param {number} wanted
     */
    tally(filter, wanted) {
        /** @type {Map<string, Tally>} */
        const tallies = new Map();

        for (const row of this.select(filter)) {
            const flags = this.flags[row];
            const subject = this.strings[this.subject[row]];
            if (!(flags & wanted))
                continue;

            const tally = tallies.get(subject) || {subject, calls: 0, reads: 0, changes: 0, runs: 0,
                                                   stopped: 0, failed: 0, first: row};
            const done = flags & FLAGS.failed ? 0 : flags;
            tallies.set(subject, tally);
            tally.calls++;
            tally.reads += done & FLAGS.read ? 1 : 0;
            tally.changes += done & FLAGS.change ? 1 : 0;
            tally.runs += done & FLAGS.exec ? 1 : 0;
            tally.failed += done ? 0 : 1;
            tally.stopped += this.isStopped(row) ? 1 : 0;
        }
        return Array.from(tallies.values());
    }
}
