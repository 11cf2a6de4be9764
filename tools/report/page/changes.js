/* Lists what was created, changed, renamed or removed, as "sysgate diff" does. */
/* exported changeTotal, changesView, choosePatchesToOpen, listingElement, matchingChanges */
/* global button, counted, disclosure, element, longList, patchElement, shortPath, visible */
"use strict";

/** @typedef {{count: string, content: Content[]}} Article */

const MOST_CHANGES_AT_FIRST = 100;
const LONGEST_OPEN_PATCH = 60, MOST_OPEN_LINES = 1500;

/**
 * Short patches start open, until they would make the page long.
 * @param {Listing[]} listings
 */
function choosePatchesToOpen(listings) {
    let room = MOST_OPEN_LINES;

    for (const change of listings.flatMap(listing => listing.changes)) {
        const lines = room > 0 && change.patch ? change.patch.split("\n").length : Infinity;

        change.startsOpen = lines <= LONGEST_OPEN_PATCH && change.change !== "removed";
        room -= change.startsOpen ? lines : 0;
    }
}

/**
 * What was held did not land, so it is not counted.
 * @param {Listing} listing
 */
function changeTotal({changes, left_out}) {
    return changes.filter(({change}) => change !== "held").length + left_out;
}

/**
 * @param {Listing} listing
 * @param {Word[]} words
 */
function matchingChanges({changes}, words) {
    return changes.filter(({change, path, from, exe, patch}) =>
        words.every(word => [change, path, from, exe, patch].some(text => text && word(text))));
}

/**
 * @param {Summary} summary
 * @param {Change} change
 */
function changeHeading(summary, change) {
    const {path, from, exe, pid, added, removed, modes, differs = []} = change;
    const name = (/** @type {string} */ text) =>
        shortPath(summary, text) + (change.type === "directory" ? "/" : "");
    const remark = (/** @type {string} */ tone, /** @type {unknown} */ text) =>
        text ? element("span", tone, String(text)) : "";
    const others = differs.filter(what => what !== "content")
        .map(what => what === "mode" && modes ? `mode ${modes}` : what);
    const author = exe && `by ${exe.slice(exe.lastIndexOf("/") + 1)}${pid ? ` [${pid}]` : ""}`;

    return [
        element("span", `kind ${change.change}`, change.change),
        element("code", "title", from ? `${name(from)} \u2192 ` : "", name(path)),
        element("span", "aside", remark("faint", others.join(", ")),
                remark("good", added && `+${added.toLocaleString("en")}`),
                remark("alarm", removed && `\u2212${removed.toLocaleString("en")}`),
                remark("faint", change.no_patch && "no patch"),
                remark("alarm", change.not_saved && "not saved"),
                remark("caution", change.shared && "not the run's alone"),
                remark("faint", author)),
    ];
}

/**
 * @param {Context} context
 * @param {string} key
 * @param {Change} change
 */
function changeElement(context, key, change) {
    const {patch, no_patch, lines_left_out: cut, not_saved, shared, reason} = change;
    const notes = [
        no_patch && no_patch !== shared && `No patch: ${no_patch}.`,
        cut && `${counted(cut, "more line")} left out; "sysgate diff --patch" has them.`,
        change.fold && "No patch: it is folded; name it to \"sysgate diff --patch\".",
        not_saved && `Not saved: ${not_saved}.`,
        shared && `Not the run's alone: ${shared}.`,
        reason && `Held: ${reason}. "sysgate apply" shows it, and lands it.`,
    ];

    function body() {
        const link = button("Show its records",
                            () => context.narrow({subject: visible(change.path)}));

        link.id = `${key} records`;
        return [patch ? patchElement(patch) : "",
                element("p", "note", ...notes.map(note => note ? `${note} ` : ""), link)];
    }
    return disclosure(context, {key, className: "change", open: Boolean(change.startsOpen),
                                heading: changeHeading(context.summary, change), body});
}

/** @param {Change[]} changes */
function countKinds(changes) {
    return ["created", "changed", "removed", "renamed"].flatMap(kind => {
        const count = changes.filter(({change}) => change === kind).length;

        return count ? `${count.toLocaleString("en")} ${kind}` : [];
    }).join(", ");
}

/**
 * The changes, and after them one line for each folder that diff folds.
 * @param {Context} context
 * @param {string} key
 * @param {Listing} listing
 * @param {Change[]} changes those of its changes that are to be shown
 */
function listingElement(context, key, listing, changes) {
    /** @type {Map<string, Change[]>} */
    const folds = new Map();
    const most = MOST_CHANGES_AT_FIRST;
    const one = (/** @type {Change} */ change) =>
        changeElement(context, `${key} ${change.change} ${change.path}`, change);

    /** @param {Change[]} items */
    function foldElement(items) {
        const [{folder = ""}] = items;

        return disclosure(context, {
            key: `${key} fold ${folder}`, className: "change",
            open: changes.length < listing.changes.length,
            heading: [element("span", "kind faint", "folded"),
                      element("code", "title", folder ? shortPath(context.summary, `${folder}/`)
                          : "the agent's own state"),
                      element("span", "aside faint", countKinds(items))],
            body: () => [longList(context, {key: `${key} all ${folder}`, items, most, make: one})],
        });
    }

    for (const change of changes.filter(({fold}) => fold)) {
        const members = folds.get(change.folder || "") || [];

        folds.set(change.folder || "", members);
        members.push(change);
    }

    const items = [...changes.filter(({fold}) => !fold), ...folds.values()];
    const list = longList(context, {
        key: `${key} all`, items, most,
        make: item => "length" in item ? foldElement(item) : one(item),
    });
    return element("div", "card", list, !listing.left_out ? "" : element(
        "p", "note", `${counted(listing.left_out, "more change")} left out; see "sysgate diff".`));
}

/**
 * @param {Context} context
 * @returns {Article}
 */
function changesView(context) {
    const {work: {whole, unknown}, words} = context;

    if (!whole)
        return {count: "", content: [element("p", "card note", `What changed is not known: ${
            unknown}. Files and Records show the calls that could have changed something.`)]};

    const changes = matchingChanges(whole, words);
    const held = changes.filter(({change}) => change === "held").length;
    const total = changes.length - held + (words.length ? 0 : whole.left_out);
    return {
        count: counted(total, "change") + (held ? `, ${held} held` : ""),
        content: [total || held ? listingElement(context, "whole", whole, changes)
            : element("p", "card note", words.length ? "No change holds every word."
                : "No file was changed.")],
    };
}
