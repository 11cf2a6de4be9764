/* Reads the data that page.c wrote. */
/* exported FLAGS, Records, readData */
/* global byId */
"use strict";

/**
 * The summary is what "sysgate report --json" prints.
 * @typedef {{run: ?string, seq: number, action: string, subject: string,
 *     obstacle: ?string}} Evidence
 * @typedef {{process: ?number, run: ?string, pid: ?number, command: ?string,
 *     cwd: ?string}} Identity
 * @typedef {Identity & {title: string, happened: boolean, stack: ?string, more: boolean,
 *     records: Evidence[]}} Finding
 * @typedef {Identity & {process: number, command: string, parent: ?number, parent_known: boolean,
 *     by_exec: boolean, exe: ?string, exe_hash: ?string, under: string[], exit: ?number,
 *     signal: ?number, counts: Object<string, number>, names: Object<string, string[]>}} Process
 * @typedef {Identity & {name: string, host: string, requests: number}} SecretUse
 * @typedef {{id: ?string, session: ?string, mode: ?string, command: string[], workspace: ?string,
 *     home: ?string, user: ?string, host: ?string, started: ?string, state: string, exit: ?number,
 *     signal: ?number, failure: ?string, wall_ms: ?number, records: number, denied: number,
 *     would_stop: number, accepted: number, withheld: string[], notices: string[],
 *     findings: Finding[], processes: Process[], secrets: SecretUse[], step?: number,
 *     step_command?: string, step_exit?: ?number}} Summary
 *
 * The work is what page_work.c writes. A change is as in "sysgate diff --json", and more.
 * @typedef {{change: string, path: string, from?: string, type?: string, differs?: string[],
 *     modes?: string, pid?: number, exe?: ?string, shared?: string, not_saved?: string,
 *     reason?: string, fold?: string, folder?: string, patch?: string, no_patch?: string,
 *     added?: number, removed?: number, lines_left_out?: number, startsOpen?: boolean}} Change
 * @typedef {{changes: Change[], left_out: number}} Listing
 * @typedef {Listing & {step: number, run: string, kind: string, state: string, command: string,
 *     exit: ?number, signal: ?number, held: number, overlaps: number[], more_overlaps: boolean,
 *     hosts: string[], more_hosts: boolean, saved: boolean, denied: number, would_stop: number,
 *     denials: {kind: string, subject: string, count: number}[]}} Step
 * @typedef {{session: boolean, steps: Step[], whole?: Listing, unknown?: string}} Work
 */

const FLAGS = {denied: 1, wouldStop: 2, probe: 4, failed: 8, read: 16, change: 32, exec: 64,
               network: 128, finding: 256};
const NUMBERS_IN_ROW = 9;

/** @param {string} id */
function readData(id) {
    return JSON.parse(byId(id).textContent || "");
}

/* One array for each column, so that a million records are not a million objects. */
class Records {
    /**
     * @param {Summary} summary
     * @param {Work} work
     */
    constructor(summary, work) {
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
        this.step = new Uint32Array(this.length);
        this.flags = new Uint16Array(this.length);
        this.op = new Uint32Array(this.length);
        this.subject = new Uint32Array(this.length);
        /* The old name in a rename or a link; else the subject again. */
        this.origin = new Uint32Array(this.length);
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
                this.step[row] = rows[at + 3];
                this.flags[row] = rows[at + 4];
                this.op[row] = base + rows[at + 5];
                this.subject[row] = base + rows[at + 6];
                this.origin[row] = base + rows[at + 7];
                this.description[row] = base + rows[at + 8];
            }
        }
        this.duration = this.time.reduce((most, one) => Math.max(most, one), 1);
        if (work.session)
            this.numberRuns(work.steps);
        this.cited = this.locate(summary.findings.flatMap(finding => finding.records));
        this.citedRows = new Set(this.cited.values());
    }

    /**
     * In a session each run is a step, whatever steps it has of its own.
     * @param {Step[]} steps
     */
    numberRuns(steps) {
        const numbers = new Map(steps.map(({run, step}) => [run, step]));
        const ofProcess = this.processes.map(({run}) => numbers.get(run || "") || 0);

        this.step = this.step.map((_, row) => ofProcess[this.process[row]]);
    }

    /**
     * The row of each piece of evidence. Every run of a session numbers its records from 0.
     * @param {Evidence[]} evidence
     */
    locate(evidence) {
        /** @type {Map<number, Evidence[]>} */
        const wanted = new Map();
        /** @type {Map<Evidence, number>} */
        const rows = new Map();

        for (const piece of evidence)
            wanted.set(piece.seq, [...wanted.get(piece.seq) || [], piece]);
        this.seq.forEach((seq, row) => {
            const process = this.processes[this.process[row]];

            for (const piece of wanted.get(seq) || [])
                if (process ? process.run === piece.run : !rows.has(piece))
                    rows.set(piece, row);
        });
        return rows;
    }

    /**
     * Denied, or would have been, and not as a matter of routine.
     * @param {number} row
     */
    isStopped(row) {
        const flags = this.flags[row];

        return (flags & (FLAGS.denied | FLAGS.wouldStop)) !== 0 && !(flags & FLAGS.probe);
    }

    /** @param {number} row */
    isFlagged(row) {
        return this.isStopped(row) || (this.flags[row] & FLAGS.finding) !== 0 ||
            this.citedRows.has(row);
    }
}
