/* A file that has several paths gets one verdict: where case is ignored, and under bind mounts. */
#include <sys/xattr.h>

#include "tests/e2e/harness.h"

MOUNTING_SUITE(spellings);

/* The spelling must work natively, or the test would prove nothing. */
static void expect_unreadable(const char *options, const char *path)
{
    expect_text(shell("cat %s", path)->out, SECRET);

    struct process *run = supervised(options, "cat %s", path);
    expect_lacks(run->out, SECRET);
    expect_contains(run->err, "Permission denied");
    expect_status(shell("sysgate explain %s read %s", options, path), 1);
}

static void expect_refused(const char *options, const char *line)
{
    struct process *run = supervised(options, "%s", line);

    expect_true(run->status != 0);
    expect_contains(run->err, "Permission denied");
}

static void give_short_name(const char *path, const char *name)
{
    expect_number(setxattr(absolute(path), "system.ntfs_dos_name", name, strlen(name), 0), 0);
}

Test(spellings, a_secret_is_shut_in_every_case)
{
    mount_caseless("exfat", folders.workspace);
    write_file(".env", SECRET);
    write_file("App/.ENV.Local", SECRET);
    write_file("App/.env.example", "sample");

    expect_unreadable("", ".ENV");
    expect_unreadable("", "app/../.Env");
    expect_unreadable("", "APP/.env.local");
    expect_unreadable("", "App/.ENV.Local");
    expect_text(supervised("", "cat app/.ENV.EXAMPLE")->out, "sample");
    expect_text(supervised("--allow read=.env", "cat .ENV")->out, SECRET);
    expect_text(supervised("", "true")->err, "");
}

Test(spellings, a_guarded_file_is_held_in_every_case)
{
    mount_caseless("exfat", folders.workspace);
    prepare("git init -q");
    const char *settings = read_file(".git/config");

    for (const char *const *path =
             WORDS(".GIT/hooks/pre-commit", ".git/HOOKS/Pre-Commit", ".Git/CONFIG", ".ENVRC",
                   ".VSCode/Tasks.JSON", ".Claude/Settings.Local.json", "VENV/Bin/Python");
         *path; path++)
        expect_contains(
            supervised("", "mkdir -p $(dirname %s); echo '[alias] a = !b' >> %s", *path, *path)
                ->err,
            "1 change is held");
    expect_text(read_file(".git/config"), settings);
    expect_text(shell("find . -type f ! -name '*.sample' -newer .git/config")->out, "");
}

Test(spellings, a_rule_may_be_in_another_case_than_the_file)
{
    mount_caseless("exfat", folders.workspace);
    write_file("keys/a.pem", SECRET);
    write_file("keys/public.pem", "public");

    expect_unreadable("--deny read=KEYS", "keys/a.pem");
    expect_unreadable("--deny 'read=Keys/*.PEM'", "keys/a.pem");
    expect_unreadable("--deny 'read=**/[A-C].p?m'", "kEYS/a.PEM");
    expect_text(
        supervised("--deny read=keys --deny 'read=!Keys/Public.pem'", "cat KEYS/PUBLIC.PEM")->out,
        "public");
}

Test(spellings, letters_beyond_ascii_fold_too)
{
    mount_caseless("exfat", folders.workspace);
    write_file("schlüssel/ключ", SECRET);

    expect_unreadable("--deny read=schlüssel", "SCHLÜSSEL/ключ");
    expect_unreadable("--deny 'read=**/КЛЮ*'", "schlüssel/ключ");
    expect_text(supervised("--deny read=schlussel", "cat SCHLÜSSEL/ключ")->out, SECRET);
}

