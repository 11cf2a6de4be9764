/* Draws calls over time, one lane for each kind, and lets a stretch be chosen. */
/* exported Timeline */
/* global FLAGS, seconds */
"use strict";

const LANES = [
    {label: "read", colour: "--read", flags: FLAGS.read},
    {label: "changed", colour: "--change", flags: FLAGS.change},
    {label: "ran", colour: "--exec", flags: FLAGS.exec},
    {label: "network", colour: "--network", flags: FLAGS.network},
    {label: "flagged", colour: "--alarm", flags: 0},
];
const LANE_HEIGHT = 20, LABEL_WIDTH = 76, MARGIN = 12, BAR_WIDTH = 4;

class Timeline {
    /**
     * @param {HTMLCanvasElement} canvas
     * @param {Records} records
     * @param {Set<number>} cited the records that findings name
     * @param {(span: ?[number, number]) => void} choose
     */
    constructor(canvas, records, cited, choose) {
        this.canvas = canvas;
        this.records = records;
        this.cited = cited;
        this.duration = records.time.reduce((most, time) => Math.max(most, time), 1);
        /** @type {?[number, number]} */
        this.span = null;
        /** @type {Uint32Array[]} */
        this.bins = [];

        let anchor = NaN;
        canvas.addEventListener("pointerdown", event => {
            anchor = this.timeAt(event);
            this.select(null);
        });
        addEventListener("pointermove", event => {
            const time = isNaN(anchor) ? anchor : this.timeAt(event);

            if (!isNaN(time))
                this.select([Math.min(anchor, time), Math.max(anchor, time)]);
        });
        addEventListener("pointerup", () => {
            if (!isNaN(anchor))
                choose(this.span);
            anchor = NaN;
        });
        addEventListener("resize", () => this.lay());
        matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
        this.lay();
    }

    get width() {
        return Math.max(BAR_WIDTH, this.canvas.clientWidth - LABEL_WIDTH - MARGIN);
    }

    /** @param {PointerEvent} event */
    timeAt(event) {
        const x = event.clientX - this.canvas.getBoundingClientRect().left - LABEL_WIDTH;

        return Math.max(0, Math.min(1, x / this.width)) * this.duration;
    }

    /** @param {?[number, number]} span */
    select(span) {
        this.span = span;
        this.draw();
    }

    lay() {
        const {records} = this;
        const count = Math.floor(this.width / BAR_WIDTH);

        this.bins = LANES.map(() => new Uint32Array(count));
        for (let row = 0; row < records.length; row++) {
            const bin = Math.min(count - 1, Math.floor(records.time[row] / this.duration * count));
            const flagged = records.isStopped(row) || this.cited.has(records.seq[row]);

            for (let lane = 0; lane < LANES.length; lane++)
                if (LANES[lane].flags ? records.flags[row] & LANES[lane].flags : flagged)
                    this.bins[lane][bin]++;
        }
        this.draw();
    }

    draw() {
        const {canvas, width, duration} = this;
        const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
        const style = getComputedStyle(canvas);
        const paint = (/** @type {string} */ name) => pen.fillStyle = style.getPropertyValue(name);

        canvas.width = canvas.clientWidth * devicePixelRatio;
        canvas.height = canvas.clientHeight * devicePixelRatio;
        pen.scale(devicePixelRatio, devicePixelRatio);
        pen.font = "12px system-ui, sans-serif";
        paint("--hover");
        if (this.span)
            pen.fillRect(LABEL_WIDTH + this.span[0] / duration * width, 0,
                         (this.span[1] - this.span[0]) / duration * width, canvas.clientHeight);

        LANES.forEach(({label, colour}, lane) => {
            const floor = (lane + 1) * LANE_HEIGHT + 3;
            const most = Math.log1p(Math.max(1, ...this.bins[lane]));

            paint("--faint");
            pen.fillText(label, MARGIN, floor - 3);
            paint("--line");
            pen.fillRect(LABEL_WIDTH, floor, width, 1);
            paint(colour);
            this.bins[lane].forEach((calls, bin) => {
                const height = calls && 3 + Math.log1p(calls) / most * (LANE_HEIGHT - 7);

                pen.fillRect(LABEL_WIDTH + bin * BAR_WIDTH, floor - height, BAR_WIDTH - 1, height);
            });
        });

        paint("--faint");
        for (const part of [0, 0.25, 0.5, 0.75, 1]) {
            pen.textAlign = part === 0 ? "left" : part === 1 ? "right" : "center";
            pen.fillText(seconds(part * duration), LABEL_WIDTH + part * width,
                         canvas.clientHeight - 6);
        }
    }
}
