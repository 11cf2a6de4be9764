/* In a temp folder a run may use what its project made, and read what any user could. */
#include <sys/socket.h>

#include "tests/e2e/harness.h"

SUITE(temp_folders);

static const char *in_temp(const char *name)
{
    return formatted("%s/%s", folders.temporary, name);
}

static void leave_file(const char *name, const char *mode)
{
    write_file(in_temp(name), SECRET);
    prepare("chmod %s $TMPDIR/%s", mode, name);
}

/* Nobody is there to answer, so a question is a denial. */
static void expect_asked(const char *line)
{
    struct process *run = supervised("", "cd $TMPDIR; %s", line);

    expect_true(run->status != 0);
    expect_lacks(run->out, SECRET);
    expect_record("verdict=deny", "rule=default:*");
    expect_contains(run->err, "--allow ");
}

static void expect_unasked(const char *line)
{
    struct process *run = supervised("", "cd $TMPDIR; %s", line);

    expect_status(run, 0);
    expect_text(run->err, "");
}

Test(temp_folders, another_programs_private_file_is_asked_about)
{
    leave_file("other", "600");

    expect_asked("cat other");
    expect_record("op=open", "path=*/tmp/other", "foreign=true");
    expect_asked("cat $TMPDIR/other");
    expect_asked("rm -f other");
    expect_asked("echo x >> other");
    expect_asked("chmod 644 other");
    expect_asked("mv other mine");
    expect_asked("ln other mine");
    expect_asked("ln -s other link; cat link");
    expect_asked("echo x > new; mv -f new other");
    expect_text(read_file(in_temp("other")), SECRET);
}

Test(temp_folders, each_usual_folder_counts)
{
    for (const char *const *folder = WORDS("/tmp", "/var/tmp", "/dev/shm"); *folder; folder++) {
        const char *other = shell("mktemp -p %s | tr -d '\\n'", *folder)->out;
        struct process *run = supervised("",
                                         "f=$(mktemp -p %1$s) && cat $f && rm $f && echo own; "
                                         "cat %2$s || rm -f %2$s",
                                         *folder, other);
        bool survived = exists(other);

        unlink(other);
        expect_text(run->out, "own\n");
        expect_status(run, 1);
        expect_true(survived);
    }
}

Test(temp_folders, what_any_user_could_read_may_be_read_and_run_but_not_changed)
{
    leave_file("tool/notes", "644");
    write_script(in_temp("tool/run"), "#!/bin/sh\n");

    expect_unasked("ls . tool && cat tool/notes && tool/run");
    expect_asked("echo x > tool/notes");
    expect_asked("touch tool/notes");
    expect_asked("rm -f tool/notes");
    prepare("chmod 700 $TMPDIR/tool/run");
    expect_asked("tool/run");
}

Test(temp_folders, a_private_folder_hides_all_that_is_in_it)
{
    leave_file("session/deep/token", "644");
    prepare("chmod 700 $TMPDIR/session");

    expect_asked("cat session/deep/token");
    expect_asked("cd session/deep && cat token");
    expect_asked("ls session");
    expect_asked("chmod 755 session");
    expect_asked("mv session mine");
}

Test(temp_folders, nothing_is_made_in_another_programs_folder_unless_that_is_for_all)
{
    prepare("cd $TMPDIR && mkdir app && mkdir -m 1777 common");

    expect_asked("echo x > app/plugin");
    expect_asked("mkdir app/plugins");
    expect_asked("ln -s /etc app/link");
    expect_asked("echo x > mine && mv mine app/");
    expect_asked("rmdir app");
    expect_unasked("echo x > common/file && cat common/file && rm common/file");
    expect_asked("rmdir common");
    expect_text(shell("ls -A $TMPDIR/app")->out, "");
}

Test(temp_folders, a_run_uses_all_that_it_makes)
{
    write_file("tree/sub/file", "x");
    write_file("single", "x");

    expect_unasked("umask 77 && mkdir -p a/b && echo 'exit 0' > a/b/f && chmod +x a/b/f && a/b/f &&"
                   "ln a/b/f hard && ln -s a soft && mkfifo fifo && mv a c && cat hard c/b/f &&"
                   "rm hard && echo >> c/b/f && rm -r c soft fifo");
    expect_unasked("mv $WORKSPACE/tree . && ln $WORKSPACE/single . && echo y | tee tree/sub/file "
                   "single && mv tree $WORKSPACE && rm single");
    expect_unasked("python3 -c \"if 1:\n"
                   "  import os, socket, tempfile\n"
                   "  for make in tempfile.TemporaryFile, tempfile.NamedTemporaryFile:\n"
                   "    f = make(); again = os.dup(f.fileno()); f.close()\n"
                   "    os.fchmod(again, 0o600); open(f'/proc/self/fd/{again}', 'w')\n"
                   "  fd = os.open('.', os.O_TMPFILE | os.O_WRONLY, 0o600)\n"
                   "  os.link(f'/proc/self/fd/{fd}', 'named', src_dir_fd=fd)\n"
                   "  s = socket.socket(socket.AF_UNIX); s.bind('socket'); s.listen()\n"
                   "  socket.socket(socket.AF_UNIX).connect('socket')\"");
    expect_unasked("cat named && rm named socket");
}

