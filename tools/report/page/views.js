/* What the table shows under each tab. */
/* exported VIEWS */
/* global FLAGS, button, element, seconds, shortPath, visible */
"use strict";

/**
 * @typedef {{summary: Summary, records: Records, filter: Filter, folded: Set<number>,
 *     cited: Set<number>, refresh: () => void, narrow: (to: Partial<Filter>) => void}} Context
 */

const DEEPEST_INDENT = 20;

/** @param {number|undefined} count */
function blankIfNone(count) {
    return count ? count.toLocaleString("en") : "";
}

/**
 * The processes in sight, parents first. A search looks into folded branches too.
 * @param {Context} context
 */
function walkTree({summary, filter, folded}) {
    /** @type {Process[][]} */
    const children = summary.processes.map(() => []);
    const searching = filter.text || filter.stopped;
    /** @type {{process: Process, depth: number}[]} */
    const pending = [];
    const shown = [];

    for (const process of summary.processes.slice().reverse()) {
        if (process.parent === null)
            pending.push({process, depth: 0});
        else
            children[process.parent].push(process);
    }
    for (let next; (next = pending.pop());) {
        const {process, depth} = next;

        if (`${process.pid} ${process.command}`.toLowerCase().includes(filter.text) &&
            (!filter.stopped || process.counts.denied || process.counts.would_stop))
            shown.push({process, depth, isParent: children[process.process].length > 0});
        if (searching || !folded.has(process.process))
            for (const child of children[process.process])
                pending.push({process: child, depth: depth + 1});
    }
    return shown;
}

/**
 * @param {Summary} summary
 * @param {Process} process
 */
function describeProcess(summary, process) {
    const facts = {command: process.command, program: process.exe, hash: process.exe_hash,
                   in: process.cwd, under: process.under.join(" > ")};
    const deeds = Object.entries(process.names).map(([deed, names]) => {
        const rest = process.counts[deed] - names.length;

        return `${deed.replace("_", " ")}: ${names.map(n => shortPath(summary, n)).join(", ")}` +
               (rest > 0 ? ` and ${rest} more` : "");
    });

    return Object.entries(facts).flatMap(([name, text]) => text ? `${name}: ${visible(text)}` : [])
        .concat(deeds).join("\n");
}

/**
 * What the process is under and its parent is not.
 * @param {Summary} summary
 * @param {Process} process
 */
function describeUnder(summary, {parent, under}) {
    const added = under.slice(parent === null ? 0 : summary.processes[parent].under.length);

    return added.length ? visible(` (under ${added.join(" > ")})`) : "";
}

/**
 * @param {Context} context
 * @returns {Sheet}
 */
function processesView(context) {
    const {summary, folded} = context;
    const shown = walkTree(context);
    const suspects = new Set(summary.findings.map(finding => finding.process));

    /** @param {number} index */
    function row(index) {
        const {process, depth, isParent} = shown[index];
        const {counts, process: number} = process;
        const fold = button(folded.has(number) ? "\u25b8" : "\u25be", () => {
            if (!folded.delete(number))
                folded.add(number);
            context.refresh();
        }, "fold");
        const title = element("span", "", "  ".repeat(Math.min(depth, DEEPEST_INDENT)),
                              isParent ? fold : "  ",
                              button(visible(process.command),
                                     () => context.narrow({process: number, text: ""})),
                              process.parent_known ? "" : " (parent unknown)",
                              describeUnder(summary, process));
        const ending = process.signal === null ? process.exit : `signal ${process.signal}`;

        fold.setAttribute("aria-label", "Children");
        fold.setAttribute("aria-expanded", String(!folded.has(number)));
        return {
            cells: [title, String(process.pid || ""), ending === null ? "" : String(ending),
                    ...[counts.read, (counts.changed || 0) + (counts.deleted || 0),
                        counts.contacted, (counts.denied || 0) + (counts.would_stop || 0),
                        counts.system].map(blankIfNone)],
            tone: suspects.has(number) ? "alarm" : "",
            detail: describeProcess(summary, process),
        };
    }
    return {
        columns: [["Command", "1fr"], ["Pid", "64px"], ["Exit", "76px"], ["Read", "64px"],
                  ["Changed", "64px"], ["Hosts", "56px"], ["Denied", "56px"], ["System", "64px"]],
        length: shown.length, noun: ["process", "processes"], row,
    };
}

/**
 * Those that were denied come first, then those that were changed.
 * @param {Context} context
 * @param {number} flags
 * @param {[string, string]} noun
 * @param {[string, "calls"|"reads"|"changes"|"runs"|"failed"|"stopped"][]} counts
 * @returns {Sheet}
 */
function tallyView({summary, records, filter, narrow}, flags, noun, counts) {
    const rank = (/** @type {Tally} */ tally) => tally.stopped ? 0 : tally.changes ? 1 : 2;
    const tallies = records.tally(filter, flags).sort((a, b) => rank(a) - rank(b));

    /** @param {number} index */
    function row(index) {
        const tally = tallies[index];
        const name = button(shortPath(summary, tally.subject),
                            () => narrow({text: tally.subject.toLowerCase()}));

        return {
            cells: [name, seconds(records.time[tally.first]),
                    ...counts.map(([, key]) => blankIfNone(tally[key]))],
            tone: tally.stopped ? "alarm" : tally.failed === tally.calls ? "faint" : "",
            detail: tally.subject,
        };
    }
    return {
        columns: [["Name", "1fr"], ["First", "90px"],
                  ...counts.map(([title]) => /** @type {[string, string]} */ ([title, "64px"]))],
        length: tallies.length, noun, row,
    };
}

/**
 * @param {Context} context
 * @returns {Sheet}
 */
function recordsView({summary, records, filter, cited}) {
    const selected = records.select(filter);

    /** @param {number} index */
    function row(index) {
        const at = selected[index];
        const flags = records.flags[at];
        const process = summary.processes[records.process[at]];
        const title = process ? visible(`${process.pid || ""} ${process.command}`) : "";
        const description = records.strings[records.description[at]];
        const flagged = records.isStopped(at) || cited.has(records.seq[at]);

        return {
            cells: [String(records.seq[at]), seconds(records.time[at]), title,
                    records.strings[records.op[at]], flags & FLAGS.denied ? "denied" : "",
                    description],
            tone: flagged ? "alarm" : flags & FLAGS.failed ? "faint" : "",
            detail: `${description}\n${title}`,
        };
    }
    return {
        columns: [["Record", "60px"], ["Time", "84px"], ["Process", "200px"], ["Call", "72px"],
                  ["", "52px"], ["Subject", "1fr"]],
        length: selected.length, noun: ["record", "records"], row,
    };
}

/** @type {Object<string, (context: Context) => Sheet>} */
const VIEWS = {
    processes: processesView,
    files: context => tallyView(context, FLAGS.read | FLAGS.change | FLAGS.exec, ["file", "files"],
                                [["Read", "reads"], ["Changed", "changes"], ["Ran", "runs"],
                                 ["Failed", "failed"], ["Denied", "stopped"]]),
    hosts: context => tallyView(context, FLAGS.network, ["address", "addresses"],
                                [["Calls", "calls"], ["Failed", "failed"], ["Denied", "stopped"]]),
    records: recordsView,
};
