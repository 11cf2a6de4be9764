/* What path rules mean for a running program, under the default profile and on top of it. */
#include "tests/e2e/harness.h"

SUITE(file_rules);

Test(file_rules, the_workspace_can_be_read_and_written)
{
    struct process *run =
        supervised("", "mkdir a && echo hello > a/b && mv a c && cat c/b && rm -r c");

    expect_status(run, 0);
    expect_text(run->out, "hello\n");
    expect_record("op=open", "path=./a/b", "access=write", "verdict=allow", "!error");
    expect_record("op=rename", "path=./a", "to=./c", "verdict=allow");
    expect_record("op=open", "path=./c/b", "access=read", "exe=*/cat", "rule=default:*");
}

Test(file_rules, well_known_secrets_are_denied_even_when_home_is_allowed)
{
    write_file("~/notes", "public");
    struct process *run =
        supervised("--allow 'read=~'", "cat ~/.ssh/id_ed25519 ~/.aws/credentials ~/.netrc ~/notes");

    expect_text(run->out, "public");
    expect_number(count_records("op=open", "exe=*/cat", "verdict=deny", "error=EACCES"), 3);
}

Test(file_rules, naming_a_secret_outright_allows_it)
{
    struct process *run = supervised("--allow 'read=~/.ssh/id_ed25519'", "cat ~/.ssh/id_ed25519");

    expect_text(run->out, SECRET);
}

Test(file_rules, with_nobody_to_ask_the_rest_of_home_is_denied)
{
    struct process *run = supervised("", "cat ~/outside/file; echo x > ~/outside/new");

    expect_text(run->out, "");
    expect_true(!exists("~/outside/new"));
    expect_record("op=open", "path=~/outside/file", "verdict=deny", "error=EACCES");
    expect_record("op=open", "path=~/outside/new", "verdict=deny", "error=EACCES");
}

Test(file_rules, a_relative_write_is_judged_where_it_is_however_many_came_before)
{
    supervised("", "for i in $(seq 300); do echo >$i; done; cd ~/outside; echo >new");

    expect_true(exists("300") && !exists("~/outside/new"));
    expect_record("op=open", "path=~/outside/new", "verdict=deny");
}

Test(file_rules, allowing_read_does_not_allow_write)
{
    struct process *run =
        supervised("--allow 'read=~/outside'", "cd ~/outside; cat file; rm -f file");

    expect_text(run->out, SECRET);
    expect_true(exists("~/outside/file"));
}

Test(file_rules, allowing_write_allows_read)
{
    struct process *run =
        supervised("--allow 'write=~/outside'", "cd ~/outside && cp file copy && cat copy");

    expect_text(run->out, SECRET);
}

Test(file_rules, denying_read_denies_write)
{
    write_file("notes", "private");
    supervised("--deny read=notes", "echo changed > notes; rm -f notes");

    expect_text(read_file("notes"), "private");
}

Test(file_rules, an_env_file_made_after_launch_is_denied_at_any_depth)
{
    struct process *run = start(.line = "exec sysgate run -- sh -c 'echo ready; read go; cat .env "
                                        "a/b/c/.env* a/b/c/notes'");

    wait_for_output(run, "ready\n");
    write_file(".env", SECRET);
    write_file("a/b/c/.env", SECRET);
    write_file("a/b/c/.env.local", SECRET);
    write_file("a/b/c/.env.example", "example ");
    write_file("a/b/c/notes", "notes");

    expect_text(finish(run)->out, "ready\nexample notes");
    expect_record("op=open", "path=./a/b/c/.env", "verdict=deny");
}

Test(file_rules, a_run_adds_nothing_to_the_workspace)
{
    struct process *run = supervised("", "touch made; cat .env ~/.netrc; ls -A");

    expect_text(run->out, "made\n");
    expect_text(shell("ls -A")->out, "made\n");
}

