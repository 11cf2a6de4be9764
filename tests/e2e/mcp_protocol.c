/* What `sysgate mcp` says to clients of each revision, and to messages that are wrong. */
#include "tests/e2e/mcp.h"

SUITE(mcp_protocol);

Test(mcp_protocol, a_handshake_settles_on_a_revision_that_both_have)
{
    static const char *const offers[][2] = {
        {"2025-11-25", "2025-11-25"}, {"2025-06-18", "2025-06-18"}, {"2024-11-05", "2024-11-05"},
        {"2026-07-28", "2025-11-25"}, {"1999-01-01", "2025-11-25"},
    };

    for (size_t i = 0; i < sizeof offers / sizeof *offers; i++) {
        expect_json(mcp_open_as("", offers[i][0], "{}"),
                    formatted("result.protocolVersion=%s", offers[i][1]),
                    "result.serverInfo.name=sysgate", "result.capabilities.tools={}",
                    "!result.resultType");
        expect_status(finish(server), 0);
        expect_text(server->err, "");
    }
    expect_text(shell("ls ~/.local/state/sysgate/runs")->out, "");
}

Test(mcp_protocol, the_stateless_revision_needs_no_handshake)
{
    mcp_start("");
    expect_json(mcp_response(mcp_request("tools/list", "")), "error.code=-32602");
    expect_json(mcp_response(mcp_request(
                    "tools/list", "'_meta':{'io.modelcontextprotocol/protocolVersion':'2999'}")),
                "error.code=-32022", "error.data.requested=2999",
                "error.data.supported=2026-07-28 2025-11-25 *");
    mcp_use_meta("null");
    expect_json(mcp_response(mcp_request("tools/list", "")), "error.code=-32602");

    mcp_use_meta("{}");
    expect_json(mcp_response(mcp_request("server/discover", "")), "result.resultType=complete",
                "result.supportedVersions.0=2026-07-28", "result.instructions=*/project*",
                "result._meta=*serverInfo*sysgate*");
    expect_json(mcp_response(mcp_request("tools/list", "")), "result.cacheScope=private",
                "result.ttlMs=[1-9]*", "result.tools.0.name=run",
                "result.tools.0.inputSchema.required=command",
                "result.tools.6.annotations.readOnlyHint=true");
    expect_json(mcp_call("run", "'command':'echo hi'"), "result.resultType=complete",
                DATA("stdout=hi\n"));
    expect_json(mcp_response(mcp_request("ping", "")), "error.code=-32601");
}

Test(mcp_protocol, an_old_client_gets_batches_and_only_text)
{
    mcp_open_as("", "2025-03-26", "{}");
    mcp_send("[{'jsonrpc':'2.0','id':'a','method':'tools/call',"
             "'params':{'name':'run','arguments':{'command':'echo hi'}}},"
             "{'jsonrpc':'2.0','method':'note'},7,{'jsonrpc':'2.0','id':'b','method':'ping'}]");

    expect_json(formatted("{\"all\":%s}", mcp_await("'id':'a'")), "all.0.error.code=-32600",
                "all.1.id=b", "all.2.result.content.0.text=*\nhi\n",
                "!all.2.result.structuredContent", "!all.3");
    expect_lacks(mcp_response(mcp_request("tools/list", "")), "outputSchema");
}

