/* sysgate export, the log's JSON Schema, and how every reader takes a damaged log. */
#include "tests/e2e/hosts.h"
#include "tests/e2e/manual.h"
#include "tests/e2e/reporting.h"

/* Built in, as the tests run from a copy outside the source tree. */
__asm__(".pushsection .rodata\n"
        "schema_text: .incbin \"docs/audit-log.schema.json\"\n.byte 0\n"
        "sample_log: .incbin \"tests/samples/audit-v1.jsonl\"\n.byte 0\n"
        ".popsection");
extern const char schema_text[], sample_log[];

ISOLATED_SUITE(export);

/* Prints the number of each line of its input that the schema refuses. */
#define VALIDATE                                             \
    "/usr/bin/python3 -c 'import json, sys, jsonschema\n"    \
    "schema = json.load(open(\"schema.json\"))\n"            \
    "jsonschema.Draft202012Validator.check_schema(schema)\n" \
    "judge = jsonschema.Draft202012Validator(schema)\n"      \
    "print(*(n for n, line in enumerate(sys.stdin, 1) if not judge.is_valid(json.loads(line))))'"

static const char every_op[] =
    "echo > f; call-static access f R_OK , mkdir d 0755 , rmdir d , mknod p S_IFIFO 0 , link f g ,"
    " rename g h , symlink f s , unlink s , truncate f 0 , chmod f 0600 , inotify_init1 0 ,"
    " inotify_add_watch %11 f IN_ALL_EVENTS , newfstatat AT_FDCWD moved buffer 0 , chdir moved\n"
    "for c in 'chown f -1 -1' 'utimensat AT_FDCWD f 0 0' 'setxattr f user.a v 1 0' "
    "'getxattr f user.a buffer 9' 'listxattr f buffer 9' 'removexattr f user.a' "
    "'readlink moved/l buffer 9' 'io_uring_setup 1 buffer' 'open .env O_RDONLY' "
    "'open f O_RDONLY , ioctl %1 0x40086602 buffer'; do call-static $c; done\n"
    "call-static socket AF_INET SOCK_STREAM 0 , bind %1 address:127.0.0.1:3000 , listen %1 1 ,"
    " socket AF_INET SOCK_DGRAM 0 , sendto %4 ping 4 0 address:192.0.2.10:7\n"
    "curl -sS http://good.test/ http://dual.test/; head -c 0 $SSL_CERT_FILE\n";

static void record_every_op(void)
{
    start_servers();
    write_file(".env", SECRET);
    write_file("work.sh", every_op);
    prepare("mkdir target && ln -s x target/l");
    prepare("sysgate run --log all.jsonl --rewrite 'path=moved -> target' " GOOD
            " --allow 'request=GET dual.test' -- sh work.sh");
}

static void record_signatures(void)
{
    start_ssh_server();
    prepare(
        "cp %1$s.known ~/.ssh/known_hosts && echo 'ssh-add -q %1$s && sysgate run --log ssh.jsonl "
        "--secret ssh=good.test --secret ssh=commits -- sh -c \"$*\"' > with-agent && "
        "cp %1$s.pub key.pub && ssh-agent sh with-agent 'ssh -o BatchMode=yes good.test true && "
        "ssh-keygen -Y sign -n git -f key.pub notes && ! ssh-add -D' && cat ssh.jsonl >> "
        "more.jsonl",
        backstage("key"));
}

static void record_steps(void)
{
    write_file("agent.py", "import subprocess, sys\n"
                           "subprocess.run(['sysgate-sh', '-c', sys.argv[1]], check=True)\n");
    install_shells();
    prepare(
        "for script in 'sleep 60 &' \"touch a # '# Snapshot file' '# Functions'\"; do "
        "/usr/bin/python3 agent.py \"$script\" && "
        "sysgate log --json $(sysgate runs --json | jq -r last.id) >> more.jsonl || exit; done");
    prepare("sysgate run --log steps.jsonl --steps -- sh -c 'touch made; echo > edited; ls' && "
            "cat steps.jsonl >> more.jsonl");
}

static void record_secrets(void)
{
    prepare("TOKEN=" SECRET " sysgate run --log secrets.jsonl --secret 'env=TOKEN -> good.test' "
            "--allow 'request=GET dual.test' -- sh -c 'curl -sS -u me:$TOKEN http://dual.test/' && "
            "cat secrets.jsonl >> more.jsonl");
}

