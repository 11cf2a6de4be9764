/* The tables of files and of hosts: one row for each name. */
/* exported filesView, hostsView */
/* global FLAGS, blankIfNone, button, column, counted, element, fill, joined, seconds,
   selectRecords, shortPath, stopKinds, terms, visible */
"use strict";

/**
 * @typedef {{subject: string, calls: number, reads: number, writes: number, runs: number,
 *     denied: number, would_stop: number, failed: number, first: number, change?: Change}} Tally
 * @typedef {[Column, (tally: Tally) => Content]} TallyColumn
 */

const MOST_USERS = 10;

/**
 * @param {string} subject
 * @param {number} first its first row, or -1
 * @returns {Tally}
 */
function emptyTally(subject, first) {
    return {subject, first, calls: 0, reads: 0, writes: 0, runs: 0, denied: 0, would_stop: 0,
            failed: 0};
}

/**
 * Totals by subject, for the selected records that have one of the flags.
 * @param {Context} context
 * @param {number} wanted
 */
function tallyRecords({records, filter}, wanted) {
    /** @type {Map<string, Tally>} */
    const tallies = new Map();

    for (const row of selectRecords(records, filter, [])) {
        const flags = records.flags[row];
        const subject = records.strings[records.subject[row]];
        if (!(flags & wanted))
            continue;

        const tally = tallies.get(subject) || emptyTally(subject, row);
        const done = flags & FLAGS.failed ? 0 : flags;
        tallies.set(subject, tally);
        tally.calls++;
        tally.reads += done & FLAGS.read ? 1 : 0;
        tally.writes += done & FLAGS.change ? 1 : 0;
        tally.runs += done & FLAGS.exec ? 1 : 0;
        tally.failed += done || records.isStopped(row) ? 0 : 1;
        if (records.isStopped(row))
            tally[flags & FLAGS.denied ? "denied" : "would_stop"]++;
    }
    return tallies;
}

/**
 * @param {Context} context
 * @param {Tally} tally
 */
function describeTally({summary, records, filter}, {subject, change, first}) {
    const rows = selectRecords(records, {...filter, subject}, []);
    const users = Array.from(new Set(Array.from(rows, row => records.process[row])))
        .flatMap(number => summary.processes[number] || []);
    const names = users.slice(0, MOST_USERS).map(({pid, command}) =>
        `${command.split(" ", 1)[0]} [${pid}]`);

    return terms([["name", subject], ["old name", change && change.from],
                  ["first used", first < 0 ? "" : seconds(records.time[first])],
                  ["by", joined(names, users.length)]]);
}

/**
 * Where there is no room for all of a path, its folder gives way first.
 * @param {string} path
 * @param {() => void} follow
 */
function nameButton(path, follow) {
    const cut = path.lastIndexOf("/", path.length - 2) + 1;
    const parts = [path.slice(0, cut), path.slice(cut)].filter(Boolean);

    return fill(button("", follow, "name"), parts.map(part => element("span", "", part)));
}

/**
 * Those that were stopped come first, then those that were changed.
 * @param {Context} context
 * @param {Map<string, Tally>} all
 * @param {[string, string]} noun
 * @param {TallyColumn[]} own
 * @returns {Sheet}
 */
function tallySheet(context, all, noun, own) {
    const {summary, words} = context;
    const stopped = (/** @type {Tally} */ tally) => tally.denied + tally.would_stop > 0;
    const rank = (/** @type {Tally} */ tally) =>
        stopped(tally) ? 0 : !tally.change ? 3 : tally.change.fold ? 2 : 1;
    const text = (/** @type {Tally} */ {subject, change}) =>
        change ? `${subject} ${change.change} ${change.from || ""}` : subject;
    const tallies = Array.from(all.values()).filter(tally => words.every(word => word(text(tally))))
        .sort((a, b) => rank(a) - rank(b));
    const columns = [...own, countColumn("Failed", "failed"),
                     ...stopKinds(summary).map(({title, key}) => countColumn(title, key))];

    /** @param {number} index */
    function row(index) {
        const tally = tallies[index];
        const follow = () => context.narrow({subject: tally.subject});

        return {
            cells: [nameButton(shortPath(summary, tally.subject), follow),
                    ...columns.map(([, cell]) => cell(tally))],
            tone: stopped(tally) ? "alarm" : tally.failed === tally.calls && !tally.change
                ? "faint" : "",
            detail: () => describeTally(context, tally),
            follow,
        };
    }
    return {columns: [column("Name", 0), ...columns.map(pair => pair[0])], length: tallies.length,
            count: counted(tallies.length, ...noun), row};
}

/**
 * @param {string} title
 * @param {"calls"|"reads"|"writes"|"runs"|"failed"|"denied"|"would_stop"} key
 * @returns {TallyColumn}
 */
function countColumn(title, key) {
    return [column(title, Math.max(48, 7 * title.length)), tally => blankIfNone(tally[key])];
}

/**
 * What changed is the undo store's word. The log knows only of calls that could change a file.
 * @param {Context} context
 */
function filesView(context) {
    const {summary, work, filter} = context;
    const tallies = tallyRecords(context, FLAGS.read | FLAGS.change | FLAGS.exec);
    /** @type {TallyColumn} */
    const changeColumn = [column("Change", 220, "plain"), ({change}) => !change ? "" :
        element("span", change.change, change.change,
                change.from ? ` from ${shortPath(summary, change.from)}` : "")];

    for (const change of work.whole ? work.whole.changes : []) {
        const subject = visible(change.path);
        const tally = tallies.get(subject);

        if (tally || (!filter.stopped && !filter.span))
            tallies.set(subject, {...tally || emptyTally(subject, -1), change});
    }
    return tallySheet(context, tallies, ["file", "files"], [
        work.whole ? changeColumn : countColumn("Write calls", "writes"),
        countColumn("Reads", "reads"), countColumn("Runs", "runs"),
    ]);
}

/** @param {Context} context */
function hostsView(context) {
    return tallySheet(context, tallyRecords(context, FLAGS.network), ["address", "addresses"],
                      [countColumn("Calls", "calls")]);
}