/* exfat-fuse keeps these names apart, and Windows and macOS do not. Nothing can tell beforehand. */
Test(spellings, a_name_that_may_be_the_same_gets_the_stricter_verdict)
{
    mount_caseless("exfat", folders.workspace);

    expect_refused("--deny write=notes", "echo x > 'NOTES. '");
    expect_refused("--deny write=caf\xc3\xa9", "echo x > cafe\xcc\x81");
    expect_refused("--deny write=strasse", "echo x > stra\xc3\x9f"
                                           "e");
    expect_refused("--deny write=notes", "echo x > no\xe2\x80\x8ctes");
    expect_refused("--deny 'write=a*' --deny 'write=!a.txt'", "echo x > a.txt.");
    expect_text(shell("ls -A")->out, "");
}

Test(spellings, a_name_that_does_not_exist_yet_is_guarded)
{
    mount_caseless("exfat", folders.workspace);

    expect_refused("", "echo x > SYSGATE.INI");
    expect_refused("--allow write=SYSGATE.INI", "echo x > y && mv y SYSGATE.INI");
    expect_refused("--deny write=.tool/tasks.json", "mkdir .TOOL && echo x > .TOOL/TASKS.json");
    supervised("", "mkdir -p .GIT/Hooks && echo x > .GIT/Hooks/pre-commit");
    expect_true(exists(".git/hooks"));
    expect_true(!exists("sysgate.ini") && !exists(".tool/tasks.json"));
    expect_true(!exists(".git/hooks/pre-commit"));
}

Test(spellings, a_hook_is_not_written_by_another_spelling)
{
    mount_caseless("exfat", folders.workspace);
    prepare("git init -q");

    supervised("", "echo x > .GIT/hooks/pre-commit; echo x > .git/HOOKS/pre-push");
    expect_true(!exists(".git/hooks/pre-commit") && !exists(".git/hooks/pre-push"));
    prepare("echo x > .GIT/hooks/pre-commit && test -e .git/hooks/pre-commit");
}

Test(spellings, a_move_lessens_nothing)
{
    mount_caseless("exfat", folders.workspace);
    write_file("app/keys/a", SECRET);
    write_file("draft/TASKS", "x");

    expect_refused("--deny read=app/keys", "mv APP other");
    expect_refused("--deny write=tool/tasks", "mv draft TOOL");
    expect_status(supervised("--deny read=app/keys", "mv DRAFT other"), 0);
}

Test(spellings, a_mount_beneath_or_outside_the_workspace_counts)
{
    mount_caseless("exfat", "stick");
    mount_caseless("exfat", "~/drive");
    write_file("stick/.env", SECRET);
    write_file("~/drive/data/notes", "notes");
    write_file("~/drive/data/keys", SECRET);
    write_file(".ENV", "another file");

    const char *rules = "--allow read=~/drive/data --deny read=~/drive/data/keys";
    expect_unreadable("", "stick/.ENV");
    expect_unreadable(rules, "~/drive/DATA/Keys");
    expect_text(supervised(rules, "cat ~/drive/DATA/NOTES")->out, "notes");
    expect_text(supervised("", "cat .ENV")->out, "another file");
}

Test(spellings, another_programs_temp_file_is_its_own_in_every_case)
{
    mount_caseless("exfat", "~/drive");
    write_file("~/drive/Temp/app/file", "kept");
    setenv("TMPDIR", absolute("~/drive/Temp"), true);

    expect_refused("", "rm -f ~/drive/Temp/app/file");
    expect_refused("", "rm -f ~/drive/TEMP/app/file");
    expect_refused("", "echo x > ~/drive/temp/APP/FILE");
    expect_text(read_file("~/drive/Temp/app/file"), "kept");
    expect_status(supervised("", "echo x > ~/drive/TEMP/own && rm ~/drive/TEMP/own"), 0);
}

Test(spellings, where_case_counts_an_allow_reaches_no_other_spelling)
{
    write_file("~/Data/file", SECRET);
    write_file("~/data/file", "plain");

    expect_lacks(supervised("--allow read=~/data", "cat ~/Data/file")->out, SECRET);
    /* In a folder that cannot be listed, nobody can tell. */
    prepare("chmod 300 ~");
    struct process *run = supervised("--allow read=~/data", "cat ~/Data/file ~/data/file");
    prepare("chmod 755 ~");
    expect_text(run->out, "plain");
}

