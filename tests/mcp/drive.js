// Drives `sysgate mcp` with an official client, which checks each message against its schemas.
//
//   node drive.js sdk|client     in a workspace that has asked/a, with the packages on NODE_PATH
'use strict';

const assert = require('assert');
const fs = require('fs');
const timers = require('timers/promises');

/**
 * What the two packages have in common, as far as it is used here.
 * @typedef {{message: string}} Form
 * @typedef {{action: string, content?: {answer: string}}} Answer
 * @typedef {{isError?: boolean, content: {text: string}[], structuredContent: any}} Result
 * @typedef {{signal?: AbortSignal, onprogress?: () => void}} CallOptions
 * @typedef {object} Session
 * @property {any} client
 * @property {(name: string, given: object, options?: CallOptions) => Promise<Result>} call
 */

const IDENTITY = {name: 'drive', version: '1'};
const CAPABILITIES = {elicitation: {}};
const SERVER = {
    command: 'sysgate',
    args: ['mcp', '--ask', 'read=asked'],
    env: process.env,
};

/** @type {Record<string, (fill: (request: {params: Form}) => Answer) => Promise<Session>>} */
const connectors = {
    async sdk(fill) {
        const {Client} = require('@modelcontextprotocol/sdk/client/index.js');
        const {StdioClientTransport} = require('@modelcontextprotocol/sdk/client/stdio.js');
        const {ElicitRequestSchema} = require('@modelcontextprotocol/sdk/types.js');
        const client = new Client(IDENTITY, {capabilities: CAPABILITIES});

        client.setRequestHandler(ElicitRequestSchema, fill);
        await client.connect(new StdioClientTransport(SERVER));
        return {
            client,
            call: (name, given, options) =>
                client.callTool({name, arguments: given}, undefined, options),
        };
    },

    async client(fill) {
        const {Client} = require('@modelcontextprotocol/client');
        const {StdioClientTransport} = require('@modelcontextprotocol/client/stdio');
        const versionNegotiation = {mode: {pin: '2026-07-28'}};
        const client = new Client(IDENTITY, {capabilities: CAPABILITIES, versionNegotiation});

        client.setRequestHandler('elicitation/create', fill);
        await client.connect(new StdioClientTransport(SERVER));
        return {
            client,
            call: (name, given, options) => client.callTool({name, arguments: given}, options),
        };
    },
};

/** @param {Session} session */
async function useEveryTool({client, call}) {
    assert.equal((await client.listTools()).tools.length, 10);

    const ran = await call('run', {command: 'tr a-z A-Z | tee made', stdin: 'hello'});
    assert.equal(ran.structuredContent.stdout, 'HELLO');
    assert.equal(ran.structuredContent.changed[0].change, 'created');

    const started = await call('start_process', {command: 'python3 -iq', until: '>>> '});
    const run = started.structuredContent.run;
    const input = 'import time; time.sleep(1); 6 * 7\n';
    await call('write_process', {run, input, wait_seconds: 0});
    const read = await call('read_process', {run, until: '42', wait_seconds: 30});
    assert.equal(read.structuredContent.stdout, '42\n');
    assert.equal((await call('stop_process', {run})).structuredContent.running, false);

    assert.match((await call('report', {run})).content[0].text, /python3/);
    const explained = await call('explain', {kind: 'read', subject: 'asked/a'});
    assert.match(explained.content[0].text, /^ask/);
}

/**
 * @param {Session} session
 * @param {Answer[]} answers what the user will say next
 */
async function answerQuestions({call}, answers) {
    answers.push({action: 'accept', content: {answer: 'allow once'}}, {action: 'decline'});

    const result = await call('run', {command: 'cat asked/a; cat asked/a'});
    assert.equal(result.structuredContent.stdout, 'first\n');
    assert.equal(result.structuredContent.denied_count, 1);
    assert.equal(answers.length, 0);
}

/** @param {Session} session */
async function cancelOnProgress({call}) {
    const controller = new AbortController();
    const onprogress = () => fs.existsSync('began') && controller.abort('enough');
    const command = 'echo $$ > pid; : > began; exec sleep 600';

    await assert.rejects(call('run', {command}, {signal: controller.signal, onprogress}), /enough/);
    while (fs.existsSync(`/proc/${fs.readFileSync('pid', 'utf8').trim()}`))
        await timers.setTimeout(20);
}

async function main() {
    /** @type {Answer[]} */
    const answers = [];
    const session = await connectors[process.argv[2]](request => {
        assert.match(request.params.message, /allow read \.\/asked\/a\?/);
        return answers.shift() || {action: 'cancel'};
    });

    session.client.onerror = console.error;
    await useEveryTool(session);
    await answerQuestions(session, answers);
    await cancelOnProgress(session);
    await session.call('start_process', {command: 'sleep 600', wait_seconds: 0});
    await session.client.close();
    console.log('passed');
}

main();
