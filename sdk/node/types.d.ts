/// <reference types="node" />
// Records have the members of sysgate's JSON, under the same names. A name that is not UTF-8 has
// its exact bytes in a member that ends in _hex.

import type { Readable, Stream, Writable } from "node:stream";

/** One value in the syntax of a rules file. */
export interface Pattern {
    readonly text: string;
    readonly isPattern: true;
}

/** A string or Buffer means just that. A command may also be a list of words. */
export type Value = string | Uint8Array | Pattern;
export type Kind = "read" | "write" | "exec" | "delete" | "command" | "connect" | "listen" |
    "request" | "sign" | "env" | "syscall";
export type Rules = { [kind in Kind]?: Value | readonly (Value | readonly string[])[] };
export type Rewrite = readonly [from: Value | readonly string[], to: Value | readonly string[]];

/** Rules for the programs that `command` starts. */
export interface Under {
    command: Value | readonly string[];
    ask?: Rules;
    deny?: Rules;
}

/** One line of [secrets]: give `env`, `file` or `ssh`. `value` is that of the variable. */
export interface Secret {
    env?: string;
    value?: string;
    hosts?: string | Pattern | readonly (string | Pattern)[];
    file?: Value;
    ssh?: string;
}

export interface Question {
    kind: string;
    subject: string;
    subject_hex?: string;
    rule: string;
    pid: number;
    argv: string[];
    reason?: string;
    warning?: string;
    change?: string;
    under?: string;
    folder?: string;
}

export type Choice = "allow" | "deny" | "kill";
export type Answer = boolean | Choice | void | null |
    { answer: Choice; scope?: "once" | "run" | "always" | "everywhere" };
export type Stdio = "pipe" | "inherit" | "ignore" | number | Stream;

export interface Options {
    base?: string;
    include?: string | readonly string[];
    rules?: string | readonly string[];
    allow?: Rules;
    ask?: Rules;
    deny?: Rules;
    under?: Under | readonly Under[];
    default?: { [kind in Kind]?: "allow" | "ask" | "deny" };
    rewrite?: { [kind in "path" | "host" | "command"]?: readonly Rewrite[] };
    limits?: Record<string, string | number>;
    env?: Record<string, string>;
    secrets?: Secret | readonly Secret[];
    cwd?: string;
    workspace?: string;
    /** In milliseconds. */
    timeout?: number;
    /** `signal` aborts once the question needs no answer any more. */
    onQuestion?: (question: Question, more: { signal: AbortSignal }) => Answer | Promise<Answer>;
    signal?: AbortSignal;
    input?: string | Uint8Array;
    stdin?: Stdio;
    stdout?: Stdio;
    stderr?: Stdio;
    maxOutput?: number;
    check?: boolean;
    session?: string;
    user?: string;
    steps?: boolean;
    undo?: boolean;
    revertOnFailure?: boolean;
    redact?: boolean;
    fast?: boolean;
    /** Enforces nothing, and records what the rules would have said. */
    observe?: boolean;
    notices?: boolean;
    flags?: readonly string[];
}

export interface Denial {
    kind: string;
    subject: string;
    subject_hex?: string;
    rule: string;
    count: number;
    program?: string;
    remedy?: string | null;
    reason?: string | null;
}

export interface Change {
    change: string;
    path: string;
    path_hex?: string;
    type: string;
    differs: string[];
    from?: string;
    from_hex?: string;
    exe?: string;
    step?: number;
    fold?: string;
    shared?: string;
    not_saved?: string;
    /** From an undo. */
    status?: string;
    reason?: string;
}

export interface Held {
    path: string;
    path_hex?: string;
    rule: string;
    reason: string;
    exe: string;
    /** From an apply: the diff. */
    change?: string;
    status?: string;
}

export interface Diff {
    changes: Change[];
    held: Held[];
    patch: string;
    patch_hex?: string;
}

