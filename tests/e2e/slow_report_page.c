/* The HTML report in Chromium. These make the pages, and tests/page/checks.py reads them. */
#include "base/embed.h"
#include "tests/e2e/reporting.h"

ISOLATED_SUITE(slow_report_page);

EMBED(browse_script, "tests/page/browse.py");
EMBED(checks_script, "tests/page/checks.py");

#define ALEPH "\u05d0\u05d1\u05d2"
#define BETH "\u05d3\u05d4\u05d5"
#define make_page(name, ...) \
    expect_status(sysgate("report", "--html", name ".html", __VA_ARGS__), 0)
#define check_pages(...) check_with(WORDS("python3", "-m", "tests.page.checks", __VA_ARGS__))

static void check_with(const char *const *argv)
{
    write_file("tests/page/browse.py", browse_script);
    write_file("tests/page/checks.py", checks_script);
    struct process *browser = finish(start(.argv = argv, .seconds = 480));

    expect_status(browser, 0);
    for (const char *const *page = argv + 3; *page; page++)
        expect_contains(browser->out, formatted("%s ", *page));
}

static void make_theft(const char *name)
{
    begin_log(formatted(",'argv':['%s'],'user':'%s'", name, name));
    add_process(11, 10, "/usr/bin/node", formatted("'node','%s'", name));
    add_open(11, "read", formatted("/h/.ssh/%s", name));
    add_connect(11, name);
    add_record("'op':'unlink','pid':10,'path':'/w/notes','verdict':'deny'");
    end_log("");
}

static void make_build(void)
{
    begin_log("");
    add_process(11, 10, "/usr/bin/cc", formatted("'cc','-O2','-Wall','-D%0300d','main.c'", 0));
    add_open(11, "read", "/w/main.c");
    add_open(11, "write", "/w/main");
    for (int i = 0; i < 300; i++)
        add_open(11, "write", formatted("/w/src/file-%d.c", i));
    add_process(12, 10, "/usr/bin/mv", "'mv','" ALEPH "','" BETH "'");
    add_record("'op':'rename','pid':12,'path':'/w/" ALEPH "','to':'/w/" BETH "'");
    add_process(13, 10, "/usr/bin/tar", "'tar'");
    for (int i = 0; i < 12; i++)
        add_open(13, "read", formatted("/h/.ssh/key-%d", i));
    add_record("'op':'request','pid':13,'method':'GET','host':'api.example','port':443,'url':'/',"
               "'verdict':'allow','secrets':['A_TOKEN']");
    add_open(13, "read", "/usr/lib/x86_64/a/folder/libz.so");
    end_log("");
}

Test(slow_report_page, a_log_can_be_explored_by_mouse_finger_and_keyboard)
{
    make_theft("loot");
    make_page("theft", MADE_LOG);
    make_theft("</script><!--<b><img src=x onerror=alert(1)>\\u202e\\u001b");
    make_page("hostile", MADE_LOG);
    make_build();
    make_page("build", MADE_LOG);
    prepare("sysgate observe -- cat ~/outside/file");
    make_page("observed", "last");

    check_pages("theft", "hostile", "build", "observed");
}

Test(slow_report_page, it_opens_on_steps_and_changes)
{
    static const char *const commands[] = {"echo one > notes", "echo two > notes",
                                           "cat ~/outside/file"};

    prepare("for name in old stale same " ALEPH "; do echo $name > $name; done; echo one > notes");
    expect_status(supervised("", "printf '<b>made\\342\\200\\256\\n' > made; echo two >> notes\n"
                                 "mv old new; mv " ALEPH " " BETH "; rm stale; echo same > same\n"
                                 "git init -q --template= > /dev/null"),
                  0);
    make_page("changes", "last");

    prepare("rm notes");
    supervised("--steps", "sh -c '%s'; sh -c '%s'; sh -c '%s'; true", commands[0], commands[1],
               commands[2]);
    make_page("steps", "last");
    make_page("step", "--step", "1");

    prepare("rm notes");
    for (size_t i = 0; i < 3; i++)
        supervised("--session work", "%s", commands[i]);
    make_page("session", "session:work");

    check_pages("changes", "steps", "step", "session");
}

Test(slow_report_page, long_logs_many_steps_and_huge_patches_can_be_read)
{
    char path[64];

    begin_log("");
    for (int i = 0; i < 500000 - 3; i++) {
        snprintf(path, sizeof path, "/w/src/file-%d.c", i % 100000);
        add_open(10, "read", path);
    }
    end_log("");
    make_page("long", MADE_LOG);

    write_script("agent", "#!/bin/sh\nsh -c 'seq 100000 > huge'\ni=0\n"
                          "while [ $((i += 1)) -lt 5000 ]; do sh -c \"echo $i > file-$i\"; done\n");
    expect_status(finish(start(.line = "sysgate run --steps -- ./agent", .seconds = 480)), 0);
    make_page("crowd", "last");

    check_pages("long", "crowd");
}
