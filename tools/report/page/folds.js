/* Parts that open and close, and lists that are made only as far as they are read. */
/* exported disclosure, longList, walkHeadings */
/* global button, element, fill */
"use strict";

/**
 * @typedef {{isOpen: (key: string, atFirst: boolean) => boolean,
 *     setOpen: (key: string, open: boolean) => void}} Memory
 */

/**
 * A heading that shows and hides a body, which is made when it is first shown.
 * @param {Memory} memory
 * @param {{key: string, className: string, open: boolean, heading: Content[],
 *     body: () => Content[]}} parts
 */
function disclosure(memory, {key, className, open, heading, body}) {
    const inside = element("div", "body");
    const control = fill(button("", () => {
        memory.setOpen(key, inside.hidden);
        show(inside.hidden);
    }, "heading"), heading);

    /** @param {boolean} shown */
    function show(shown) {
        if (shown && !inside.hasChildNodes())
            fill(inside, body());
        inside.hidden = !shown;
        control.setAttribute("aria-expanded", String(shown));
    }
    control.id = key;
    show(memory.isOpen(key, open));
    return element("div", className, control, inside);
}

/**
 * The first `most` items, and a button for the rest.
 * @template Item
 * @param {Memory} memory
 * @param {{key: string, items: Item[], most: number, make: (item: Item) => HTMLElement}} parts
 */
function longList(memory, {key, items, most, make}) {
    const all = items.length <= most + 1 || memory.isOpen(key, false);
    const list = fill(element("div", "list"), (all ? items : items.slice(0, most)).map(make));
    const more = button(`Show ${(items.length - most).toLocaleString("en")} more`, () => {
        memory.setOpen(key, true);
        more.replaceWith(fill(new DocumentFragment(), items.slice(most).map(make)));

        const next = list.children[most].querySelector("button");
        if (next)
            next.focus({preventScroll: true});
    }, "more");

    if (!all)
        list.append(more);
    return list;
}

/**
 * Lets the arrow keys go from heading to heading, and open and close them.
 * @param {HTMLElement} frame
 */
function walkHeadings(frame) {
    frame.addEventListener("keydown", event => {
        if (!/^(Arrow|Home|End)/.test(event.key) || event.altKey || event.ctrlKey || event.metaKey)
            return;

        const all = Array.from(frame.querySelectorAll("button"))
            .filter(one => one === event.target || one.matches(".heading, .more"))
            .filter(one => !one.closest("[hidden]"));
        const at = all.findIndex(one => one === event.target);
        /** @type {Object<string, number>} */
        const moves = {ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: all.length - 1};
        const toggles = String(event.key === "ArrowLeft");

        if (event.key in moves && all[moves[event.key]])
            all[moves[event.key]].focus();
        else if (!(event.key in moves) && at >= 0 &&
                 all[at].getAttribute("aria-expanded") === toggles)
            all[at].click();
        else
            return;
        event.preventDefault();
    });
}
