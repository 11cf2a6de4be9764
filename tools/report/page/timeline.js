/* Draws calls over time, one lane for each kind, and lets a stretch be chosen. */
/* exported Timeline, describeSpan */
/* global FLAGS, byId, element, fill, seconds */
"use strict";

/** @typedef {[number, number]} Span */

const LANES = [
    {label: "read", colour: "--read", flags: FLAGS.read},
    {label: "wrote", colour: "--change", flags: FLAGS.change},
    {label: "ran", colour: "--exec", flags: FLAGS.exec},
    {label: "network", colour: "--network", flags: FLAGS.network},
    {label: "flagged", colour: "--alarm", flags: 0},
];
const LANE_HEIGHT = 16, LABEL_WIDTH = 64, BAR_WIDTH = 4;
const SHORTEST_DRAG = 8, KEY_STRETCHES = 20;

/** @param {Span} span */
function describeSpan([from, to]) {
    return `${seconds(from, to)} to ${seconds(to)}`;
}

class Timeline {
    /**
     * @param {Records} records
     * @param {(span: ?Span) => void} choose
     */
    constructor(records, choose) {
        this.frame = byId("timeline");
        this.canvas = /** @type {HTMLCanvasElement} */ (byId("lanes"));
        this.records = records;
        this.choose = choose;
        this.duration = records.duration;
        /** @type {?Span} */
        this.span = null;
        /** @type {Uint32Array[]} */
        this.bins = [];

        fill(byId("ticks"), [0, 0.25, 0.5, 0.75, 1].map(part => {
            const tick = element("span", "", seconds(part * this.duration, this.duration));

            tick.style.setProperty("--at", `${part * 100}%`);
            return tick;
        }));
        this.followPointer();
        this.frame.addEventListener("keydown", event => this.press(event));
        new ResizeObserver(() => this.canvas.clientWidth && this.lay()).observe(this.canvas);
        matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
    }

    /* Only a drag across chooses. A finger that goes up or down is scrolling the page. */
    followPointer() {
        /** @type {?PointerEvent} */
        let start = null;
        /** @type {?Span} */
        let dragged = null;
        const end = () => {
            start = dragged = null;
            this.draw();
        };

        this.frame.addEventListener("pointerdown", event => start = event.button ? null : event);
        addEventListener("pointermove", event => {
            const across = start ? Math.abs(event.clientX - start.clientX) : 0;

            if (!start || (!dragged && (across < SHORTEST_DRAG ||
                                        across < Math.abs(event.clientY - start.clientY))))
                return;

            const times = [this.timeAt(start), this.timeAt(event)];
            dragged = [Math.min(...times), Math.max(...times)];
            this.draw(dragged);
        });
        addEventListener("pointerup", () => {
            if (dragged)
                this.choose(dragged);
            if (start)
                end();
        });
        addEventListener("pointercancel", end);
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        const unit = this.duration / KEY_STRETCHES;
        const [from, to] = this.span ? this.span.map(time => Math.round(time / unit)) : [-1, 0];
        const width = Math.max(1, to - from);
        const at = (/** @type {number} */ start, length = width) => {
            const first = Math.max(0, Math.min(KEY_STRETCHES - length, start));

            return /** @type {Span} */ ([first, first + length].map(
                part => Math.round(part * unit)));
        };
        const resized = (/** @type {number} */ by) =>
            at(from, Math.max(1, Math.min(KEY_STRETCHES - from, KEY_STRETCHES, width + by)));
        /** @type {Object<string, ?Span>} */
        const spans = {
            ArrowRight: event.shiftKey ? resized(1) : at(from + 1),
            ArrowLeft: event.shiftKey ? resized(-1) : at(from - 1),
            Home: at(0),
            End: at(KEY_STRETCHES),
            Escape: null,
        };

        if (event.key in spans && !event.altKey && !event.ctrlKey && !event.metaKey) {
            event.preventDefault();
            this.choose(spans[event.key]);
        }
    }

    get width() {
        return Math.max(BAR_WIDTH, this.canvas.clientWidth - LABEL_WIDTH);
    }

    /** @param {PointerEvent} event */
    timeAt(event) {
        const x = event.clientX - this.canvas.getBoundingClientRect().left - LABEL_WIDTH;

        return Math.max(0, Math.min(1, x / this.width)) * this.duration;
    }

    /** @param {?Span} span */
    select(span) {
        this.span = span;
        this.frame.setAttribute("aria-valuenow",
                                String(span ? Math.round(100 * span[0] / this.duration) : 0));
        this.frame.setAttribute("aria-valuetext", span ? describeSpan(span) : "the whole run");
        this.draw();
    }

    lay() {
        const {records} = this;
        const count = Math.floor(this.width / BAR_WIDTH);

        this.bins = LANES.map(() => new Uint32Array(count));
        for (let row = 0; row < records.length; row++) {
            const bin = Math.min(count - 1, Math.floor(records.time[row] / this.duration * count));
            const flagged = records.isFlagged(row);

            for (let lane = 0; lane < LANES.length; lane++)
                if (LANES[lane].flags ? records.flags[row] & LANES[lane].flags : flagged)
                    this.bins[lane][bin]++;
        }
        this.draw();
    }

    draw(span = this.span) {
        const {canvas, width, duration} = this;
        const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
        const style = getComputedStyle(canvas);
        const paint = (/** @type {string} */ name) => pen.fillStyle = style.getPropertyValue(name);

        canvas.width = canvas.clientWidth * devicePixelRatio;
        canvas.height = canvas.clientHeight * devicePixelRatio;
        pen.scale(devicePixelRatio, devicePixelRatio);
        pen.font = "12px system-ui, sans-serif";
        paint("--stretch");
        if (span)
            pen.fillRect(LABEL_WIDTH + span[0] / duration * width, 0,
                         (span[1] - span[0]) / duration * width, canvas.clientHeight);

        this.bins.forEach((bins, lane) => {
            const floor = (lane + 1) * LANE_HEIGHT + 4;
            const most = Math.log1p(Math.max(1, ...bins));

            paint("--faint");
            pen.fillText(LANES[lane].label, 0, floor - 2);
            paint("--line");
            pen.fillRect(LABEL_WIDTH, floor, width, 1);
            paint(LANES[lane].colour);
            bins.forEach((calls, bin) => {
                const height = calls && 3 + Math.log1p(calls) / most * (LANE_HEIGHT - 6);

                pen.fillRect(LABEL_WIDTH + bin * BAR_WIDTH, floor - height, BAR_WIDTH - 1, height);
            });
        });
    }
}