Test(mcp_protocol, each_bad_message_gets_its_error_and_the_server_goes_on)
{
    static const char *const cases[][3] = {
        {"nonsense", "-32700", NULL},
        {"{'jsonrpc':'2.0','id':'cut','method':'ping','params':{", "-32700", "cut"},
        {"{'jsonrpc':'2.0','id':'x','method':'ping','a':'\xff'}", "-32700", "x"},
        {"{'jsonrpc':'2.0','id':'x','method':'ping','a':1,'a':2}", "-32700", "x"},
        {"7", "-32600", NULL},
        {"[{'jsonrpc':'2.0','id':'x','method':'ping'}]", "-32600", NULL},
        {"{'id':'x','method':'ping'}", "-32600", "x"},
        {"{'jsonrpc':'2.0','id':null,'method':'ping'}", "-32600", NULL},
        {"{'jsonrpc':'2.0','id':{},'method':'ping'}", "-32600", NULL},
        {"{'jsonrpc':'2.0','id':'x','method':'ping\\u0000'}", "-32600", "x"},
        {"{'jsonrpc':'2.0','id':'x','method':'initialize'}", "-32600", "x"},
        {"{'jsonrpc':'2.0','id':'x','method':'prompts/list'}", "-32601", "x"},
        {"{'jsonrpc':'2.0','id':'x','method':'tools/list','params':[]}", "-32602", "x"},
        {"{'jsonrpc':'2.0','id':'x','method':'tools/call'}", "-32602", "x"},
        {"{'jsonrpc':'2.0','id':'x','method':'tools/call','params':{'name':'rm'}}", "-32602", "x"},
        {"{'jsonrpc':'2.0','id':'x','method':'tools/call','params':{'name':'run','arguments':1}}",
         "-32602", "x"},
    };
    const size_t count = sizeof cases / sizeof *cases;

    mcp_open("");
    for (size_t i = 0; i < count; i++) {
        mcp_send("%s", cases[i][0]);
        expect_json(mcp_await("'error':"), formatted("error.code=%s", cases[i][1]),
                    cases[i][2] ? formatted("id=%s", cases[i][2]) : "!id");
    }
    mcp_send("\r\n{'jsonrpc':'2.0','method':'unknown'}\n{'jsonrpc':'2.0','id':'z','result':{}}\n"
             "{'jsonrpc':'2.0','method':'notifications/cancelled'}");
    expect_json(mcp_response(mcp_request("ping", "")), "result={}");
    expect_number(count_occurrences(finish(server)->out, "\n"), count + 2);
}

Test(mcp_protocol, an_oversized_or_deep_message_is_refused_whole)
{
    static char brackets[100000];

    mcp_open("");
    mcp_send("{'jsonrpc':'2.0','id':'big','method':'ping','params':{'a':'%*s'}}", 5 << 20, "");
    expect_json(mcp_await("'error':"), "id=big", "error.code=-32600", "error.message=*4194304*");
    mcp_send("%s", (char *)memset(brackets, '[', sizeof brackets - 1));
    expect_json(mcp_await("'error':"), "error.code=-32700");
    expect_json(mcp_response(mcp_request("ping", "")), "result={}");
}

Test(mcp_protocol, a_mistake_in_the_arguments_is_told_to_the_model)
{
    static const char *const cases[][2] = {
        {"'cwd':'a'", "*\"command\" is missing"},
        {"'command':['ls']", "\"command\" must be a string*"},
        {"'command':'a\\u0000b'", "*with no NUL*"},
        {"'command':'ls','allow':'read=/'", "there is no argument \"allow\"; *takes command, *"},
        {"'command':'ls','timeout_seconds':0", "*must be above 0"},
        {"'command':'ls','timeout_seconds':1e300", "*from 0 to 86400 seconds"},
        {"'command':'ls','env':{'A;B':'c'}", "\"env\" must be*"},
        {"'command':'ls','env':{'A':1}", "\"env\" must be*"},
    };

    mcp_open("");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        expect_json(mcp_call("run", "%s", cases[i][0]), "result.isError=true",
                    formatted(TEXT("%s"), cases[i][1]));
    expect_json(mcp_call("run", "'command':'%*s','env':{'A':'%*s'}", 99999, ":", 99999, ""),
                TEXT("*more than 122880 bytes*"));
    expect_json(mcp_call("run", "'command':':','cwd':null"), "result.isError=false");
}

Test(mcp_protocol, what_would_fail_every_run_fails_the_start)
{
    static const char *const cases[][2] = {
        {"sysgate mcp --allow raed=x", "read"},
        {"sysgate mcp --sign missing.key", "cannot sign with missing.key"},
        {"sysgate mcp --stacks=some", "--stacks"},
        {"sysgate mcp --max-output 1", "--max-output"},
        {"sysgate mcp --shell bash", "--shell"},
        {"cd && sysgate mcp", "is HOME"},
        {"sysgate run -- sysgate mcp", "sysgate: "},
        {"sysgate run --tether 1 -- true", "--tether takes"},
    };

    wrap_sysgate(""); /* a run may start sysgate, but not its wrapper */
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct process *refused = shell("%s", cases[i][0]);

        expect_status(refused, 125);
        expect_contains(refused->err, cases[i][1]);
        expect_text(refused->out, "");
    }
}
