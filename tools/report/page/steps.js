/* Lists an agent's steps, each with what it changed, contacted and was denied. */
/* exported stepsView */
/* global badge, button, changeTotal, counted, disclosure, element, listingElement,
   longList, matchingChanges, oneLine, shortPath, source, terms */
"use strict";

const MOST_STEPS_AT_FIRST = 200;
/* A longer command is cut short in its heading, and given again in full. */
const LONGEST_HEADING = 300;

/** @param {Step} step */
function stepHeading(step) {
    const {command, kind, state, exit, signal, denied, would_stop, held, hosts, overlaps} = step;
    const changed = changeTotal(step);

    return [
        element("span", "number", String(step.step)),
        element("span", "title", kind === "own"
            ? element("code", "faint", command)
            : element("code", "", oneLine(command, LONGEST_HEADING))),
        element("span", "aside",
                kind === "housekeeping" ? badge(kind) : "",
                state === "finished" ? "" : badge(state, "caution"),
                overlaps.length ? badge("overlaps", "caution") : "",
                hosts.length ? badge(hosts[0] + (hosts.length > 1 ? " and more" : "")) : "",
                held ? badge(`${held} held`, "caution") : "",
                denied ? badge(`${denied} denied`, "alarm") : "",
                would_stop ? badge(`${would_stop} would stop`, "caution") : "",
                step.saved ? "" : badge("changes unknown"),
                changed ? badge(counted(changed, "change"), "changed") : "",
                signal ? badge(`signal ${signal}`, "alarm")
                    : exit === null ? "" : badge(`exit ${exit}`, exit ? "alarm" : "faint")),
    ];
}

/**
 * @param {Context} context
 * @param {Step} step
 * @param {Change[]} changes
 */
function stepBody(context, step, changes) {
    const {command} = step;
    const key = `step ${step.step}`;
    const list = (/** @type {string[]} */ names, /** @type {boolean} */ more) =>
        names.join(", ") + (more ? " and more" : "");
    const denials = step.denials.map(({kind, subject}) =>
        `${kind} ${shortPath(context.summary, subject)}`);
    const named = step.denials.reduce((sum, {count}) => sum + count, 0);
    const facts = terms([
        ["command", (command.length > LONGEST_HEADING || command.includes("\n")) ? source(command)
            : null],
        ["ran alongside", list(step.overlaps.map(other => `step ${other}`), step.more_overlaps)],
        ["contacted", list(step.hosts, step.more_hosts)],
        [step.denied ? "denied" : "would stop",
         list(denials, named < step.denied + step.would_stop)],
    ]);
    const link = button(`Show the records of step ${step.step}`,
                        () => context.narrow({step: step.step}));

    link.id = `${key} records`;
    return [facts.hasChildNodes() ? facts : "",
            changes.length || step.left_out ? listingElement(context, key, step, changes) : "",
            link];
}

/**
 * A word may be in the step itself, or in one of its changes.
 * @param {Context} context
 * @returns {Article}
 */
function stepsView(context) {
    const {work, words, filter} = context;
    const items = work.steps.flatMap(step => {
        const own = [step.command, ...step.hosts, ...step.denials.map(({subject}) => subject)];
        const rest = words.filter(word => !own.some(word) && !word(`#${step.step}`));
        const changes = matchingChanges(step, rest);

        return (!rest.length || changes.length) &&
               (!filter.stopped || step.denied || step.would_stop) ? [{step, changes}] : [];
    });
    const list = longList(context, {
        key: "steps", items, most: MOST_STEPS_AT_FIRST,
        make: ({step, changes}) => disclosure(context, {
            key: `step ${step.step}`, className: "step", heading: stepHeading(step),
            open: changes.length + step.denials.length > 0,
            body: () => stepBody(context, step, changes),
        }),
    });

    return {
        count: counted(items.length, "step"),
        content: [items.length ? element("div", "card", list)
            : element("p", "card note", "No step matches.")],
    };
}