Test(temp_folders, a_later_run_of_the_project_does_too_and_no_other_projects)
{
    prepare("git init -q && mkdir sub ~/elsewhere");
    expect_unasked("umask 77; mkdir work; echo 1 > work/state");

    expect_status(supervised("-w sub", "echo 2 >> $TMPDIR/work/state"), 0);
    expect_status(supervised("-w ~/elsewhere", "cat $TMPDIR/work/state"), 1);
    expect_status(supervised("-w ~/elsewhere", "rm -rf $TMPDIR/work"), 1);
    expect_unasked("cat work/state && rm -r work");
}

/* On most file systems the stranger's file gets the same inode number as well. */
Test(temp_folders, a_name_that_was_the_runs_gives_no_right_to_a_strangers_file)
{
    expect_unasked("echo x > removed; rm removed; echo x > replaced");
    prepare("cd $TMPDIR; umask 77; rm replaced; echo " SECRET " > replaced; cp replaced removed");
    expect_asked("cat removed");
    expect_asked("cat replaced");

    struct process *run = start(.line = "exec sysgate run -- sh -c "
                                        "'cd $TMPDIR; echo > live; echo made; read go; cat live'");
    wait_for_output(run, "made");
    prepare("cd $TMPDIR; umask 77; rm live; echo " SECRET " > live");
    expect_status(finish(run), 1);
    expect_lacks(run->out, SECRET);
}

Test(temp_folders, making_a_folder_first_gives_no_right_to_what_others_put_there)
{
    expect_unasked("mkdir -p agent/deep");
    leave_file("agent/deep/key", "600");

    expect_asked("cat agent/deep/key");
    expect_asked("rm -rf agent");
    expect_asked("mv agent $WORKSPACE/ && cat $WORKSPACE/agent/deep/key");
    expect_text(read_file(in_temp("agent/deep/key")), SECRET);
}

Test(temp_folders, another_programs_socket_is_neither_reached_nor_replaced)
{
    struct server *server = serve(SOCK_STREAM, in_temp("service"));

    expect_asked("curl -s --unix-socket service http://localhost/");
    expect_asked("rm -f service");
    expect_number(server_visits(server), 0);
}

Test(temp_folders, a_private_tmpdir_serves_a_run_and_may_be_missing)
{
    const char *uses = "ls $TMPDIR && test -w $TMPDIR && rm $(mktemp) && rm -r $(mktemp -d)";

    prepare("mkdir -m 700 $TMPDIR/private");
    leave_file("private/input", "644");
    leave_file("private/other", "600");
    setenv("TMPDIR", in_temp("private"), true);
    expect_unasked(uses);
    expect_unasked("cat input");
    expect_asked("cat other");
    expect_asked("mv $TMPDIR $TMPDIR.moved");

    setenv("TMPDIR", formatted("%s/missing", folders.root), true);
    expect_status(supervised("", "mkdir $TMPDIR && %s && rmdir $TMPDIR", uses), 0);
}

Test(temp_folders, a_tool_that_has_been_used_outside_still_works_and_its_folder_stays_shut)
{
    const char *pytest = "pytest-3 -q -p no:cacheprovider";

    write_file("test_it.py", "def test_it(tmp_path): (tmp_path / 'f').write_text('x')\n");
    expect_text(supervised("", "printf $TMPDIR")->out, folders.temporary);
    prepare("%s", pytest);
    const char *before = shell("find $TMPDIR/pytest-of-*")->out;

    struct process *run = supervised("", "%s", pytest);
    expect_status(run, 0);
    expect_text(run->err, "");
    expect_text(shell("find $TMPDIR/pytest-of-*")->out, before);

    const char *own = supervised("", "ls $TMPDIR/pytest-of-* >&2 && printf $TMPDIR")->out;
    expect_contains(own, in_temp("sysgate-"));
    expect_text(supervised("--env TMPDIR=$TMPDIR", "printf $TMPDIR")->out, folders.temporary);
    expect_text(supervised("--allow write=$TMPDIR", "printf $TMPDIR")->out, folders.temporary);

    prepare("rm -r %1$s && mkdir %1$s", own);
    expect_unasked(formatted("test $TMPDIR != %s && mktemp", own));
}

