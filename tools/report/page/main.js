/* Fills the page in. */
/* global Explorer, choosePatchesToOpen, readData, showFindings, showRun */
"use strict";

function main() {
    /** @type {Summary} */
    const summary = readData("summary");
    /** @type {Work} */
    const work = readData("work");
    const explorer = new Explorer(summary, work);

    choosePatchesToOpen(work.steps);
    choosePatchesToOpen(work.whole ? [work.whole] : []);
    showRun(summary, work);
    showFindings(explorer);
    explorer.resume();
}

main();