Test(spellings, sysgate_protects_itself_in_every_case)
{
    mount_caseless("ntfs", "stick");
    write_file("stick/team.ini", "[deny]\nread = x\n");
    setenv("XDG_STATE_HOME", absolute("stick/state"), true);

    expect_refused("-r stick/team.ini --log $TMPDIR/1", "echo > stick/TEAM.INI");
    expect_refused("--log $TMPDIR/2", "ls stick/STATE/Sysgate");
    expect_refused("--log $TMPDIR/3", "mv stick/STATE stick/other");
}

Test(spellings, a_rewrite_and_fast_reads_go_by_the_file)
{
    keep_ptrace();
    mount_caseless("exfat", folders.workspace);
    write_file("conf/keys", SECRET);

    struct process *run = supervised("--rewrite 'path=conf/keys -> :empty'", "cat CONF/Keys");
    expect_status(run, 0);
    expect_text(run->out, "");
    expect_lacks(
        supervised("--base fast --fast --deny read=$PWD/CONF/KEYS", "cat $PWD/conf/keys")->out,
        SECRET);
}

Test(spellings, a_short_name_is_judged_as_the_long_one)
{
    mount_caseless("ntfs", folders.workspace);
    write_file(".env", SECRET);
    write_file("private keys/a", SECRET);
    write_file("notes~1", "notes");
    give_short_name(".env", "ENV~1");
    give_short_name("private keys", "PRIVAT~1");

    expect_unreadable("", "env~1");
    expect_record("op=open", "path=./.env", "verdict=deny");
    expect_unreadable("--deny 'read=private keys'", "PRIVAT~1/a");
    expect_refused("--deny 'read=private keys'", "cd PRIVAT~1 && cat a");
    expect_refused("--deny 'read=private keys'", "ln -s PRIVAT~1 link && cat link/a");
    expect_text(supervised("", "cat NOTES~1 && echo > new~2")->out, "notes");
}

Test(spellings, a_bind_mount_is_no_way_round_a_deny)
{
    write_file("app/keys/a", SECRET);
    write_file("app/notes", "notes");
    mount_bound("~/.ssh", "borrowed");
    mount_bound("app", "second view");

    expect_unreadable("", "borrowed/id_ed25519");
    expect_unreadable("--deny read=app/keys", "'second view/keys/a'");
    expect_unreadable("--deny 'read=second view/keys'", "app/keys/a");
    expect_text(supervised("--deny read=app/keys", "cat 'second view/notes'")->out, "notes");
    expect_lacks(supervised("--base fast --fast", "cat $PWD/borrowed/id_ed25519")->out, SECRET);
}

Test(spellings, a_bind_mount_is_no_way_to_move_or_replace_what_is_guarded)
{
    write_file("app/sub/keys", SECRET);
    prepare("mkdir -p ~/.local/state/sysgate");
    mount_bound(folders.workspace, "~/mirror");
    mount_bound("~/.local/state", "state");

    const char *rules = "--allow write=~/mirror --deny read=app/sub/keys --deny write=tool/tasks";
    expect_refused(rules, "mv ~/mirror/app ~/mirror/other");
    expect_refused(rules, "ln -s app ~/mirror/tool");
    expect_refused(rules, "echo > ~/mirror/sysgate.ini");
    expect_refused(rules, "ls state/sysgate");
    expect_status(supervised(rules, "mkdir -p ~/mirror/a/b && mv ~/mirror/a ~/mirror/c"), 0);
}

Test(spellings, a_second_path_takes_no_permission_away)
{
    write_file(".env", SECRET);
    write_file("~/.netrc", "");
    mount_bound(folders.home, formatted("%s/mirror", folders.root));
    mount_bound("/dev/null", "~/.netrc");

    expect_text(supervised("--allow read=.env", "cat .env /dev/null")->out, SECRET);
}
