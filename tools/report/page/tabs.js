/* A row of tabs, which is one stop for the Tab key and is crossed with the arrow keys. */
/* exported Tabs */
/* global button, byId, fill */
"use strict";

class Tabs {
    /**
     * @param {string[]} names
     * @param {(name: string, byArrow: boolean) => void} choose
     */
    constructor(names, choose) {
        this.names = names;
        this.buttons = names.map((name, index) => {
            const tab = button(name[0].toUpperCase() + name.slice(1), () => choose(name, false));

            tab.id = `show-${name}`;
            tab.setAttribute("role", "tab");
            tab.setAttribute("aria-controls", "panel");
            tab.addEventListener("keydown", event => {
                /** @type {Object<string, number>} */
                const moves = {ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: -1};
                const next = (moves[event.key] + names.length) % names.length;

                if (!(event.key in moves) || event.altKey)
                    return;
                event.preventDefault();
                choose(names[next], true);
                this.buttons[next].focus();
            });
            return tab;
        });
        fill(byId("tabs"), this.buttons);
    }

    /** @param {string} name */
    select(name) {
        this.buttons.forEach((tab, index) => {
            tab.setAttribute("aria-selected", String(this.names[index] === name));
            tab.tabIndex = this.names[index] === name ? 0 : -1;
        });
        byId("panel").setAttribute("aria-labelledby", `show-${name}`);
    }
}