export interface Step {
    step: number;
    run: string;
    state: string;
    command: string | null;
    kind: string | null;
    exit: number | null;
    signal: number | null;
    started: string | null;
    ended: string | null;
    changed: number | null;
    held: number | null;
    denied: number | null;
    denials: Denial[];
    hosts: string[];
    overlaps: number[];
}

/** A record of the audit log. */
export interface Event {
    seq: number;
    time: string;
    op: string;
    pid?: number;
    path?: string;
    verdict?: string;
    [field: string]: unknown;
}

export interface Selection {
    /** Only these, and what is beneath them. */
    paths?: readonly string[];
}
export type DiffOptions = Selection & { step?: number };
export type ApplyOptions = Selection & { force?: boolean; dryRun?: boolean };
export type UndoOptions = ApplyOptions & { to?: number };

/** What can be done with a run or a session. */
export interface Recorded {
    diff(options?: DiffOptions): Promise<Diff>;
    steps(): Promise<Step[]>;
    /** Takes back all changes, or those since the step `to` began. */
    undo(options?: UndoOptions): Promise<Change[]>;
    /** Lands the held changes. */
    apply(options?: ApplyOptions): Promise<Held[]>;
}

export interface Result extends Recorded {
    readonly id: string;
    readonly log: string;
    /** As a shell has it: 128 more than the number of a signal. */
    readonly exitCode: number;
    readonly signal: string | null;
    readonly limit: string | null;
    readonly stdout: string;
    readonly stderr: string;
    readonly stdoutBytes: Buffer;
    readonly stderrBytes: Buffer;
    readonly denied: Denial[];
    readonly held: Held[];
    /** Throws if they are not known, as with `undo: false`. */
    readonly changes: Change[];
    /** The whole object of `sysgate run --result`. */
    readonly raw: Record<string, unknown>;
    events(): AsyncGenerator<Event, void>;
}

export interface Process {
    readonly id: string;
    readonly pid: number;
    /** Each is there if its option was "pipe". */
    readonly stdin: Writable | null;
    readonly stdout: Readable | null;
    readonly stderr: Readable | null;
    /** The records of the log, from the first, as they are written. */
    events(): AsyncGenerator<Event, void>;
    wait(): Promise<Result>;
    /** Kills every process of the run, or has sysgate pass a signal on to the command. */
    kill(signal?: NodeJS.Signals): void;
    /** Kills the run, closes the pipes, and resolves once nothing of it is left. */
    close(): Promise<void>;
}

/** Runs that are the steps of one piece of work. Its options hold for each of them. */
export interface Session extends Recorded {}
export class Session {
    constructor(options?: Options & { name?: string });
    readonly name: string;
    run(command: readonly string[], options?: Options): Promise<Result>;
    start(command: readonly string[], options?: Options): Promise<Process>;
    /** Kills the runs that go on, and forgets the answers. The steps can still be undone. */
    end(): Promise<void>;
}

/** Runs the command to its end, and collects its output. */
export function run(command: readonly string[], options?: Options): Promise<Result>;
/** Starts the command. A stream that is given as "pipe" is the caller's to use. */
export function start(command: readonly string[], options?: Options): Promise<Process>;
/** Lets wildcards, "~", "!" and "${NAME}" count. Put what others chose through escape(). */
export function pattern(text: string): Pattern;
/** The part of a pattern that matches just this path or word. */
export function escape(name: string | Uint8Array): string;
/** The path of the sysgate program that this library runs. */
export function program(): string;

export class SysgateError extends Error {
    /** The run's result, if there is one. */
    readonly result?: Result;
}
export class RulesError extends SysgateError {}
export class StartError extends SysgateError {}
export class TimeoutError extends SysgateError {}
export class OutputLimitError extends SysgateError {}
export class CommandError extends SysgateError {}
export class ConflictError extends SysgateError {
    readonly conflicts: (Change | Held)[];
}
