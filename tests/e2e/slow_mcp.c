/* `sysgate mcp` with the official clients, and under load. */
#include "base/embed.h"
#include "tests/e2e/agents.h"
#include "tests/e2e/mcp.h"

SUITE(slow_mcp);

EMBED(mcp_driver, "tests/mcp/drive.js");

static void drive_with(const char *package)
{
    EXPECT(exists(npm_packages) ? NULL : "the clients are missing; fetch them with: make npm-mcp");
    write_file("asked/a", "first\n");
    write_file("drive.js", mcp_driver);

    struct process *driver =
        shell("NODE_PATH=%s/mcp/node_modules node drive.js %s", npm_packages, package);
    expect_status(driver, 0);
    expect_text(driver->out, "passed\n");
    expect_text(driver->err, "");
    wait_for_no_survivors();
}

Test(slow_mcp, the_official_client_with_a_handshake)
{
    drive_with("sdk");
}

Test(slow_mcp, the_official_stateless_client)
{
    drive_with("client");
}

Test(slow_mcp, calls_beyond_the_limit_are_refused_and_the_rest_all_end)
{
    int ids[16];

    mcp_open("");
    for (int i = 0; i < 16; i++)
        ids[i] = mcp_begin("run", "'command':'until [ -e go ]; do sleep 0.2; done; echo %d'", i);
    expect_json(mcp_call("run", "'command':'true'"), TEXT("16 calls are running*"));
    write_file("go", "");
    for (int i = 0; i < 16; i++)
        expect_json(mcp_response(ids[i]), formatted(DATA("stdout=%d\n"), i));
}

Test(slow_mcp, a_flood_of_output_or_of_requests_leaves_the_server_answering)
{
    int last = 0;

    mcp_open("");

    const char *run = run_of(mcp_call("start_process", "'command':'yes','wait_seconds':50"));
    for (int i = 0; i < 2000; i++)
        last = mcp_request("tools/list", "");
    mcp_response(last);
    expect_json(mcp_call("stop_process", "'run':'%s'", run), DATA("stdout_omitted=[1-9]*"));
    expect_number(count_occurrences(finish(server)->out, "\n"), 2003);
}
