/* A table that holds elements only for the rows in sight, and shows the chosen row in full. */
/* exported Table */
/* global button, element, fill */
"use strict";

/**
 * On a narrow screen the "subject" has a line to itself, and a "count" has its title before it.
 * @typedef {{title: string, width: string, kind: "subject"|"count"|"plain"|"wide"}} Column
 * @typedef {{cells: Content[], tone: string, detail: () => Content, follow?: () => void,
 *     level?: number, expanded?: boolean, toggle?: () => void}} Row
 * @typedef {{columns: Column[], length: number, count: string, tree?: boolean,
 *     row: (index: number) => Row}} Sheet
 * @typedef {{first: number, marked: number, detailed?: boolean}} Position
 */

/* Browsers cap an element's height, so past this a pixel of scrolling moves further. */
const TALLEST = 8e6;

class Table {
    /**
     * @param {HTMLElement} frame
     * @param {HTMLElement} detail
     */
    constructor(frame, detail) {
        this.frame = frame;
        this.detail = detail;
        this.window = element("div", "window");
        this.spacer = element("div", "", this.window);
        this.first = 0;
        this.barAt = 0;
        this.marked = -1;
        /** @type {Sheet} */
        this.sheet = {columns: [], length: 0, count: "", row: () => { throw RangeError(); }};
        this.window.setAttribute("role", "rowgroup");
        frame.append(this.spacer);
        frame.addEventListener("scroll", () => this.followBar());
        frame.addEventListener("keydown", event => this.press(event));
        /* The rows are made anew as it scrolls, so the focus stays on the frame. */
        this.window.addEventListener("mousedown", event => {
            if (event.target instanceof Element && event.target.closest("button")) {
                event.preventDefault();
                frame.focus({preventScroll: true});
            }
        });
        detail.addEventListener("keydown", event => event.key === "Escape" && this.close());
        addEventListener("resize", () => frame.offsetParent && this.moveTo(this.first));
    }

    /* How many rows fit under the heading, and how far the first of them and the bar can move. */
    measure() {
        const height = parseFloat(getComputedStyle(this.frame).getPropertyValue("--row"));
        const heading = this.window.firstElementChild;
        const above = heading && heading.clientHeight > 1 ? height : 0;
        const room = parseFloat(getComputedStyle(this.frame).maxHeight) - above - 2;
        const fitting = Math.min(this.sheet.length, Math.max(1, Math.floor(room / height)));
        const hidden = this.sheet.length - fitting;

        return {fitting, hidden, inner: above + fitting * height,
                travel: Math.min(hidden * height, TALLEST)};
    }

    /**
     * @param {Sheet} sheet
     * @param {Position} position
     */
    show(sheet, {first, marked, detailed}) {
        this.sheet = sheet;
        this.frame.style.setProperty("--columns", sheet.columns.map(({width}) => width).join(" "));
        this.frame.setAttribute("role", sheet.tree ? "treegrid" : "grid");
        this.frame.setAttribute("aria-label", sheet.count);
        this.frame.setAttribute("aria-rowcount", String(sheet.length + 1));
        this.window.replaceChildren(this.line(sheet.columns.map(({title}) => title), -1));
        this.mark(marked < sheet.length ? marked : -1);
        if (!detailed)
            fill(this.detail, []);
        this.moveTo(first);
    }

    /** @returns {Position} */
    get position() {
        return {first: this.first, marked: this.marked, detailed: this.detail.hasChildNodes()};
    }

    /** @param {number} first */
    moveTo(first) {
        const {hidden, inner, travel} = this.measure();

        this.first = Math.max(0, Math.min(hidden, first));
        this.frame.style.height = `${inner + 2}px`;
        this.spacer.style.height = `${inner + travel}px`;
        this.frame.scrollTop = hidden && this.first / hidden * travel;
        this.barAt = this.frame.scrollTop;
        this.draw();
    }

    followBar() {
        const {hidden, travel} = this.measure();

        if (this.frame.scrollTop === this.barAt || !this.frame.offsetParent)
            return;
        this.barAt = this.frame.scrollTop;
        this.first = travel && Math.round(Math.min(1, this.barAt / travel) * hidden);
        this.draw();
    }

