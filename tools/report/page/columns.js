/* What the tables' columns have in common. */
/* exported blankIfNone, column, stopKinds */
"use strict";

/**
 * @param {string} title
 * @param {number} pixels or 0 for all that is left
 * @param {Column["kind"]} kind
 * @returns {Column}
 */
function column(title, pixels, kind = pixels ? "count" : "subject") {
    return {title, width: pixels ? `${pixels}px` : "minmax(0, 1fr)", kind};
}

/** @param {number|undefined} count */
function blankIfNone(count) {
    return count ? count.toLocaleString("en") : "";
}

/**
 * The ways in which this run's calls were stopped. Under observe they went through.
 * @param {Summary} summary
 */
function stopKinds({mode, denied, would_stop}) {
    /** @type {{key: "denied"|"would_stop", title: string}[]} */
    const kinds = [];

    if (denied || mode !== "observe")
        kinds.push({key: "denied", title: "Denied"});
    if (would_stop || mode === "observe")
        kinds.push({key: "would_stop", title: "Would stop"});
    return kinds;
}
