/*
 * Ties the tabs, the filters and the views together. Each tab keeps its own place, and each entry
 * of the browser's history keeps all of them, so that going back returns to what was on the screen.
 */
/* exported Explorer */
/* global NO_FILTER, Records, Table, Tabs, Timeline, button, byId, changesView, describeSpan,
   filesView, fill, hostsView, processesView, recordsView, secretsView, shortPath, stepsView,
   stopKinds, walkHeadings, wordsOf */
"use strict";

/**
 * @typedef {{scroll: number, focus: string}} Spot
 * @typedef {Position & {filter: Filter, left?: Spot}} Place
 * @typedef {{view: string, places: Object<string, Place>, open: Map<string, boolean>,
 *     spot: Spot}} State
 * @typedef {Memory & {summary: Summary, work: Work, records: Records, filter: Filter,
 *     words: Word[], refresh: () => void, narrow: (to: Partial<Filter>) => void}} Context
 */

/** @type {Object<string, (context: Context) => Article|Sheet>} */
const VIEWS = {steps: stepsView, changes: changesView, processes: processesView, files: filesView,
               hosts: hostsView, secrets: secretsView, records: recordsView};
/* Browsers refuse a page that rewrites its history many times a second. */
const SAVE_DELAY = 400;

/** @returns {Spot} */
function currentSpot() {
    const focused = document.activeElement;

    return {scroll: scrollY, focus: focused && focused.closest("#detail") ? "table"
        : focused ? focused.id : ""};
}

/** @param {Spot} spot */
function returnTo({scroll, focus}) {
    if (byId(focus))
        byId(focus).focus({preventScroll: true});
    scrollTo(0, scroll);
}

class Explorer {
    /**
     * @param {Summary} summary
     * @param {Work} work
     */
    constructor(summary, work) {
        const names = Object.keys(VIEWS).filter(name => name === "steps" ? work.steps.length
            : name !== "secrets" || summary.secrets.length);

        this.summary = summary;
        this.work = work;
        this.records = new Records(summary, work);
        /** @type {State} */
        this.state = history.state && names.includes(history.state.view) ? history.state : {
            view: work.steps.length ? "steps" : work.whole ? "changes" : "processes",
            places: Object.fromEntries(Object.keys(VIEWS).map(name =>
                [name, {filter: NO_FILTER, first: 0, marked: -1}])),
            open: new Map(), spot: {scroll: 0, focus: ""},
        };
        /** @type {Memory} */
        this.memory = {
            isOpen: (key, atFirst) => this.state.open.has(key) ? Boolean(this.state.open.get(key))
                : atFirst,
            setOpen: (key, open) => this.state.open.set(key, open),
        };
        this.search = /** @type {HTMLInputElement} */ (byId("search"));
        this.stopped = /** @type {HTMLInputElement} */ (byId("stopped"));
        this.tabs = new Tabs(names, (name, byArrow) => this.switchTo(name, byArrow));
        this.table = new Table(byId("table"), byId("detail"));
        this.timeline = new Timeline(this.records, span => this.chooseSpan(span));
        this.listen();
    }

    listen() {
        const stops = stopKinds(this.summary).map(({title}) => title).join(" or ").toLowerCase();
        let timer = 0;

        fill(byId("stopped-label"), [`Only ${stops}`]);
        walkHeadings(byId("document"));
        this.search.addEventListener("input", () => this.filterAll({text: this.search.value}));
        this.stopped.addEventListener("change", () =>
            this.filterAll({stopped: this.stopped.checked}));
        history.scrollRestoration = "manual";
        addEventListener("popstate", ({state}) => {
            this.state = state || this.state;
            this.resume();
        });
        addEventListener("beforeunload", () => this.save());
        for (const type of ["scroll", "click", "keyup"])
            addEventListener(type, () => {
                clearTimeout(timer);
                timer = setTimeout(() => this.save(), SAVE_DELAY);
            }, {capture: true});
    }

    get place() {
        return this.state.places[this.state.view];
    }

    resume() {
        this.draw();
        returnTo(this.state.spot);
    }

    notePlace() {
        if (!byId("log").hidden)
            Object.assign(this.place, this.table.position);
    }

    save() {
        this.notePlace();
        this.state.spot = currentSpot();
        history.replaceState(this.state, "");
    }

    /**
     * Goes to a view, as a new entry of the history.
     * @param {string} view
     * @param {Place} [place]
     */
    go(view, place) {
        this.save();
        this.state.view = view;
        this.state.places[view] = place || this.place;
        history.pushState(this.state, "");
        this.draw();
    }

    /**
     * @param {string} view
     * @param {boolean} byArrow whether the focus must stay on the tabs
     */
    switchTo(view, byArrow) {
        const {left} = this.state.places[view];

        if (view !== this.state.view)
            this.go(view);
        delete this.place.left;
        if (left && !byArrow)
            returnTo(left);
    }

    /**
     * Shows the records behind something.
     * @param {Partial<Filter>} to
     */
    narrow(to, marked = -1) {
        if (this.state.view !== "records")
            this.place.left = currentSpot();
        this.go("records", {filter: {...NO_FILTER, ...to}, first: marked - 3, marked});
        byId("table").focus({preventScroll: true});
        byId("explorer").scrollIntoView();
    }

    /** @param {Evidence} evidence */
    jumpTo(evidence) {
        const row = this.records.cited.get(evidence);

        this.narrow({}, row);
        if (row === undefined)
            fill(byId("detail"), [`Record ${evidence.seq} is past those that this page holds.`]);
        else
            this.table.choose(row);
    }

    /**
     * What is typed or ticked holds for every tab.
     * @param {Partial<Filter>} to
     */
    filterAll(to, views = Object.keys(VIEWS)) {
        const {places} = this.state;

        for (const view of views)
            places[view] = {filter: {...places[view].filter, ...to}, first: 0, marked: -1};
        this.draw();
    }

    /** @param {?Span} span */
    chooseSpan(span) {
        if (span && this.state.view === "processes")
            this.go("records", {filter: this.place.filter, first: 0, marked: -1});
        this.filterAll({span}, ["files", "hosts", "records"]);
    }

    /* A button for each part of the filter that has no control of its own, which takes it off. */
    chips() {
        const {process, subject, step, span} = this.place.filter;
        const labels = {
            process: process !== null && `pid ${this.summary.processes[process].pid}`,
            subject: subject !== null && shortPath(this.summary, subject),
            step: step !== null && `step ${step}`,
            span: span !== null && describeSpan(span),
        };

        return Object.entries(labels).flatMap(([key, label]) =>
            label ? button(`${label} \u00d7`, () => {
                this.filterAll({[key]: null}, key === "span" ? undefined : ["records"]);
                byId("table").focus({preventScroll: true});
            }, "badge") : []);
    }

    draw() {
        const {summary, work, records, state: {view}, place} = this;
        const {filter} = place;
        const shown = VIEWS[view]({
            ...this.memory, summary, work, records, filter, words: wordsOf(summary, filter.text),
            narrow: to => this.narrow(to),
            refresh: () => {
                this.notePlace();
                this.draw();
            },
        });

        this.tabs.select(view);
        if (this.search.value !== filter.text)
            this.search.value = filter.text;
        this.stopped.checked = filter.stopped;
        byId("only").hidden = view === "changes" || view === "secrets";
        byId("log").hidden = "content" in shown;
        fill(byId("scope"), this.chips());
        fill(byId("document"), "content" in shown ? shown.content : []);
        fill(byId("count"), [shown.count]);
        if ("content" in shown)
            return;
        this.timeline.select(filter.span);
        this.table.show(shown, place);
    }
}
