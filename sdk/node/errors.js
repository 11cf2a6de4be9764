// What can go wrong, other than in the command itself.
"use strict";

class SysgateError extends Error {
    /** @param {string} message @param {import("./types").Result} [result] */
    constructor(message, result) {
        super(message);
        this.name = this.constructor.name;
        this.result = result;
        // Or an uncaught error would print all of the run's output.
        Object.defineProperty(this, "result", { enumerable: false });
    }
}

class RulesError extends SysgateError {}
class StartError extends SysgateError {}
class TimeoutError extends SysgateError {}
class OutputLimitError extends SysgateError {}
class CommandError extends SysgateError {}

class ConflictError extends SysgateError {
    /**
     * @param {string} message
     * @param {(import("./types").Change | import("./types").Held)[]} conflicts
     */
    constructor(message, conflicts) {
        super(message);
        this.conflicts = conflicts;
    }
}

module.exports = {
    SysgateError, RulesError, StartError, TimeoutError, OutputLimitError, CommandError,
    ConflictError,
};