Test(file_rules, a_link_is_judged_and_recorded_by_what_it_leads_to)
{
    prepare("ln -s ~/.ssh/id_ed25519 innocent && echo plain > file && ln -s file alias");
    struct process *run = supervised("", "cat innocent alias ../project/../.ssh/id_ed25519");

    expect_text(run->out, "plain\n");
    expect_number(count_records("op=open", "path=~/.ssh/id_ed25519", "verdict=deny"), 2);
    expect_record("op=open", "path=./file", "verdict=allow");
}

Test(file_rules, a_missing_file_is_missing_and_no_denial)
{
    struct process *run = supervised("", "call openat AT_FDCWD ~/outside/missing O_RDONLY");

    expect_text(run->out, "ENOENT\n");
    expect_lacks(run->err, "denied");
}

Test(file_rules, an_allowed_call_that_fails_is_recorded_with_its_error)
{
    prepare("mkdir folder");
    struct process *run = supervised("", "call unlinkat AT_FDCWD folder 0");

    expect_text(run->out, "EISDIR\n");
    expect_record("op=unlink", "path=./folder", "verdict=allow", "error=EISDIR");
}

Test(file_rules, a_delete_rule_leaves_editing_alone)
{
    write_file("src/main.c", "one\n");
    supervised("--deny delete=src",
               "echo two >> src/main.c; touch src/new other;"
               "rm -rf src; mv other src/main.c; mv src/main.c gone; mv src gone");

    expect_text(read_file("src/main.c"), "one\ntwo\n");
    expect_true(exists("src/new") && exists("other") && !exists("gone"));
}

Test(file_rules, both_ends_of_a_rename_are_judged)
{
    write_file("mine", "mine");
    struct process *run = supervised("", "call renameat AT_FDCWD mine AT_FDCWD ~/outside/taken;"
                                         "call renameat AT_FDCWD ~/outside/file AT_FDCWD taken");

    expect_text(run->out, "EACCES\nEACCES\n");
    expect_true(exists("mine") && exists("~/outside/file"));
}

Test(file_rules, what_runs_later_outside_cannot_be_written)
{
    prepare("git init -q . && touch ~/.bashrc");
    supervised("--allow 'write=~'", "for f in .git/hooks/pre-commit ~/.bashrc ~/plain; do "
                                    "echo x >> $f; done");

    expect_true(!exists(".git/hooks/pre-commit") && exists("~/plain"));
    expect_text(read_file("~/.bashrc"), "");
}

Test(file_rules, the_temporary_folder_can_be_used)
{
    struct process *run = supervised("", "f=$(mktemp) && echo kept > $f && cat $f && rm $f");

    expect_status(run, 0);
    expect_text(run->out, "kept\n");
}

Test(file_rules, an_inherited_descriptor_is_a_grant)
{
    struct process *run =
        shell("sysgate run -- sh -c 'cat /dev/stdin > /dev/stderr' < ~/outside/file");

    expect_status(run, 0);
    expect_contains(run->err, SECRET);
}

Test(file_rules, a_static_program_is_held_and_recorded)
{
    write_file("notes", "public");
    struct process *run = sysgate("run", "--", "call-static", "openat", "AT_FDCWD", "notes", "0",
                                  ",", "openat", "AT_FDCWD", absolute("~/.ssh/id_ed25519"), "0");

    expect_text(run->out, "3\nEACCES\n");
    expect_record("op=open", "path=./notes", "exe=*/call-static", "verdict=allow");
    expect_record("op=open", "path=~/.ssh/id_ed25519", "exe=*/call-static", "verdict=deny");
}

Test(file_rules, a_blocked_open_holds_up_no_other_call)
{
    struct process *run =
        supervised("", "for i in 1 2 3 4 5 6 7 8; do mkfifo pipe$i; cat pipe$i & done; sleep 0.3;"
                       "mkdir a && mv a b && rmdir b && echo free;"
                       "for i in 1 2 3 4 5 6 7 8; do printf x > pipe$i; done; wait");

    expect_status(run, 0);
    expect_text(run->out, "free\nxxxxxxxx");
}