/* Gathers in every.jsonl that log, and those of runs with each feature that adds to one. */
static void record_every_field(void)
{
    write_script("decide", "#!/bin/sh\nexec sed -u 's/,.*/,\"answer\":\"allow\"}/'\n");
    write_script("script",
                 "#!/bin/sh\nfamily adopted; family-static orphan; (ls; true) | cat\n"
                 "cat notes .env .env.local ~/.npmrc; call-static rename moved/l moved/m\n"
                 "call-static renameat2 AT_FDCWD f AT_FDCWD h 2\n"
                 "cat $TMPDIR/other; call-static rename notes $TMPDIR/other\n"
                 "call-static prlimit64 $OUTSIDER 0 0 0\n"
                 "git push; curl -s -x 127.0.0.1:3128 good.test; greedy opens 40\n");
    write_file("notes", "");
    write_file("under.ini", "[deny under sh]\nread = notes\n");
    write_file("~/.npmrc", "");
    write_file(".env.test", "KEY=" SECRET);
    const char *const *lines = WORDS(
        "observe -- cat .env", "observe -- cat .env.test",
        "run -- sh -c 'cat .env.test ~/.ssh/none || true'", "run -- cp notes .envrc",
        "run --base fast --fast --allow read=.env --allow read=.env.test -- cat notes",
        "run -r under.ini -- sh -c 'touch ~/.bash_history; sleep 60 & env true'",
        "run --sign ~/key --syslog unix:$HOME/absent --stacks --ask read=notes --decider ./decide "
        "--rewrite 'path=moved -> target' --rewrite 'command=git push -> /bin/true' "
        "--limit open-files=32 --env http_proxy=127.0.0.1:3128 " GOOD " -- ./script",
        "undo --yes", "observe --undo-max-file 1 -- truncate -s 0 work.sh",
        "run --user nobody --env A=b -- true");

    start_proxy();
    setenv("OUTSIDER", formatted("%d", start(.line = "exec cat")->pid), true);
    prepare("sysgate keygen ~/key && install -m 600 /dev/null $TMPDIR/other");
    for (; *lines; lines++)
        prepare(
            "sysgate %s; sysgate log --json $(sysgate runs --json | jq -r last.id) >> more.jsonl",
            with_a_possible_user(*lines));
    record_signatures();
    record_steps();
    record_secrets();
    prepare("cat all.jsonl more.jsonl > every.jsonl");
    use_log(absolute("every.jsonl"));
}

/* Prints, sorted, the lines that only one of two jq programs gives: of the schema, or of the logs.
 */
static const char *disagreement(const char *of_schema, const char *of_records)
{
    return shell("{ jq -r '%s' schema.json | sort -u; jq -r '%s' every.jsonl | sort -u; } | sort | "
                 "uniq -u | xargs",
                 of_schema, of_records)
        ->out;
}

HOST_TEST(export, the_schema_and_the_manual_have_every_op_and_field_of_real_logs)
{
    wrap_sysgate(""); /* which fields appear depends on what the kernel permits */
    record_every_op();
    record_every_field();
    write_file("schema.json", schema_text);

    expect_text(shell("cat every.jsonl | " VALIDATE)->out, "\n");
    expect_text(disagreement(".properties.op.examples[]", ".op"), "\n");
    /* These take bad bytes, a huge field, a failing supervisor or store, and have other tests. */
    expect_text(disagreement("., .[\"$defs\"][] | .properties // {} | keys[]", "keys[]"),
                "argv_hex cut failure saving_stopped\n");

    const char *page = manual_page("docs/audit-log.md");
    const char *names =
        shell("jq -r '.op, keys[], (.rule // empty | select(startswith(\"sysgate:\")))' "
              "every.jsonl | sort -u")
            ->out;
    for (const char *name; (name = next_line(&names));)
        expect_contains(page, formatted("`%s`", name));
    expect_text(shell("sysgate log --pid 1 --op $(jq -r '.properties.op.examples | join(\",\")' "
                      "schema.json)")
                    ->err,
                "");
}

