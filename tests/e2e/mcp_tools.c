/* What the tools of `sysgate mcp` do, and what their results say. */
#include "base/embed.h"
#include "base/memory.h"
#include "tests/e2e/mcp.h"

SUITE(mcp_tools);

EMBED(mcp_manual, "docs/mcp.md");

static const char *manual_block(const char *fence)
{
    const char *start = strchr(strstr(mcp_manual, fence), '\n') + 1;

    return must_copy_bytes(start, (size_t)(strstr(start, "```") - start));
}

Test(mcp_tools, the_manuals_configuration_gives_the_manuals_result)
{
    const json_t *configuration = parse_json(manual_block("```json"));
    const char *expected = manual_block("```text");

    write_file("deploy_key", DUMMY_KEY);
    expect_text(json_member(configuration, "mcpServers.sysgate.command"), "sysgate");
    mcp_open(json_member(configuration, "mcpServers.sysgate.args") + strlen("mcp"));

    const char *result = mcp_call("run", "'command':'echo built > out.txt; cat deploy_key'");
    const char *text = mcp_member(result, "result.content.0.text");
    const char *rule = mcp_member(result, DATA("denied.0.rule"));
    const char *before = strchr(expected + strlen("Run "), ' '),
               *after = strstr(before, "default:");
    expect_text(text, formatted("Run %s%.*s%s%s", run_of(result), (int)(after - before), before,
                                rule, strchr(after, ';')));
    expect_json(result, "result.isError=true", DATA("exit=1"),
                DATA("denied.0.subject=./deploy_key"),
                DATA("denied.0.remedy=--allow read=deploy_key"), DATA("changed.0.path=./out.txt"),
                DATA("changed.0.change=created"));
}

Test(mcp_tools, a_command_gets_its_input_directory_and_variables)
{
    write_file("a b/file", "");
    mcp_open("");

    const char *result = mcp_call("run", "'command':'ls; echo $A >&2; cat; exit 3','cwd':'a b',"
                                         "'env':{'A':'$(id) \\u0027x'},'stdin':'a\\u0000b'");
    expect_json(result, DATA("exit=3"), DATA("stdout=file\na\\\\x00b"), DATA("stderr=$(id) 'x\n"),
                DATA("running=false"));
    expect_record("op=start", formatted("id=%s", run_of(result)));
    expect_json(mcp_call("run", "'command':'wc -c','stdin':'%*s'", 900000, ""),
                DATA("stdout=900000\n"));
    expect_json(mcp_call("run", "'command':'echo ran','cwd':'missing'"), "result.isError=true",
                DATA("stdout="), DATA("stderr=*missing*"));
}

Test(mcp_tools, long_output_keeps_its_ends_and_whole_characters)
{
    write_script("flood", "#!/bin/sh\nprintf s; yes \xe2\x82\xac | tr -d '\\n' | head -c 300000\n"
                          "printf end.; printf 'a\\377\\033[2J\\r\\n\\t\\342\\200\\256' >&2\n");
    mcp_open("--max-output 256");

    const char *result = mcp_call("run", "'command':'./flood'");
    expect_json(result, DATA("stdout_omitted=299751"), DATA("stderr_omitted=0"),
                DATA("stdout=s\xe2\x82\xac*\xe2\x82\xac\n?sysgate: 299751 bytes left out here; the "
                     "limit is 256?\n\xe2\x82\xac*\xe2\x82\xac"
                     "end."));
    expect_text(mcp_member(result, DATA("stderr")), "a\\xff\\x1b[2J\r\n\t\\xe2\\x80\\xae");
}

Test(mcp_tools, credentials_are_masked_in_output_and_in_names)
{
    setenv("MY_API_TOKEN", SECRET, true);
    write_file("copy", SECRET "\nghp_0123456789abcdefghijklmnopqrstuvwxyz\n");
    mcp_open("");

    const char *result = mcp_call("run", "'command':'cat copy; cat copy >&2; : >$(head -1 copy)'");
    expect_json(result, DATA("stdout=?masked?\n*"), DATA("changed_count=1"));
    expect_lacks(result, SECRET);
    expect_lacks(result, "0123456789abcdef");
}

