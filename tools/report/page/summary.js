/* The top of the page: which run it is, how it ended, and its findings. */
/* exported showFindings, showRun */
/* global badge, button, byId, changeTotal, counted, element, fill, longList, oneLine, seconds,
   shortPath, visible */
"use strict";

const MOST_FINDINGS_AT_FIRST = 3;

/** @param {string} word */
function quoted(word) {
    return word && !/\s/.test(word) ? word : word.includes("'") ? `"${word}"` : `'${word}'`;
}

/**
 * @param {Summary} run
 * @param {Work} work
 */
function showRun(run, {steps, whole}) {
    const {step, step_command, step_exit = null} = run;
    const command = step_command ||
        (run.session ? `session:${run.session}` : run.command.map(quoted).join(" "));
    const [exit, signal] = step ? [step_exit, null] : [run.exit, run.signal];
    const ending = signal !== null ? `signal ${signal}`
        : exit !== null ? `exit ${exit}` : run.state;
    const facts = [
        run.id && `${run.mode || "run"} ${run.id}`,
        run.user && `${run.user}@${run.host}:${run.workspace}`,
        run.started && `${String(run.started).slice(0, 19).replace("T", " ")} UTC`,
        !step && run.wall_ms !== null && seconds(run.wall_ms * 1000),
        counted(run.records, "record"),
    ];
    const notices = run.notices.concat(
        run.failure ? `sysgate stopped the run: ${run.failure}` : [],
        run.withheld.length ? `variables withheld: ${run.withheld.join(", ")}` : []);

    document.title = `sysgate: ${visible(command.slice(0, 80))}`;
    fill(byId("command"), [oneLine(command) || "(no start record)"]);
    fill(byId("outcome"), [
        badge(ending, exit === 0 ? "good" : exit || signal ? "alarm" : "faint"),
        step ? badge(`step ${step} alone`, "caution")
            : steps.length ? badge(counted(steps.length, "step")) : "",
        whole ? badge(counted(changeTotal(whole), "change"), "changed") : "",
        run.denied ? badge(`${run.denied} denied`, "alarm") : "",
        run.would_stop ? badge(`${run.would_stop} that the rules would stop`, "caution") : "",
    ]);
    fill(byId("facts"), facts.filter(Boolean).flatMap((fact, index) =>
        [index ? " \u00b7 " : "", element("span", "", String(fact))]));
    fill(byId("notices"), notices.map(notice => element("li", "", notice)));
}

/**
 * @param {Explorer} explorer
 * @param {Finding} finding
 */
function findingElement(explorer, finding) {
    const {summary} = explorer;
    const subjects = new Set(finding.records.map(record => shortPath(summary, record.subject)));
    const place = finding.cwd ? ` in ${shortPath(summary, finding.cwd)}` : "";
    const command = finding.command || "";
    const culprit = finding.command === null ? [] : [
        "by ", element("code", "", oneLine(command, 80)),
        finding.pid ? ` [${finding.pid}]` : "", `${place} \u00b7 `,
    ];
    const links = finding.records.flatMap(evidence => {
        const {seq, action, obstacle} = evidence;

        return [button(`#${seq} ${action}${obstacle ? ` (${obstacle})` : ""}`,
                       () => explorer.jumpTo(evidence)), " "];
    });

    return element("div", "finding",
                   element("strong", finding.happened ? "alarm" : "caution", finding.title), " ",
                   element("code", "", Array.from(subjects).join(", ")),
                   finding.more ? " and more" : "",
                   element("div", "faint", ...culprit, ...links),
                   element("div", "faint", finding.stack ? `at ${finding.stack}` : ""));
}

/** @param {Explorer} explorer */
function showFindings(explorer) {
    const {findings: items, accepted} = explorer.summary;

    fill(byId("findings-title"), [items.length ? counted(items.length, "finding") : "No findings",
                                  accepted ? ` (${accepted} accepted)` : ""]);
    if (items.length)
        fill(byId("findings"), [longList(explorer.memory, {
            key: "findings", items, most: MOST_FINDINGS_AT_FIRST,
            make: finding => findingElement(explorer, finding),
        })]);
}
