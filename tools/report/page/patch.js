/* Shows the hunks of a unified diff, with their line numbers. */
/* exported patchElement */
/* global element, fill, source */
"use strict";

/** @param {string} hunks */
function patchElement(hunks) {
    let before = 0, after = 0;

    /** @param {string} line */
    function lineElement(line) {
        const header = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
        const sign = line[0];

        if (header)
            [before, after] = [Number(header[1]), Number(header[2])];
        if (header || sign === "\\")
            return element("div", "hunk", line);

        const text = line.slice(1).replace(/\r$/, "");
        return element("div", sign === "+" ? "plus" : sign === "-" ? "minus" : "",
                       element("span", "gutter", sign === "+" ? "" : String(before++)),
                       element("span", "gutter", sign === "-" ? "" : String(after++)),
                       element("span", "sign", sign),
                       element("span", "", source(text),
                               line.endsWith("\r") ? element("span", "faint", "\\r") : ""));
    }
    return fill(element("div", "patch"), hunks.split("\n").filter(Boolean).map(lineElement));
}
