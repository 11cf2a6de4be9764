/* The tree of processes, as a table. */
/* exported processesView */
/* global blankIfNone, button, column, counted, element, joined, oneLine, searchProcesses,
   shortPath, source, stopKinds, terms */
"use strict";

/**
 * The processes in sight, parents first. A search looks into folded branches too.
 * @param {Context} context
 */
function walkTree({summary, records, filter, words, isOpen})
{
    /** @type {Process[][]} */
    const children = summary.processes.map(() => []);
    const searching = words.length > 0 || filter.stopped;
    const matches = searchProcesses(records, words);
    /** @type {{process: Process, depth: number}[]} */
    const pending = [];
    const shown = [];

    for (const process of summary.processes.slice().reverse()) {
        if (process.parent === null)
            pending.push({process, depth : 0});
        else
            children[process.parent].push(process);
    }
    for (let next; (next = pending.pop());) {
        const {process, depth} = next;
        const below = children[process.process];
        const expanded = isOpen(`process ${process.process}`, true);

        if (matches(process) &&
            (!filter.stopped || process.counts.denied || process.counts.would_stop))
            shown.push({
                process,
                depth : searching ? 0 : depth,
                expanded,
                folds : !searching && below.length > 0
            });
        if (searching || expanded)
            for (const child of below)
                pending.push({process : child, depth : depth + 1});
    }
    return shown;
}

/**
 * @param {Context} context
 * @param {Process} process
 */
function describeProcess({summary, work}, {command, exe, exe_hash, cwd, under, names, counts})
{
    /** @type {[string, string][]} */
    const effects = Object.entries(names).map(
        ([ effect,
           list ]) => [effect === "changed" && !work.whole ? "wrote to" : effect.replace("_", " "),
                       joined(list.map(name => shortPath(summary, name)), counts[effect]),
    ]);

    return terms([
        [ "command", source(command) ], ...effects, [ "in", cwd && shortPath(summary, cwd) ],
        [ "under", under.join(" > ") ], [ "program", exe ], [ "hash", exe_hash ]
    ]);
}

/**
 * Each program of a process has a row. This is the first of them.
 * @param {Summary} summary
 * @param {Process} process
 */
function originOf(summary, process)
{
    while (process.by_exec && process.parent !== null)
        process = summary.processes[process.parent];
    return process;
}

/**
 * How it came about, if not by a fork, and what it is under that its parent is not.
 * @param {Summary} summary
 * @param {Process} process
 */
function describeLineage(summary, {parent, parent_known, by_exec, under})
{
    const added = under.slice(parent === null ? 0 : summary.processes[parent].under.length);

    return (by_exec        ? " (exec)"
            : parent_known ? ""
                           : " (parent unknown)") +
           (added.length ? ` (under ${added.join(" > ")})` : "");
}

/**
 * @param {Context} context
 * @returns {Sheet}
 */
function processesView(context)
{
    const {summary, work} = context;
    const shown = walkTree(context);
    const suspects = new Set(summary.findings.map(finding => finding.process));
    const origins = new Set(shown.map(({process}) => originOf(summary, process)));
    const stops = stopKinds(summary);

    /** @param {number} index */
    function row(index)
    {
        const {process, depth, expanded, folds} = shown[index];
        const {counts, process : number} = process;
        const follow = () => context.narrow({process : number});
        const toggle = () => {
            context.setOpen(`process ${number}`, !expanded);
            context.refresh();
        };
        const fold = folds ? button(expanded ? "\u25be" : "\u25b8", toggle, "fold")
                           : element("span", "fold");
        const title = element("span", "branch", fold, button(oneLine(process.command), follow),
                              element("span", "faint", describeLineage(summary, process)));
        const ending = process.signal === null ? process.exit : `signal ${process.signal}`;

        title.style.setProperty("--depth", String(depth));
        if (folds)
            fold.setAttribute("aria-label", expanded ? "Fold" : "Unfold");
        return {
            cells : [
                title, String(process.pid || ""), ending === null ? "" : String(ending),
                ...[...stops.map(({key}) => counts[key]),
                    (counts.changed || 0) + (counts.deleted || 0), counts.contacted, counts.read]
                    .map(blankIfNone)
            ],
            tone : suspects.has(number) ? "alarm" : "",
            detail : () => describeProcess(context, process),
            follow,
            level : depth + 1,
            expanded,
            toggle : folds ? toggle : undefined,
        };
    }
    return {
        columns : [
            column("Command", 0), column("Pid", 60), column("Exit", 72),
            ...stops.map(({title}) => column(title, 70)),
            column(work.whole ? "Changed" : "Wrote to", 58), column("Hosts", 44), column("Read", 52)
        ],
        length : shown.length,
        count : counted(origins.size, "process", "processes"),
        tree : true,
        row,
    };
}