    /** @param {number} index or -1 for none */
    mark(index) {
        this.marked = index;
        if (index < 0) {
            fill(this.detail, []);
            return;
        }

        const {follow, detail} = this.sheet.row(index);
        const actions = element("div", "actions", follow ? button("Show its records", follow) : "",
                                button("Close", () => this.close()));
        fill(this.detail, [actions, detail()]);
    }

    close() {
        this.mark(-1);
        this.draw();
        this.frame.focus({preventScroll: true});
    }

    /**
     * Marks a row, and scrolls as little as puts both it and its details on the screen.
     * @param {number} index
     */
    choose(index) {
        this.mark(index);
        this.moveTo(Math.min(index, Math.max(this.first, index - this.measure().fitting + 1)));

        const row = this.window.children[index - this.first + 1].getBoundingClientRect();
        const floor = innerHeight - this.detail.offsetHeight - 16;
        scrollBy(0, row.top < 0 ? row.top - 4 : Math.max(0, row.bottom - floor));
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        const {marked, sheet} = this;
        if (!sheet.length || event.altKey || event.ctrlKey || event.metaKey)
            return;

        const {fitting} = this.measure();
        const {follow, toggle, expanded} = sheet.row(Math.max(0, marked));
        const go = (/** @type {number} */ index) =>
            this.choose(Math.max(0, Math.min(sheet.length - 1, index)));
        const by = (/** @type {number} */ rows) => go(marked < 0 ? this.first : marked + rows);
        /** @type {Object<string, () => unknown>} */
        const actions = {
            ArrowDown: () => by(1),
            ArrowUp: () => by(-1),
            PageDown: () => by(fitting),
            PageUp: () => by(-fitting),
            Home: () => go(0),
            End: () => go(sheet.length - 1),
            ArrowLeft: () => marked >= 0 && toggle && expanded ? toggle() : by(this.toParent()),
            ArrowRight: () => marked >= 0 && toggle && !expanded ? toggle() : by(toggle ? 1 : 0),
            Enter: () => marked >= 0 && follow ? follow() : by(0),
            " ": () => marked >= 0 && toggle ? toggle() : by(0),
            Escape: () => this.close(),
        };

        if (event.key in actions) {
            event.preventDefault();
            actions[event.key]();
        }
    }

    /* How many rows down the marked row's parent lies: a negative number, or 0 if it has none. */
    toParent() {
        const level = (/** @type {number} */ index) => this.sheet.row(index).level || 1;
        const own = this.marked < 0 ? 1 : level(this.marked);

        for (let index = this.marked - 1; own > 1 && index >= 0; index--)
            if (level(index) < own)
                return index - this.marked;
        return 0;
    }

    /**
     * @param {Content[]} cells
     * @param {number} index or -1 for the heading
     */
    line(cells, index, tone = "head") {
        const line = element("div", `row ${tone}`, ...cells.map((content, column) => {
            const {title, kind} = this.sheet.columns[column];
            const cell = element("span", kind, content);

            cell.setAttribute("role", index < 0 ? "columnheader" : "gridcell");
            if (kind === "count" && index >= 0)
                cell.dataset.label = title.toLowerCase();
            return cell;
        }));

        line.setAttribute("role", "row");
        line.setAttribute("aria-rowindex", String(index + 2));
        return line;
    }

    /** @param {number} index */
    bodyLine(index) {
        const {cells, tone, level, expanded, toggle} = this.sheet.row(index);
        const line = this.line(cells, index, index === this.marked ? `${tone} marked` : tone);

        line.id = `row-${index}`;
        line.setAttribute("aria-selected", String(index === this.marked));
        if (level)
            line.setAttribute("aria-level", String(level));
        if (toggle)
            line.setAttribute("aria-expanded", String(expanded));
        for (const control of Array.from(line.querySelectorAll("button"))) {
            control.tabIndex = -1;
            control.addEventListener("click", event => event.stopPropagation());
            control.addEventListener("click", () => this.marked = index, {capture: true});
        }
        line.addEventListener("click", () => this.choose(index));
        return line;
    }

    draw() {
        const {first, marked} = this;
        const {fitting} = this.measure();

        this.window.replaceChildren(
            this.window.children[0],
            ...Array.from({length: fitting}, (_, offset) => this.bodyLine(first + offset)));
        if (marked >= first && marked < first + fitting)
            this.frame.setAttribute("aria-activedescendant", `row-${marked}`);
        else
            this.frame.removeAttribute("aria-activedescendant");
    }
}