Test(export, the_schema_takes_old_and_future_records_and_no_broken_one)
{
    write_file("schema.json", schema_text);
    write_file("sample.jsonl", sample_log);
    write_file("made-up", "\"op\":\"open\"\n"
                          "\"op\":\"open\",\"verdict\":\"maybe\"\n"
                          "\"op\":\"open\",\"verdict\":\"allow\",\"path_hex\":\"xy\"\n"
                          "\"op\":\"connect\",\"verdict\":\"allow\",\"port\":65536\n"
                          "\"op\":\"start\"\n"
                          "\"op\":\"end\",\"exit\":0\n"
                          "\"op\":\"fork\",\"pid\":5,\"ppid\":4,\"novel\":{}\n"
                          "\"op\":\"novel\"\n");
    struct process *check = shell(
        "sed 's/.*/{\"seq\":1,\"time\":\"2026-01-01T00:00:00.000000Z\",&,\"prev\":\"%064d\"}/' "
        "made-up | cat - sample.jsonl | " VALIDATE,
        0);

    expect_status(check, 0);
    expect_text(check->out, "1 2 3 4 5 6\n");
}

/* What OCSF requires of each class, beside what it requires of all. */
static const char *const *required_of(json_int_t class)
{
    static const struct {
        json_int_t class;
        const char *terms[5];
    } classes[] = {
        {1001, {"actor.process.pid=*", "file.name=*", "file.type_id=*"}},
        {1003, {"actor.process.pid=*", "kernel.name=*", "kernel.type_id=2"}},
        {1007, {"actor.process.pid=*", "process.pid=*"}},
        {4001, {"dst_endpoint=*", "connection_info.direction_id=*"}},
        {4002, {"dst_endpoint.ip=*", "http_request.url.path=*", "http_response.code=*"}},
        {4003, {"query.hostname=*", "dst_endpoint.ip=*"}},
        {6002, {"app.name=sysgate", "app.vendor_name=*"}},
        {0, {"activity_name=checkpoint"}},
    };
    size_t i = 0;

    while (classes[i].class && classes[i].class != class)
        i++;
    return classes[i].terms;
}

static json_int_t number_of(const json_t *event, const char *key)
{
    expect_true(json_is_integer(json_object_get(event, key)));
    return json_integer_value(json_object_get(event, key));
}

HOST_TEST(export, every_record_becomes_an_event_with_what_its_class_requires)
{
    keep_ptrace();
    record_every_op();
    struct process *export = sysgate("export", "--format", "ocsf");

    expect_status(export, 0);
    expect_number(count_occurrences(export->out, "\n"), count_records("seq=*"));
    for (const char *line = export->out; *line; line = strchr(line, '\n') + 1) {
        const char *text = formatted("%.*s", (int)strcspn(line, "\n"), line);
        json_t *event = parse_json(text);
        json_int_t class = number_of(event, "class_uid");

        expect_number(number_of(event, "type_uid"), class * 100 + number_of(event, "activity_id"));
        expect_number(number_of(event, "category_uid"), class / 1000);
        expect_json(text, "severity_id=[13]", "time=?????????????", "metadata.version=1.4.0",
                    "metadata.product.name=sysgate", "device.type_id=0", "device.hostname=*");
        EXPECT(check_json(text, required_of(class)));
    }
    expect_contains(export->out, "\"answers\":[{\"rdata\":\"192.0.2.10\"}]");
    expect_contains(export->out, "\"traffic\":{\"bytes_out\":");
}

Test(export, a_rewritten_exec_a_limit_and_an_undo_are_told_as_they_happened)
{
    begin_log("");
    add_record("'op':'exec','pid':10,'path':'/bin/ls','to':'/bin/echo','argv':['ls'],"
               "'to_argv':['echo'],'verdict':'rewrite'");
    add_record("'op':'limit','name':'time'");
    add_record("'op':'undo','pid':10,'path':'/w/a','reason':'no room'");
    end_log("");

    expect_json(shell("sysgate export " MADE_LOG " | sed -n 3p")->out, "process.file.name=echo",
                "!process.cmd_line", "unmapped.path=/bin/ls");
    expect_json(shell("sysgate export " MADE_LOG " | sed -n 4p")->out, "severity_id=3");
    expect_json(shell("sysgate export " MADE_LOG " | sed -n 5p")->out, "type_uid=100103",
                "file.name=a", "status_id=2");
}

