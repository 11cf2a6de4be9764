// The options of a run, and the arguments and environment that they become.
"use strict";

const path = require("node:path");
const { RulesError, StartError } = require("./errors");
const { WORD, checkMeant, escape, listed, match, spell, spellSecret } = require("./rules");

/** @typedef {import("./types").Options} Options */

const CARRIER = "SYSGATE_VALUE_";
const NAMES = [
    "base", "include", "rules", "allow", "ask", "deny", "default", "rewrite", "limits", "env",
    "secrets", "cwd", "workspace", "timeout", "onQuestion", "signal", "input", "stdin", "stdout",
    "stderr", "maxOutput", "check", "session", "user", "steps", "undo", "revertOnFailure", "redact",
    "fast", "notices", "flags", "under", "observe",
];
const TABLES = ["allow", "ask", "deny", "default", "rewrite", "limits", "env"];

// PATH is not searched: a run may write there.
function program() {
    if (process.platform !== "linux" || !["x64", "arm64"].includes(process.arch))
        throw new StartError("sysgate runs on Linux, on x86-64 and aarch64; this is " +
            `${process.platform} on ${process.arch}`);
    return path.resolve(process.env.SYSGATE_PROGRAM || path.join(__dirname, "bin/sysgate"));
}

/**
 * A misspelt "deny" or "dryRun" must not go unnoticed.
 * @param {object} options @param {string[]} names
 */
function checkNames(options, names = NAMES) {
    for (const name of Object.keys(options))
        if (!names.includes(name))
            throw new TypeError(`sysgate has no option "${name}" here`);
}

/**
 * What was given. As text, a null would name a session or a user, and as a number it is 0.
 * @param {Options} options @returns {Options}
 */
function checked(options) {
    const given = Object.entries(options).filter(([, each]) => each !== undefined && each !== null);

    checkNames(options);
    // A Map has no members, so its rules would be dropped unnoticed.
    for (const [name, value] of given)
        if (TABLES.includes(name) && (typeof value !== "object" || Symbol.iterator in value))
            throw new TypeError(`the option "${name}" is a plain object`);
    return Object.fromEntries(given);
}

/** @param {string} name */
function dashed(name) {
    return name.replace(/[A-Z]/g, letter => "-" + letter.toLowerCase());
}

/** @param {string} name */
function key(name) {
    return match("[a-z-]+", "a key of the rules", name)[0];
}

/** @param {Options} layer @param {string} workspace */
function* verdictFlags(layer, workspace, under = "") {
    for (const section of /** @type {const} */ (["allow", "ask", "deny"])) {
        for (const [kind, values] of Object.entries(layer[section] || {})) {
            if (values === undefined)
                throw new RulesError(`${section}.${kind} is undefined; for no rule, give []`);
            for (const value of listed(values)) {
                if (section !== "allow")
                    checkMeant(kind, value, workspace);
                yield `--${section}=${under}${key(kind)}=${spell(kind, value)}`;
            }
        }
    }
}

/** @param {import("./types").Under} section @param {string} workspace */
function underFlags(section, workspace) {
    const { command, ...rules } = section;

    if (command === undefined)
        throw new TypeError('a section of "under" has a command, and may have ask and deny');
    checkNames(rules, ["ask", "deny"]);
    checkMeant("command", command, workspace);
    return verdictFlags(checked(rules), workspace, `under ${spell("command", command)}: `);
}

/** @param {Options} layer @param {string} workspace */
function* ruleFlags(layer, workspace) {
    for (const profile of listed(layer.include))
        yield `--include=${match("@?" + WORD, "a profile", profile)[0]}`;
    for (const file of listed(layer.rules))
        yield `--rules=${file}`;
    yield* verdictFlags(layer, workspace);
    for (const section of listed(layer.under))
        yield* underFlags(section, workspace);
    for (const [kind, pairs] of Object.entries(layer.rewrite || {})) {
        for (const pair of pairs) {
            if (!Array.isArray(pair) || pair.length !== 2)
                throw new RulesError("rewrites are a list of pairs, as in [[from, to]]");
            checkMeant(kind, pair[0], workspace);
            yield `--rewrite=${key(kind)}=${spell(kind, pair[0])} -> ${spell(kind, pair[1])}`;
        }
    }
    for (const [kind, verdict] of Object.entries(layer.default || {}))
        yield `--default=${key(kind)}=${escape(verdict)}`;
    for (const [limit, amount] of Object.entries(layer.limits || {}))
        yield `--limit=${key(dashed(limit))}=${escape(String(amount))}`;
}