Test(mcp_tools, long_lists_are_counted_and_a_name_stays_on_its_line)
{
    mcp_open("--deny write=no*");

    const char *result = mcp_call("run", "'command':'for i in $(seq 60); do echo >no$i; "
                                         "echo >\\'$N$i\\'; done','env':{'N':'a\\nRun '}");
    expect_json(result, DATA("denied_count=60"), DATA("changed_count=60"), "!" DATA("denied.20"),
                TEXT("*- and 40 more*- and 10 more*"), "!" TEXT("*\nRun *"));
}

Test(mcp_tools, a_call_can_shorten_the_time_limit_but_not_lengthen_it)
{
    mcp_open("--limit time=300ms");

    expect_json(mcp_call("run", "'command':'exec sleep 600','timeout_seconds':0.1"),
                DATA("exit=124"), DATA("limit=time"), TEXT("*of 100ms; give a larger*"));
    expect_json(mcp_call("run", "'command':'exec sleep 600','timeout_seconds':500"),
                DATA("exit=124"), TEXT("*of 300ms, which only the user can raise*"));
}

Test(mcp_tools, an_interpreter_keeps_its_state_between_calls)
{
    const char *prompt = "'until':'>>> ','wait_seconds':50";

    write_file(".env", SECRET);
    mcp_open("");

    const char *run = run_of(mcp_call("start_process", "'command':'exec python3 -iq',%s", prompt));
    expect_json(mcp_call("write_process", "'run':'%s','input':'x = 6\\n',%s", run, prompt),
                DATA("running=true"));
    expect_json(mcp_call("write_process",
                         "'run':'%s','input':'x * 7\\n','until':'42'"
                         ",'wait_seconds':50",
                         run),
                DATA("stdout=42\n"));
    expect_json(mcp_call("write_process",
                         "'run':'%s','input':'open(\\'.env\\')\\n',"
                         "'until':'PermissionError','wait_seconds':50",
                         run),
                DATA("stderr=*sysgate: denied read ./.env*"));
    expect_json(mcp_call("read_process", "'run':'%s','until':'no','wait_seconds':0.05", run),
                DATA("stdout="), TEXT("*is running. The text to wait for has not come*"));
    expect_json(mcp_call("stop_process", "'run':'%s'", run), "result.isError=false",
                DATA("running=false"), DATA("denied.0.subject=./.env"), TEXT("*was stopped*"));
    expect_json(mcp_call("read_process", "'run':'%s'", run), TEXT("there is no process*"));
}

Test(mcp_tools, a_character_is_not_split_between_reads_and_input_can_end)
{
    mcp_open("");

    const char *first =
        mcp_call("start_process", "'command':'printf a$(printf \\\\\\\\303); read x;"
                                  "printf \\\\\\\\251; cat','wait_seconds':50");
    expect_json(first, DATA("stdout=a"));
    expect_json(mcp_call("write_process",
                         "'run':'%s','input':'\\nrest','close':true,"
                         "'until':'never','wait_seconds':50",
                         run_of(first)),
                DATA("stdout=\xc3\xa9rest"), DATA("exit=0"));
}

Test(mcp_tools, the_text_to_wait_for_counts_even_where_it_is_left_out)
{
    mcp_open("--max-output 256");

    const char *result =
        mcp_call("start_process", "'command':'seq 5000; exec sleep 600','until':'2500',"
                                  "'wait_seconds':50");
    expect_json(result, DATA("running=true"), DATA("stdout=*left out*"));
    expect_lacks(result, "has not come");
}

