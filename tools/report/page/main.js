/* Fills the page in, and ties its controls to the table. */
/* global Records, Table, Timeline, VIEWS, button, byId, counted, element, readSummary, seconds,
   shortPath, visible */
"use strict";

/** @type {Filter} */
const NO_FILTER = {text: "", stopped: false, process: null, span: null};

/** @param {Summary} run */
function showRun(run) {
    const command = visible(run.command.join(" "));
    const ending = run.signal !== null ? `signal ${run.signal}`
        : run.exit !== null ? `exit ${run.exit}` : run.state;
    const facts = [
        `${run.mode || "run"} ${run.id || ""}`,
        run.user && `${run.user}@${run.host}:${run.workspace}`,
        run.started && `${String(run.started).slice(0, 19).replace("T", " ")} UTC`,
        run.wall_ms === null ? ending : `${ending} after ${seconds(run.wall_ms * 1000)}`,
        counted(run.records, "record"),
        run.denied && `${run.denied} denied`,
        run.would_stop && `${run.would_stop} that the rules would stop`,
    ];
    const notices = run.notices.concat(run.failure ? `sysgate stopped the run: ${run.failure}` : [],
        run.withheld.length ? `variables withheld: ${run.withheld.join(", ")}` : []);

    document.title = `sysgate: ${command.slice(0, 80)}`;
    byId("command").textContent = command || "(no start record)";
    byId("facts").textContent = visible(facts.filter(Boolean).join(" \u00b7 "));
    byId("notices").append(...notices.map(notice => element("li", "", visible(notice))));
}

class Explorer {
    /** @param {Summary} summary */
    constructor(summary) {
        this.summary = summary;
        this.records = new Records(summary);
        this.cited = new Set(summary.findings.flatMap(({records}) => records.map(({seq}) => seq)));
        /** @type {Set<number>} */
        this.folded = new Set();
        this.filter = NO_FILTER;
        this.view = "processes";
        this.search = /** @type {HTMLInputElement} */ (byId("search"));
        this.stopped = /** @type {HTMLInputElement} */ (byId("stopped"));
        this.table = new Table(byId("table"), byId("detail"));
        this.timeline = new Timeline(/** @type {HTMLCanvasElement} */ (byId("timeline")),
                                     this.records, this.cited, span => this.narrow({span}));
        this.refresh = () => this.draw(true);
        this.narrow = (/** @type {Partial<Filter>} */ to) => this.change(to, "records");

        for (const view of Object.keys(VIEWS))
            byId(`show-${view}`).addEventListener("click", () => this.change({}, view));
        this.search.addEventListener("input", () =>
            this.change({text: this.search.value.toLowerCase()}));
        this.stopped.addEventListener("change", () => this.change({stopped: this.stopped.checked}));
        this.draw(false);
    }

    /** @param {Partial<Filter>} to */
    change(to, view = this.view) {
        const wholeRun = view === "processes" ? {process: null, span: null} : {};

        this.filter = {...this.filter, ...to, ...wholeRun};
        this.view = view;
        if (this.search.value.toLowerCase() !== this.filter.text)
            this.search.value = this.filter.text;
        this.stopped.checked = this.filter.stopped;
        this.timeline.select(this.filter.span);
        this.draw(false);
    }

    /** @param {boolean} keepPlace */
    draw(keepPlace) {
        const {process, span} = this.filter;
        const sheet = VIEWS[this.view](this);
        const chips = [];

        if (process !== null)
            chips.push(button(`pid ${this.summary.processes[process].pid} \u00d7`,
                              () => this.change({process: null})));
        if (span)
            chips.push(button(`${span.map(seconds).join(" to ")} \u00d7`,
                              () => this.change({span: null})));
        byId("scope").replaceChildren(...chips);
        byId("count").textContent = counted(sheet.length, ...sheet.noun);
        for (const view of Object.keys(VIEWS))
            byId(`show-${view}`).setAttribute("aria-pressed", String(view === this.view));
        this.table.show(sheet, keepPlace);
    }

    /** @param {number} seq */
    jumpTo(seq) {
        const row = this.records.seq.indexOf(seq);

        this.narrow(NO_FILTER);
        if (row >= 0)
            this.table.reveal(row);
        else
            byId("detail").textContent = `Record ${seq} is past those that this page holds.`;
        byId("table").scrollIntoView({block: "nearest"});
    }
}

/**
 * @param {Explorer} explorer
 * @param {Finding} finding
 */
function findingItem(explorer, finding) {
    const {summary} = explorer;
    const subjects = new Set(finding.records.map(record => shortPath(summary, record.subject)));
    const place = finding.cwd ? ` in ${shortPath(summary, finding.cwd)}` : "";
    const culprit = finding.command === null ? [] : [
        "by ", element("code", "", visible(finding.command)),
        finding.pid ? ` [${finding.pid}]` : "", `${place} \u00b7 `,
    ];
    const links = finding.records.map(({seq, action, obstacle}) =>
        button(`#${seq} ${action}${obstacle ? ` (${obstacle})` : ""}`, () => explorer.jumpTo(seq)));

    return element("li", "",
                   element("strong", finding.happened ? "alarm" : "caution", finding.title),
                   element("code", "", Array.from(subjects).join(", ")),
                   element("div", "faint", ...culprit, ...links),
                   element("div", "faint", finding.stack ? `at ${visible(finding.stack)}` : ""));
}

function main() {
    const summary = readSummary();
    const {findings} = summary;

    showRun(summary);
    byId("findings-title").textContent =
        findings.length ? counted(findings.length, "finding") : "No findings";

    const explorer = new Explorer(summary);
    byId("findings").append(...findings.map(finding => findingItem(explorer, finding)));
}

main();
