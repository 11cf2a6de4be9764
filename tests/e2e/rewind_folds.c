/* What diff folds and what it never shows, and the agent's own state. */
#include "tests/e2e/rewinding.h"

UNDO_SUITE(rewind_folds);

#define UNNAMED " | sed 's/  by .*//'"

Test(rewind_folds, git_and_caches_take_a_line_each_until_they_are_asked_for)
{
    prepare("git init -q; git config user.name n; git config user.email e; mkdir node_modules");
    expect_status(supervised("-q", "mkdir __pycache__ node_modules/.cache; echo 1 >f; "
                                   "echo >__pycache__/a.pyc; echo >node_modules/.cache/a.json; "
                                   "git add f; git commit -qm one"),
                  0);

    expect_text(shell("sysgate diff" UNNAMED " | sed '/.git/s/  [0-9].*//'")->out,
                "created  ./f\nfolded   ./.git/\nfolded   ./__pycache__/  2 created\n"
                "folded   ./node_modules/.cache/  2 created\n");
    expect_contains(sysgate("diff", "last", ".git")->out, "created  ./.git/index");
    expect_contains(sysgate("diff", "--all")->out, "created  ./__pycache__/a.pyc");
    expect_contains(sysgate("diff", "--json")->out, "\"fold\":\"cache\"");
    expect_lacks(sysgate("diff", "--patch")->out, "a.json");
    expect_contains(sysgate("diff", "--patch", "--all")->out, "+++ b/node_modules/.cache/a.json");
}

Test(rewind_folds, a_folders_name_alone_hides_nothing)
{
    prepare("git init -q; echo 1 >work.pyc");
    write_file("script",
               "mkdir -p __pycache__ node_modules/.cache src/.git/refs/heads\n"
               "echo >__pycache__/x.py; mv work.pyc __pycache__; echo >src/.git/refs/heads/x\n"
               "cd node_modules/.cache; echo >run; chmod +x run; echo >.envrc; ln -s run link\n"
               "cd ../..; echo >.git/hooks/pre-commit; git config core.fsmonitor x\n");
    expect_status(sysgate("observe", "-q", "--", "sh", "script"), 0);
    const char *shown = sysgate("diff")->out;

    for (const char *const *name = WORDS("/x.py", "__/work.pyc", "heads/x", ".cache/run", ".envrc",
                                         ".cache/link", "hooks/pre-commit", ".git/config");
         *name; name++)
        expect_contains(shown, *name);
}

Test(rewind_folds, the_agents_state_is_no_step_and_stays_when_its_work_goes_back)
{
    keep_ptrace();
    prepare("mkdir ~/.claude");
    write_file("agent.py", "import os, subprocess\n"
                           "folder = os.path.expanduser('~/.claude/projects/p')\n"
                           "os.makedirs(folder)\n"
                           "for name in 'ab':\n"
                           "    with open(folder + '/log.jsonl', 'a') as log:\n"
                           "        print(name, file=log)\n"
                           "    subprocess.run(['sh', '-c', 'touch ' + name])\n");
    expect_status(shell("sysgate run -q --include claude-code -- python3 agent.py"), 0);

    expect_text(shell("sysgate diff" UNNAMED)->out,
                "created  ./a\ncreated  ./b\nfolded   the agent's own state  3 created\n");
    expect_text(shell("sysgate diff --step 2" UNNAMED)->out, "created  ./b\n");
    expect_text(sysgate("undo", "--yes", "--to", "2")->out, "remove   ./b\n");
    expect_text(sysgate("undo", "--yes", "--to", "1")->out, "remove   ./a\n");
    expect_text(read_file("~/.claude/projects/p/log.jsonl"), "a\nb\n");
}

Test(rewind_folds, state_that_a_run_removed_comes_back_when_it_is_named)
{
    keep_ptrace();
    write_file("~/.claude/projects/p/log.jsonl", "old\n");
    expect_status(supervised("-q --include claude-code", "rm -r ~/.claude/projects/p"), 0);

    expect_status(shell("sysgate undo --yes last ~/.claude"), 0);
    expect_text(read_file("~/.claude/projects/p/log.jsonl"), "old\n");
}

Test(rewind_folds, an_agents_memory_is_work_and_comes_back_with_its_folders)
{
    keep_ptrace();
    write_file("~/.claude/projects/p/memory/MEMORY.md", "old\n");
    expect_status(supervised("-q --include claude-code", "rm -r ~/.claude/projects/p"), 0);

    expect_contains(sysgate("diff")->out, "/memory/MEMORY.md");
    expect_status(sysgate("undo", "--yes"), 0);
    expect_text(read_file("~/.claude/projects/p/memory/MEMORY.md"), "old\n");
}

Test(rewind_folds, no_patch_shows_a_secret)
{
    write_file(".env", "TOKEN=" SECRET "\n");
    write_file("~/key", DUMMY_KEY);
    prepare("echo ghp_$(printf a1B2c3%%.0s 1 2 3 4 5 6) >token");
    write_file(
        "~/script",
        "echo A=1 >>.env; echo >>~/.aws/credentials; cp ~/key made; echo fine >plain; rm token\n"
        "echo key = ghp_$(printf a1B2c3%.0s 1 2 3 4 5 6) >settings.py\n");
    expect_status(shell("sysgate observe -q --session work -- sh ~/script"), 0);
    const char *patch = shell("sysgate diff -p --step 1 session:work . ~/.aws")->out;

    expect_contains(patch, "+fine");
    expect_lacks(patch, SECRET);
    expect_lacks(patch, "ZHVtbX");
    expect_lacks(patch, "ghp_");
    expect_contains(patch, "# ./settings.py: its patch could show a secret");
}