/** @param {Options} options */
function* runFlags(options) {
    if (options.base !== undefined)
        yield `--base=${match("@?" + WORD, "a profile", options.base)[0]}`;
    for (const name of /** @type {const} */ (["workspace", "session", "user"]))
        if (options[name] !== undefined)
            yield `--${name}=${options[name]}`;
    if (options.timeout !== undefined)
        yield `--limit=time=${Math.ceil(options.timeout)}ms`;
    if (options.steps !== undefined)
        yield options.steps ? "--steps=on" : "--steps=off";
    if (options.undo === false)
        yield "--no-undo";
    if (!options.notices)
        yield "--quiet";
    for (const name of /** @type {const} */ (["fast", "redact", "revertOnFailure"]))
        if (options[name])
            yield `--${dashed(name)}`;
}

/**
 * Being truthy is not enough, or the text "no" would turn every rule off.
 * @param {Options} options @param {string[]} flags
 */
function verbFor({ observe = false }, flags) {
    if (typeof observe !== "boolean")
        throw new TypeError('the option "observe" is true or false');
    if (observe && flags.some(flag => flag.startsWith("--secret=")))
        throw new RulesError("an observed command would get the real values of the secrets");
    return observe ? "observe" : "run";
}

// How to start a run. The rules of all layers add up; of other options the last one counts.
class Plan {
    /** @param {readonly string[]} command @param {Options[]} layers */
    constructor(command, ...layers) {
        if (!Array.isArray(command) || !command.length || command.some(x => typeof x !== "string"))
            throw new TypeError('a command is an array of strings, as in ["sh", "-c", script]');
        layers = layers.map(checked);
        /** @type {string[]} */
        this.command = [...command];
        /** @type {Options} */
        this.options = Object.assign({}, ...layers);
        this.program = program();
        this.cwd = path.resolve(this.options.cwd || ".");
        /** @type {string[]} */
        this.flags = [];
        /** @type {Record<string, string>} No value is an argument: any user can read those. */
        this.variables = {};

        const workspace = path.resolve(this.cwd, this.options.workspace || ".");
        for (const layer of layers) {
            this.flags.push(...ruleFlags(layer, workspace));
            this.addVariables(layer);
            this.flags.push(...listed(layer.flags));
        }
        this.flags.push(...runFlags(this.options));
        this.verb = verbFor(this.options, this.flags);
        // Node's own error would quote the value.
        if ([...this.flags, ...Object.values(this.variables)].some(text => text.includes("\0")))
            throw new RulesError("no option can hold a NUL");
        if (this.options.input !== undefined && this.options.stdin !== undefined)
            throw new TypeError("give input or stdin, and not both");
    }

    /** @param {Options} layer */
    addVariables(layer) {
        for (const secret of listed(layer.secrets)) {
            this.flags.push(`--secret=${spellSecret(secret)}`);
            if (secret.value !== undefined)
                this.variables[secret.env] = String(secret.value);
        }
        // Under its own name, a value such as that of LD_PRELOAD would act on sysgate itself.
        for (const [name, value] of Object.entries(layer.env || {})) {
            const carrier = CARRIER + Object.keys(this.variables).length;

            if (value === undefined)
                continue;
            this.variables[carrier] = String(value);
            this.flags.push(`--env=${match(WORD, "a variable", name)[0]}=\${${carrier}}`,
                `--deny=env=${carrier}`);
        }
    }

    // For run(), whose caller cannot use a pipe.
    collectPipes() {
        for (const name of /** @type {const} */ (["stdin", "stdout", "stderr"]))
            if (this.options[name] === "pipe")
                delete this.options[name];
    }
}

module.exports = { Plan, checkNames, dashed, program };