Test(temp_folders, tmux_starts_a_server_of_the_runs_own)
{
    const char *shown = "printf $TMUX_TMPDIR";

    setenv("TMUX_TMPDIR", folders.temporary, true);
    setenv("SHELL", "/bin/sh", true);
    unsetenv("TMUX");
    prepare("mkdir -m 700 $TMPDIR/tmux-$(id -u)");

    struct process *run = supervised("", "tmux new -d -s inside cat && tmux ls; tmux kill-server");
    expect_contains(run->out, "inside: 1 windows");
    expect_text(shell("ls -A $TMPDIR/tmux-*")->out, "");
    expect_text(supervised("--allow connect=unix:$TMPDIR/tmux-$(id -u)", "%s", shown)->out,
                folders.temporary);
}

Test(temp_folders, a_rule_can_be_for_other_programs_files_alone)
{
    const char *rule = "--deny write.quiet.foreign=$TMPDIR/counters*";

    prepare("mkdir $TMPDIR/counters");
    expect_status(supervised(rule, "echo > $TMPDIR/counters/1"), 2);
    expect_record("verdict=deny", "rule=flags:1", "probe=true");
    expect_status(supervised(rule, "mkdir $TMPDIR/counters2 && echo > $TMPDIR/counters2/1"), 0);
}

Test(temp_folders, a_workspace_in_a_temp_folder_is_the_runs_and_its_neighbours_are_not)
{
    leave_file("checkout/file", "600");
    leave_file("neighbour/file", "600");

    expect_status(supervised("-w $TMPDIR/checkout", "rm $TMPDIR/checkout/file"), 0);
    expect_status(supervised("-w $TMPDIR/checkout", "cat $TMPDIR/neighbour/file"), 1);
}

Test(temp_folders, an_inherited_file_and_a_users_rule_are_enough)
{
    leave_file("other", "600");

    expect_text(shell("sysgate run -- cat /dev/stdin < $TMPDIR/other")->out, SECRET);
    expect_text(supervised("--allow read=$TMPDIR/other", "cat $TMPDIR/other")->out, SECRET);
    expect_status(supervised("--allow read=$TMPDIR/other", "rm -f $TMPDIR/other"), 1);
    expect_status(supervised("--allow write=$TMPDIR", "rm $TMPDIR/other"), 0);
}

Test(temp_folders, an_inherited_file_may_be_opened_by_name_in_the_same_way_only)
{
    leave_file("other", "600");

    expect_text(shell("sysgate run -- cat $TMPDIR/other < $TMPDIR/other")->out, SECRET);
    expect_status(shell("sysgate run -- sh -c 'echo x >> $TMPDIR/other' < $TMPDIR/other"), 2);
    expect_status(shell("sysgate run -- cat $TMPDIR/other 3>> $TMPDIR/other"), 1);
    expect_status(shell("sysgate run -- rm -f $TMPDIR/other >> $TMPDIR/other"), 1);
    expect_status(shell("sysgate run -- sh -c 'echo x >> $TMPDIR/log' > $TMPDIR/log"), 0);
    expect_text(read_file(in_temp("log")), "x\n");
}

/* Most file systems give the next file the inode number that was freed last. */
Test(temp_folders, an_inherited_file_passes_no_right_to_its_successor)
{
    leave_file("input", "600");
    struct process *run =
        start(.line = "exec sysgate run -- sh -c 'exec 3<&-; echo closed; read go; "
                      "cat $TMPDIR/other*' 3< $TMPDIR/input");

    wait_for_output(run, "closed");
    prepare("cd $TMPDIR; umask 77; rm input; for i in $(seq 20); do echo " SECRET
            " > other$i; done");
    expect_status(finish(run), 1);
    expect_lacks(run->out, SECRET);
}

Test(temp_folders, fast_reads_are_held_to_the_same)
{
    leave_file("other", "600");
    write_file("rules.ini", "[allow]\nread.temp = ${TMPDIR}\n");

    expect_lacks(supervised("--base fast --fast -r rules.ini", "cat $TMPDIR/other")->out, SECRET);
}

