/* Selects by a filter. A search keeps what holds every word, in any order and any case. */
/* exported NO_FILTER, searchProcesses, selectRecords, wordsOf */
"use strict";

/**
 * @typedef {{text: string, stopped: boolean, span: ?[number, number], process: ?number,
 *     subject: ?string, step: ?number}} Filter
 * @typedef {(text: string) => boolean} Word
 */

/** @type {Filter} */
const NO_FILTER = {text: "", stopped: false, span: null, process: null, subject: null, step: null};

/**
 * A test for each word. A path is found as the page shows it, too: from "./" or "~/".
 * @param {Summary} summary
 * @param {string} search
 * @returns {Word[]}
 */
function wordsOf({workspace, home}, search) {
    return search.toLowerCase().split(/\s+/).filter(Boolean).map(word => {
        const folder = word.startsWith("./") ? workspace : word.startsWith("~/") ? home : null;
        const spellings = folder ? [word, folder.toLowerCase() + word.slice(1)] : [word];

        return text => spellings.some(spelling => text.toLowerCase().includes(spelling));
    });
}

/**
 * Tests each distinct string once, and not once for each record.
 * @param {Records} records
 * @param {Word} word
 * @returns {(row: number) => boolean}
 */
function inRecord(records, word) {
    const found = records.strings.map(word);

    return row => found[records.description[row]] || found[records.subject[row]] ||
                  found[records.origin[row]] || found[records.op[row]];
}

/**
 * @param {Records} records
 * @param {Filter} filter
 */
function rowsInScope(records, {stopped, process, subject, step, span}) {
    const {strings, time} = records;

    return new Uint32Array(records.length).map((_, row) => row).filter(row =>
        (!stopped || records.isStopped(row)) &&
        (process === null || records.process[row] === process) &&
        (step === null || records.step[row] === step) &&
        (subject === null || strings[records.subject[row]] === subject ||
         strings[records.origin[row]] === subject) &&
        (!span || (time[row] >= span[0] && time[row] <= span[1])));
}

/**
 * A word may also be the process's pid or program. Its arguments count only if nothing is found
 * without them, or "main.c" would bring up every call of "cc main.c".
 * @param {Records} records
 * @param {Filter} filter
 * @param {Word[]} words
 */
function selectRecords(records, filter, words) {
    const rows = rowsInScope(records, filter);
    const own = words.map(word => inRecord(records, word));

    /** @param {(command: string) => string} part */
    function matching(part) {
        const inProcess = words.map(word =>
            records.processes.map(({pid, command}) => word(`${pid} ${part(command)}`)));

        return rows.filter(row =>
            own.every((test, index) => test(row) || inProcess[index][records.process[row]]));
    }
    const found = words.length ? matching(command => command.split(" ", 1)[0]) : rows;
    return found.length ? found : matching(command => command);
}

/**
 * Whether each word is in a process's command, or in any of its records.
 * @param {Records} records
 * @param {Word[]} words
 * @returns {(process: Process) => boolean}
 */
function searchProcesses(records, words) {
    const holders = words.map(word => {
        const test = inRecord(records, word);

        return new Set(records.process.filter((_, row) => test(row)));
    });

    return ({process, pid, command, names}) => words.every((word, index) =>
        holders[index].has(process) || word(`${pid} ${command}`) ||
        Object.values(names).some(list => list.some(word)));
}
