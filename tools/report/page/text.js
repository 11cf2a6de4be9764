/* Makes elements. Every string enters the page here, as text that can neither hide nor reorder. */
/* exported badge, button, byId, counted, element, fill, joined, oneLine, seconds, shortPath,
   source, terms, visible */
"use strict";

/** @typedef {Node|string} Content */

const UNSEEN = /(?!\ufe0f)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;
const RIGHT_TO_LEFT =
    /([\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]+)/u;

/**
 * Spells out controls, bidi marks and the like.
 * @param {string} text
 */
function visible(text) {
    return text.replace(UNSEEN, character =>
        Array.from(new TextEncoder().encode(character),
                   byte => `\\x${byte.toString(16).padStart(2, "0")}`).join(""));
}

/**
 * Each right-to-left word is isolated, or two of them would swap places round what lies between.
 * @template {Node} Parent
 * @param {Parent} parent
 * @param {Content[]} children
 */
function fill(parent, children) {
    parent.textContent = "";
    for (const child of children) {
        if (typeof child !== "string") {
            parent.appendChild(child);
            continue;
        }
        visible(child).split(RIGHT_TO_LEFT).forEach((part, index) => {
            if (index % 2)
                parent.appendChild(document.createElement("bdi")).append(part);
            else if (part)
                parent.appendChild(new Text(part));
        });
    }
    return parent;
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {...Content} children
 */
function element(tag, className, ...children) {
    const made = document.createElement(tag);

    made.className = className;
    return fill(made, children);
}

/**
 * A script or a line of a file, whose tabs and line breaks stay what they are.
 * @param {string} text
 */
function source(text) {
    return fill(new DocumentFragment(),
                text.split(/([\t\n])/).map((part, index) => index % 2 ? new Text(part) : part));
}

/**
 * A command for a heading or a row.
 * @param {string} command
 */
function oneLine(command, most = Infinity) {
    const start = command.length > most ? `${command.slice(0, most)}\u2026` : command;

    return start.replace(/\n/g, " \u21b5 ");
}

/**
 * @param {Content} label
 * @param {() => void} act
 */
function button(label, act, className = "") {
    const made = element("button", className, label);

    made.addEventListener("click", act);
    return made;
}

/** @param {string} text */
function badge(text, tone = "faint") {
    return element("span", `badge ${tone}`, text);
}

/**
 * A list of names and values, without those that have no value.
 * @param {[string, ?Content|undefined][]} pairs
 */
function terms(pairs) {
    return element("dl", "", ...pairs.flatMap(([name, value]) =>
        value ? [element("dt", "", name), element("dd", "", value)] : []));
}

/** @param {string} id */
function byId(id) {
    return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {Summary} summary
 * @param {string} path
 */
function shortPath(summary, path) {
    for (const [folder, sign] of [[summary.workspace, "./"], [summary.home, "~/"]])
        if (folder && `${path}/`.startsWith(`${folder}/`))
            return sign + path.slice(folder.length + 1);
    return path;
}

/**
 * @param {number} count
 * @param {string} one
 */
function counted(count, one, many = `${one}s`) {
    return `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
}

/**
 * @param {string[]} names
 * @param {number} total how many there are in all
 */
function joined(names, total) {
    const rest = total - names.length;

    return names.join(", ") + (rest > 0 ? ` and ${rest.toLocaleString("en")} more` : "");
}

/**
 * @param {number} microseconds
 * @param {number} longest among the times that it stands with, which share their unit
 */
function seconds(microseconds, longest = microseconds) {
    const whole = Math.floor(microseconds / 1e6);

    if (longest < 1e5)
        return `${(microseconds / 1e3).toFixed(2)} ms`;
    if (longest < 600e6)
        return `${(microseconds / 1e6).toFixed(3)} s`;
    return [Math.floor(whole / 3600), Math.floor(whole / 60) % 60, whole % 60]
        .map((part, index) => String(part).padStart(index ? 2 : 1, "0")).join(":");
}