Test(export, events_say_what_their_records_say)
{
    write_file("log", sample_log);

    expect_json(
        shell("sysgate export ./log | sed -n 5p")->out, "type_uid=100102", "file.name=.env",
        formatted("time=%s", shell("date -d 2026-12-25T06:48:30Z +%%s528 | tr -d '\\n'")->out),
        "action_id=2", "severity_id=3", "status_id=2", "status_code=EACCES",
        "policy.name=default:14", "metadata.correlation_uid=53hcnx6p8r", "metadata.sequence=4",
        "actor.process.file.name=node", "unmapped.kind=read");
    expect_json(shell("sysgate export --json ./log | sed -n 11p")->out, "type_uid=400101",
                "dst_endpoint.hostname=example.com", "dst_endpoint.ip=192.0.2.1",
                "dst_endpoint.port=443");
    expect_json(shell("sysgate export ./log | sed -n 12p")->out, "!dst_endpoint.ip",
                "dst_endpoint.name=unix:/run/nscd/socket", "severity_id=1");

    write_file("odd", "{\"seq\":0,\"time\":\"2024-02-29T23:59:59.999000Z\",\"op\":\"open\","
                      "\"path\":7,\"prev\":\"\"}\n");
    expect_json(sysgate("export", "./odd")->out, "type_uid=99", "time=1709251199999",
                "unmapped.path=7");
}

Test(export, no_cell_can_become_a_formula)
{
    AUTO_BUFFER struct buffer log = {0};

    for (const char *const *name = WORDS("=1+1", "+1", "-1", "@A1", " =1", "\\t=1", "\\r\\n=1",
                                         "\\uff1d1", "a\\\",=1", "a;=1");
         *name; name++)
        buffer_format(&log, "{\"seq\":1,\"op\":\"getxattr\",\"name\":\"%s\",\"prev\":\"\"}\n",
                      *name);
    write_file("log", log.data);
    struct process *cells =
        shell("sysgate export --format csv ./log | /usr/bin/python3 -Xutf8 -c '"
              "import csv, sys\nfor row in csv.DictReader(sys.stdin): print(row[\"name\"])'");

    expect_text(cells->out,
                "'=1+1\n'+1\n'-1\n'@A1\n' =1\n\\x09=1\n\\x0d\\x0a=1\n'\uff1d1\na\",=1\na;'=1\n");
}

Test(export, a_table_has_a_row_for_each_record)
{
    write_file("log", sample_log);
    struct process *table = sysgate("export", "--format", "csv", "./log");

    expect_number(count_occurrences(table->out, "\r\n"), 15);
    expect_number(count_occurrences(table->out, "\n\"53hcnx6p8r\","), 14);
    expect_contains(table->out, "\"/home/user/project/out/caf\\xe9 \\x1b[2J\\x0a\"");
    expect_contains(table->out, ",\"sh -c 'node build.js'\",");
    expect_contains(sysgate("export", "--format", "xml", "./log")->err, "takes ocsf or csv");
    expect_status(sysgate("export", "--format", "csv", "--json", "./log"), 125);
    expect_contains(shell("sysgate export ./log > /dev/full")->err, "No space left");
}

Test(export, readers_take_what_they_can_of_a_damaged_log)
{
    write_file("log", sample_log);
    prepare("head -c -20 log > torn; sed 's/\"format\":1/\"format\":2/' log > newer;"
            "sed '3i junk' log > spoiled; echo hello > foreign");

    for (const char *const *command =
             WORDS("export", "export --format csv", "learn", "check --replay");
         *command; command++) {
        struct process *torn = shell("cat torn | sysgate %s /dev/stdin", *command);
        struct process *newer = shell("sysgate %s ./newer", *command);
        struct process *spoiled = shell("sysgate %s ./spoiled", *command);
        struct process *foreign = shell("sysgate %s ./foreign", *command);

        expect_status(torn, 0);
        expect_contains(torn->err, "is incomplete");
        expect_contains(torn->out, "example.com");
        expect_status(newer, 0);
        expect_contains(newer->err, "is in format 2");
        expect_status(spoiled, 1);
        expect_contains(spoiled->err, "from line 3");
        expect_contains(spoiled->out, "example.com");
        expect_status(foreign, 125);
        expect_contains(foreign->err, "is not a sysgate log");
        expect_text(foreign->out, "");
    }
}

Test(export, memory_follows_subjects_and_not_records)
{
    write_file("line", "{\"seq\":1,\"op\":\"open\",\"pid\":1,\"path\":\"/srv/data/file\","
                       "\"access\":\"read\",\"verdict\":\"allow\",\"prev\":\"\"}");

    /* A sanitizer needs address space of its own. */
    for (const char *const *command = WORDS("export", "learn", "check --replay"); *command;
         command++)
        prepare("yes \"$(cat line)\" | head -n 100000 | (%s sysgate %s /dev/stdin > /dev/null)",
                *sanitizer() ? "" : "ulimit -d 4000;", *command);
}