Test(mcp_tools, the_links_that_the_server_was_started_by_stay)
{
    prepare("mkdir app bin && ln -s app current && ln -s $(command -v sysgate) bin/sysgate");
    setenv("PATH", formatted("%s:%s", absolute("bin"), getenv("PATH")), true);
    wrap_sysgate("");
    mcp_open("-w current --allow \"write=$PWD\"");

    expect_json(mcp_call("run", "'command':'rm ../current ../bin/sysgate'"),
                DATA("denied_count=2"));
    expect_true(exists("current") && exists("bin/sysgate"));
}

Test(mcp_tools, processes_and_their_unread_input_are_capped)
{
    const char *run = NULL, *sleeper = "'command':'exec sleep 600','wait_seconds':0";

    mcp_open("");
    for (int i = 0; i < 8; i++)
        run = run_of(mcp_call("start_process", "%s", sleeper));
    expect_json(mcp_call("start_process", "%s", sleeper), formatted(TEXT("*the limit*%s*"), run));

    const char *much = formatted("'run':'%s','wait_seconds':0,'input':'%*s'", run, 800000, "");
    expect_json(mcp_call("write_process", "%s", much), "result.isError=false");
    expect_json(mcp_call("write_process", "%s", much), TEXT("nothing was written*"));
    mcp_call("stop_process", "'run':'%s'", run);
    expect_json(mcp_call("start_process", "%s", sleeper), DATA("running=true"));
}

Test(mcp_tools, explain_and_report_answer_for_the_servers_workspace_and_runs)
{
    write_file("inner/.env", "KEY=" SECRET "\n");
    mcp_open("-w inner --deny 'command=git push'");

    expect_json(mcp_call("explain", "'kind':'read','subject':'.env'"), "result.isError=false",
                TEXT("rewrite read */inner/.env*:masked*"));
    expect_json(mcp_call("explain", "'kind':'command','subject':'git push -f'"), TEXT("deny *"));
    expect_json(mcp_call("explain", "'kind':'connect','subject':'a:b'"), "result.isError=true",
                TEXT("*is not a port*"));

    const char *masked = mcp_call("run", "'command':'cat .env'");
    expect_json(masked, TEXT("*Masked*./.env*--allow read=.env*"), DATA("masked.0.rule=default:*"));

    const char *first = run_of(masked);
    const char *second = run_of(mcp_call("run", "'command':'true'"));
    expect_json(mcp_call("report", "'run':'%s'", first), formatted(TEXT("*%s*.env*"), first));
    expect_json(mcp_call("report", "'all':true"), formatted(TEXT("*%s*"), second));
}

Test(mcp_tools, changes_that_were_reverted_are_said_to_be)
{
    mcp_open("--revert-on-failure");

    expect_json(mcp_call("run", "'command':': > kept'"), "!" DATA("reverted"));
    expect_json(mcp_call("run", "'command':': > gone; false'"), DATA("reverted=true"),
                TEXT("*created ./gone\n*then reverted*"));
    expect_true(exists("kept") && !exists("gone"));
}

Test(mcp_tools, nor_is_anothers_work_said_to_be_the_commands_or_reverted)
{
    mcp_open("--revert-on-failure");
    int call = mcp_begin("run", "'command':': > f; : > up; until [ -s f ]; do :; done; false'");

    wait_for_file("up");
    write_file("f", "mine");
    expect_json(
        mcp_response(call), DATA("reverted=false"), DATA("changed.0.shared=another*"),
        TEXT("*created ./f, but not by this run alone*none of these changes was reverted*"));
    expect_text(read_file("f"), "mine");
}

Test(mcp_tools, the_options_of_run_are_passed_on)
{
    prepare("sysgate keygen ~/outside/key");
    mcp_open("--sign ~/outside/key --stacks --no-undo --shell /bin/bash");

    expect_json(mcp_call("run", "'command':'echo ${BASH:+bash}; cat ~/.netrc'"),
                DATA("stdout=bash\n"), "!" DATA("changed"));
    expect_record("path=~/.netrc", "stack.0.object=*");
    expect_status(shell("sysgate verify --key ~/outside/key.pub"), 0);
}
