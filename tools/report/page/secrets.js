/* Lists which secret was sent where. The page has only their names. */
/* exported secretsView */
/* global counted, element, fill */
"use strict";

/**
 * @param {Context} context
 * @returns {Article}
 */
function secretsView({summary: {secrets}, words}) {
    const uses = secrets.filter(({name, host}) => words.every(word => word(name) || word(host)));
    const lines = uses.map(({name, host, requests, command, pid}) =>
        element("div", "secret", element("code", "", `${name} \u2192 ${host} `),
                element("span", "faint", counted(requests, "time"),
                        command ? ` by ${command.split(" ", 1)[0]} [${pid}]` : "")));

    return {count: counted(uses.length, "use"),
            content: lines.length ? [fill(element("div", "card list"), lines)] : []};
}
