/* The table of records. */
/* exported recordsView */
/* global FLAGS, column, counted, oneLine, seconds, selectRecords, source, terms */
"use strict";

/**
 * @param {Context} context
 * @returns {Sheet}
 */
function recordsView({summary, records, filter, words}) {
    const selected = selectRecords(records, filter, words);

    /** @param {number} index */
    function row(index) {
        const at = selected[index];
        const flags = records.flags[at];
        const process = summary.processes[records.process[at]];
        const title = process ? `${process.pid || ""} ${process.command}` : "";
        const op = records.strings[records.op[at]];
        const description = records.strings[records.description[at]];
        const verdict =
            flags & FLAGS.denied ? "denied" : flags & FLAGS.wouldStop ? "would stop" : "";

        return {
            cells: [`#${records.seq[at]}`, seconds(records.time[at], records.duration),
                    oneLine(title), op, verdict, description],
            tone: records.isFlagged(at) ? "alarm" : flags & FLAGS.failed ? "faint" : "",
            detail: () => terms([[op, description], ["verdict", verdict],
                                 ["by", process && source(title)],
                                 ["step", String(records.step[at] || "")]]),
        };
    }
    return {
        columns: [column("Record", 64, "plain"), column("Time", 74, "plain"),
                  column("Process", 170, "wide"), column("Call", 64, "plain"),
                  column("Verdict", 80, "plain"), column("Subject", 0)],
        length: selected.length, count: counted(selected.length, "record"), row,
    };
}