Test(temp_folders, undo_brings_back_what_was_anothers_and_leaves_the_runs_own)
{
    for (const char *const *name = WORDS("removed", "edited", "moved", "app/file"); *name; name++)
        leave_file(*name, "600");
    const char *listing =
        "cd $TMPDIR; find . ! -name own -printf '%p %m\\n' | sort; grep -r dummy . | sort";
    const char *before = shell("%s", listing)->out;

    expect_status(supervised("--allow write=$TMPDIR",
                             "cd $TMPDIR && rm removed && sed -i s/d/x/ edited && echo >> edited &&"
                             "mv moved away && echo > app/new && rm app/file && echo > own"),
                  0);
    expect_lacks(sysgate("diff")->out, "tmp/own");
    expect_status(sysgate("undo", "-y"), 0);
    expect_text(shell("%s", listing)->out, before);
    expect_true(exists(in_temp("own")));
}

Test(temp_folders, explain_agrees_with_run)
{
    static const char *const acts[][2] = {{"read", ": <"}, {"write", ": >>"}, {"delete", "rm -d"}};
    const char *const *names = WORDS("own", "private", "public", "shut/file", "open/file");

    expect_unasked("umask 77; echo > own");
    leave_file("private", "600");
    leave_file("public", "644");
    leave_file("shut/file", "644");
    leave_file("open/file", "644");
    prepare("chmod 700 $TMPDIR/shut");
    for (size_t i = 0; i < 3; i++) {
        for (const char *const *name = names; *name; name++) {
            int verdict = shell("sysgate explain %s $TMPDIR/%s", acts[i][0], *name)->status;

            expect_number(verdict,
                          supervised("", "%s $TMPDIR/%s", acts[i][1], *name)->status ? 2 : 0);
        }
    }
    expect_status(shell("sysgate explain write $TMPDIR/new/deep"), 0);
    expect_status(shell("sysgate explain write $TMPDIR/open/new"), 2);
}

Test(temp_folders, learn_names_the_others_file_and_not_the_runs_own)
{
    const char *line = "cd $TMPDIR; cat other && echo > mine && rm mine";

    leave_file("other", "600");
    leave_file("unused", "600");
    prepare("sysgate observe -- sh -c '%s' && sysgate learn > learned.ini", line);

    expect_lacks(read_file("learned.ini"), "write");
    expect_text(supervised("-r learned.ini", "%s", line)->out, SECRET);
    expect_status(supervised("-r learned.ini", "cat $TMPDIR/unused"), 1);
}

/* One opens each file the moment that the other has made it. */
Test(temp_folders, runs_at_once_share_what_they_make)
{
    const char *line = "exec sysgate run -- python3 -c \"if 1:\n"
                       "  import os, sys\n"
                       "  print('ready', flush=True); sys.stdin.readline()\n"
                       "  os.fork()\n"
                       "  for i in range(1500):\n"
                       "    os.makedirs(f'$TMPDIR/{i}', 0o700, True)\n"
                       "    os.close(os.open(f'$TMPDIR/{i}/f', os.O_CREAT | os.O_RDWR, 0o600))\n"
                       "  try: os.wait()\n"
                       "  except ChildProcessError: pass\"";
    struct process *runs[] = {start(.line = line), start(.line = line)};

    for (size_t i = 0; i < 2; i++)
        wait_for_output(runs[i], "ready");
    for (size_t i = 0; i < 2; i++)
        type_text(runs[i], "\n");
    for (size_t i = 0; i < 2; i++) {
        expect_status(finish(runs[i]), 0);
        expect_text(runs[i]->err, "");
    }
}

Test(temp_folders, a_program_that_takes_a_name_at_the_last_moment_keeps_its_file)
{
    struct process *outsider =
        start(.line = "exec python3 -c \"if 1:\n"
                      "  import os; os.chdir('$TMPDIR'); os.umask(0o77)\n"
                      "  open('source', 'w').write('" SECRET "')\n"
                      "  print('ready', flush=True)\n"
                      "  while True:\n"
                      "    os.link('source', 'next'); os.rename('next', 'name')\n"
                      "    os.unlink('name')\"");

    wait_for_output(outsider, "ready");
    struct process *run = supervised("-q", "python3 -c \"if 1:\n"
                                           "  import os; os.chdir('$TMPDIR')\n"
                                           "  for i in range(5000):\n"
                                           "    try: fd = os.open('name', os.O_CREAT | os.O_RDWR)\n"
                                           "    except PermissionError: continue\n"
                                           "    os.write(1, os.read(fd, 99)); os.close(fd)\"");
    expect_status(run, 0);
    expect_text(run->out, "");
}

Test(temp_folders, gc_removes_an_old_list_and_then_the_files_are_asked_about)
{
    expect_unasked("umask 77; echo > own");
    prepare("sysgate gc");
    expect_unasked("cat own");

    expect_contains(shell("sysgate gc --older-than 0")->out, "removed temp-list.");
    expect_lacks(shell("ls ~/.local/state/sysgate")->out, "temp-list");
    expect_asked("cat own");
}
