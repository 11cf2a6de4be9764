/* A table that holds elements only for the rows in sight. */
/* exported Table */
/* global element */
"use strict";

/**
 * @typedef {{cells: (Node|string)[], tone?: string, detail: string}} Row
 * @typedef {{columns: [string, string][], length: number, noun: [string, string],
 *     row: (index: number) => Row}} Sheet
 */

const ROW_HEIGHT = 24;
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
        this.marked = -1;
        /** @type {?Sheet} */
        this.sheet = null;
        frame.append(this.spacer);
        frame.addEventListener("scroll", () => this.draw());
        addEventListener("resize", () => this.draw());
    }

    /* How many rows fit under the heading, and how far the first of them and the bar can move. */
    measure() {
        const length = this.sheet ? this.sheet.length : 0;
        const fitting = Math.max(1, Math.floor(this.frame.clientHeight / ROW_HEIGHT) - 1);
        const hidden = Math.max(0, length - fitting);

        return {fitting, hidden, travel: Math.min(hidden * ROW_HEIGHT, TALLEST)};
    }

    /** @param {Sheet} sheet */
    show(sheet, keepPlace = false) {
        this.sheet = sheet;
        this.marked = -1;
        this.detail.textContent = "";
        this.frame.style.setProperty("--columns", sheet.columns.map(pair => pair[1]).join(" "));
        this.frame.setAttribute("aria-rowcount", String(sheet.length + 1));
        if (!keepPlace)
            this.frame.scrollTop = 0;
        this.draw();
    }

    /** @param {number} index */
    reveal(index) {
        const {fitting, hidden, travel} = this.measure();

        this.frame.scrollTop = hidden ? (index - fitting / 2) / hidden * travel : 0;
        this.mark(index);
        this.draw();
    }

    /** @param {number} index */
    mark(index) {
        this.marked = index;
        this.detail.textContent = this.sheet && this.sheet.row(index).detail;
    }

    /**
     * @param {(Node|string)[]} cells
     * @param {string} className
     */
    static line(cells, className, role = "cell") {
        const line = element("div", `row ${className}`, ...cells.map(c => element("span", "", c)));

        line.setAttribute("role", "row");
        for (const cell of Array.from(line.children))
            cell.setAttribute("role", role);
        return line;
    }

    draw() {
        const sheet = this.sheet;
        if (!sheet)
            return;

        const {fitting, hidden, travel} = this.measure();
        this.spacer.style.height = `${this.frame.clientHeight + travel}px`;

        const first = travel && Math.round(Math.min(1, this.frame.scrollTop / travel) * hidden);
        const lines = [Table.line(sheet.columns.map(pair => pair[0]), "head", "columnheader")];
        for (let index = first; index < Math.min(first + fitting, sheet.length); index++) {
            const {cells, tone = ""} = sheet.row(index);
            const line = Table.line(cells, index === this.marked ? `${tone} marked` : tone);

            line.addEventListener("click", event => {
                if (event.target instanceof HTMLButtonElement)
                    return;
                this.mark(index);
                this.draw();
            });
            lines.push(line);
        }
        this.window.replaceChildren(...lines);
    }
}
