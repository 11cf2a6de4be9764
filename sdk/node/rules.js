// Spells values as the rules want them, so that each names one thing and is never syntax.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const { inspect } = require("node:util");
const { RulesError } = require("./errors");

const WORD = "[A-Za-z0-9_][A-Za-z0-9_.-]*";
const HOST = `(?:${WORD}|\\[[0-9A-Fa-f:.]+\\])(?::[0-9]+)?`;
const REQUEST = `([A-Za-z-]+ ${HOST})(/[^?#*\\s]*)?`;
const SECRET_HOST = `(?:https?://)?${HOST}(?:\\?${WORD})?`;
// A secret's value lies in sysgate's own environment, where these would change what sysgate does.
const OWN_VARIABLES = /^(?:(?:LD|SYSGATE|XDG)_.*|HOME|PATH|TMPDIR)$/;
const PATH_KINDS = ["read", "write", "exec", "delete", "path"];

// A class, so that nothing that was parsed from JSON can pass for one.
class Pattern {
    /** @param {string} text */
    constructor(text) {
        this.text = text;
        /** @type {true} */
        this.isPattern = true;
    }
}

/** @param {string} text */
function pattern(text) {
    return new Pattern(text);
}

/** @param {string | Uint8Array} name */
function escape(name) {
    if (typeof name !== "string" && !(name instanceof Uint8Array))
        throw new RulesError(`${inspect(name)} is not a string, a Buffer or a pattern()`);
    return Buffer.from(name).toString("latin1").replace(
        /[^A-Za-z0-9_./-]/g, odd => "\\x" + Buffer.from(odd, "latin1").toString("hex"));
}

/** @param {unknown} values @returns {any[]} */
function listed(values) {
    return values === undefined ? [] : Array.isArray(values) ? values : [values];
}

/** @param {string} form @param {string} what @param {unknown} text */
function match(form, what, text, hint = "") {
    const found = typeof text === "string" && new RegExp(`^(?:${form})$`).exec(text);

    if (!found)
        throw new RulesError(`${inspect(text)} is not ${what}${hint}`);
    return found;
}

/** @param {string} form @param {string} what @param {unknown} text */
function matchOne(form, what, text) {
    return match(form, `one ${what}`, text, "; for a pattern, use sysgate.pattern()");
}

/** @param {string} kind @param {any} value @returns {string} */
function spell(kind, value) {
    if (value instanceof Pattern)
        return value.text;
    if (PATH_KINDS.includes(kind))
        return escape(value);
    if (kind === "command") {
        const words = typeof value === "string" ? value.match(/\S+/g) || [] : listed(value);
        return words.map(word => escape(word) || "''").join(" ");
    }
    if (kind === "request") {
        const request = matchOne(REQUEST, "request, as in 'GET example.com/docs'", value);
        return request[1] + escape(request[2] || "");
    }
    if (["connect", "listen", "host", "sign"].includes(kind)) {
        const socket = /^(unix:@?)(.+)$/s.exec(value);
        return socket ? socket[1] + escape(socket[2]) : matchOne(HOST, "host", value)[0];
    }
    if (kind === "env" || kind === "syscall")
        return matchOne(WORD, "name", value)[0];
    throw new RulesError(`${inspect(kind)} is not a kind of rule`);
}

/**
 * A deny on "~/.ssh" or "*.pem" that was taken literally would protect nothing, unnoticed.
 * @param {string} kind @param {unknown} value @param {string} workspace
 */
function checkMeant(kind, value, workspace) {
    if (typeof value !== "string" || !/^(unix:)?~|\*|\$\{|\{.*,.*\}/.test(value))
        return;
    if (!PATH_KINDS.includes(kind) || !fs.existsSync(path.resolve(workspace, value)))
        throw new RulesError(`${inspect(value)} looks like a pattern, and would be taken ` +
            "literally; write pattern(TEXT), or pattern(escape(TEXT)) for that very name");
}

/** @param {import("./types").Secret} secret */
function spellSecret(secret) {
    const { env, file, ssh, value, hosts: given, ...others } = secret;
    const hosts = listed(given)
        .map(host => host instanceof Pattern ? host.text : matchOne(SECRET_HOST, "host", host)[0])
        .join(" ");

    if ([env, file, ssh].filter(each => each !== undefined).length !== 1 ||
        Object.keys(others).length)
        throw new RulesError("a secret has one of env, file and ssh, and may have hosts and value");
    if (env !== undefined) {
        // The name is not quoted back: it may be the value, in the wrong place.
        if (!new RegExp(`^${WORD}$`).test(env) || OWN_VARIABLES.test(env))
            throw new RulesError("a secret's env names a variable that sysgate does not use");
        return `env=${env} -> ${hosts}`;
    }
    if (value !== undefined || (ssh !== undefined && hosts))
        throw new RulesError("only a secret with env takes a value; one with ssh takes no hosts");
    if (ssh !== undefined)
        return `ssh=${match(HOST, "a host", ssh)[0]}`;

    // This key reads "~/" after it has undone the escapes.
    const name = spell("path", file).replace(/^(?=\\x7e)/, "./");
    return hosts ? `file=${name} -> ${hosts}` : `file=${name}`;
}

module.exports = { WORD, checkMeant, escape, listed, match, pattern, spell, spellSecret };