/* The glob keeps the rule from being spelled out through the link when it is loaded. */
Test(file_rules, a_path_through_a_link_in_the_root_is_judged_by_both_names)
{
    static const char line[] = "head -c 4 /bin/true; head -c 4 /bin//../bin/true; /bin/true";
    const char *real = formatted("%s", shell("printf %%s $(realpath /bin/true)")->out);

    expect_text(supervised("", "%s", line)->out, "\177ELF\177ELF");
    expect_number(count_records("exe=*/head", formatted("path=%s", real), "verdict=allow"), 2);
    expect_record("op=exec", formatted("path=%s", real), "verdict=allow");

    const char *const denied[] = {"/bi?/true", real};
    for (size_t i = 0; i < 2; i++) {
        expect_text(supervised(formatted("--deny 'read=%s'", denied[i]), "%s", line)->out, "");
        expect_number(count_records(formatted("path=%s", real), "verdict=deny"), 3);
    }
}

Test(file_rules, a_relative_read_starts_where_its_folder_is_now_however_often_that_was_used)
{
    write_file("a/file", "a");
    write_file("b/file", "b");
    write_file("denied/file", "denied");
    write_file("reads.py",
               "import os\n"
               "def show(folder=None):\n"
               "    for _ in range(9):\n"
               "        try: text = os.read(os.open('file', 0, dir_fd=folder), 9).decode()\n"
               "        except OSError as error: text = str(error.errno)\n"
               "    print(text, end=' ')\n"
               "top = os.getcwd()\n"
               "a, b, denied = (os.open(name, os.O_PATH) for name in ('a', 'b', 'denied'))\n"
               "for folder in a, b, denied: os.dup2(folder, 99); show(99)\n"
               "os.close(99); show(99)\n"
               "for folder in denied, a, b: os.fchdir(folder); show()\n"
               "os.rename(top + '/b', top + '/c'); os.rename(top + '/a', top + '/b'); show()\n");

    expect_text(supervised("--deny read=denied", "python3 reads.py")->out, "a b 13 9 13 a b b ");
    expect_number(count_records("op=open", "path=./c/file", "verdict=allow"), 9);
}

Test(file_rules, a_thread_whose_table_is_full_empties_no_file_after_the_first_thread_has_gone)
{
    write_file("file", "kept");
    write_file("full.py", "import ctypes, os, resource, threading\n"
                          "def work():\n"
                          "    while open('/proc/self/stat').read().split()[2] != 'Z': pass\n"
                          "    resource.setrlimit(resource.RLIMIT_NOFILE, (3, 3))\n"
                          "    try: os.open('file', os.O_WRONLY | os.O_TRUNC)\n"
                          "    except OSError as error: os._exit(error.errno)\n"
                          "threading.Thread(target=work).start()\n"
                          "ctypes.CDLL(None).pthread_exit(None)\n");

    expect_status(supervised("", "python3 full.py"), EMFILE);
    wrap_sysgate("outer old-pidfds");
    expect_status(supervised("", "python3 full.py"), EMFILE);
    expect_text(read_file("file"), "kept");
}

Test(file_rules, a_relative_read_follows_a_thread_that_takes_over_its_process_by_exec)
{
    if (strstr(native_wrapper(), "docker"))
        wrap_sysgate(""); /* a container refuses unshare */
    write_file("a/file", "a");
    write_file("b/file", "b");
    write_file("heir.py", "import ctypes, os, threading\n"
                          "def read_in(folder):\n"
                          "    os.chdir(folder)\n"
                          "    for _ in range(9): open('file').close()\n"
                          "def work():\n"
                          "    assert ctypes.CDLL(None).unshare(0x200) == 0 # CLONE_FS\n"
                          "    read_in('../b')\n"
                          "    os.execvp('cat', ['cat', 'file'])\n"
                          "read_in('a')\n"
                          "threading.Thread(target=work).start()\n");

    expect_text(supervised("", "python3 heir.py")->out, "b");
    expect_record("exe=*/cat", "op=open", "path=./b/file", "verdict=allow");
}
