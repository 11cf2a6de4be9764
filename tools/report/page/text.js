/* Makes elements. Text from a run enters the page only as text nodes. */
/* exported element, button, byId, visible, shortPath, counted, seconds */
"use strict";

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(Node|string)} children
 */
function element(tag, className, ...children) {
    const made = document.createElement(tag);

    made.className = className;
    made.append(...children);
    return made;
}

/**
 * @param {string} label
 * @param {() => void} act
 */
function button(label, act, className = "") {
    const made = element("button", className, label);

    made.addEventListener("click", act);
    return made;
}

/** @param {string} id */
function byId(id) {
    return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Spells out controls, bidi marks and the like, which could hide or reorder a name.
 * @param {string} text
 */
function visible(text) {
    return text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, character =>
        encodeURIComponent(character).toLowerCase().replace(/%/g, "\\x"));
}

/**
 * @param {Summary} summary
 * @param {string} path
 */
function shortPath(summary, path) {
    for (const [folder, sign] of [[summary.workspace, "./"], [summary.home, "~/"]])
        if (folder && `${path}/`.startsWith(`${folder}/`))
            return visible(sign + path.slice(folder.length + 1));
    return visible(path);
}

/**
 * @param {number} count
 * @param {string} one
 */
function counted(count, one, many = `${one}s`) {
    return `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
}

/** @param {number} microseconds */
function seconds(microseconds) {
    return `${(microseconds / 1e6).toFixed(3)} s`;
}
