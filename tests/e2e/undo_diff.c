/* sysgate diff: the list, the patch, and the store that they are read from. */
#include <sys/stat.h>

#include "tests/e2e/undo.h"

UNDO_SUITE(undo_diff);

/* Built in, as the tests run from a copy outside the source tree. */
__asm__(".pushsection .rodata\n"
        "undo_manual: .incbin \"docs/undo.md\"\n.byte 0\n"
        "sample_journal: .incbin \"tests/samples/undo-v1/journal.jsonl\"\n.byte 0\n"
        "sample_notes: .incbin \"tests/samples/undo-v1/5\"\n.byte 0\n"
        "sample_source: .incbin \"tests/samples/undo-v1/7\"\n.byte 0\n"
        "second_journal: .incbin \"tests/samples/undo-v2/journal.jsonl\"\n.byte 0\n"
        "second_notes: .incbin \"tests/samples/undo-v2/9\"\n.byte 0\n"
        "second_both: .incbin \"tests/samples/undo-v2/10\"\n.byte 0\n"
        ".popsection");
extern const char undo_manual[], sample_journal[], sample_notes[], sample_source[];
extern const char second_journal[], second_notes[], second_both[];

#define WITHOUT_PROCESSES " | sed 's/  by .*//'"
#define SAMPLE_ID "0000000001"
#define SAMPLE "~/.local/state/sysgate/runs/" SAMPLE_ID "/undo"

static const char *listing(const char *operands)
{
    return shell("sysgate diff %s" WITHOUT_PROCESSES, operands)->out;
}

Test(undo_diff, the_manuals_example_prints_what_it_shows)
{
    write_file("~/manual", undo_manual);
    prepare("mkdir src; echo a | tee notes old src/main.c; "
            "sed -n '/^```console/,/^```$/{/^```/!p}' ~/manual >~/example");

    expect_text(shell("sed -n 's/^[$] //p' ~/example | sh -e" WITHOUT_PROCESSES)->out,
                shell("grep -v '^[$]' ~/example" WITHOUT_PROCESSES)->out);
}

Test(undo_diff, each_change_has_its_process_and_what_differs)
{
    prepare("echo a | tee edited moded moved");
    supervised("", "echo b | tee edited; chmod 600 moded; mv moved 'm\033oved\377'");
    const char *json = sysgate("diff", "--json")->out;

    expect_json(json, "certain=true", "changes.0.path=./edited", "changes.0.exe=*/tee",
                "changes.0.differs=content", "changes.0.pid=[1-9]*");
    expect_json(json, "changes.1.change=renamed", "changes.1.from=./moved",
                "changes.1.path_hex=*ff", "changes.2.differs=mode", "!changes.3");
    expect_contains(sysgate("diff")->out, "./m\\x1boved\\xff  by mv[");
    expect_text(listing("moded"), "changed  ./moded (mode 644 -> 600)\n");
}

Test(undo_diff, what_ends_as_it_began_is_not_listed)
{
    prepare("mkdir d; echo a | tee opened rewritten replaced d/f away");
    supervised("", ": >>opened; echo a >rewritten; sed -i s/x/y/ replaced; touch opened; "
                   "rm -r d; mkdir d; echo a >d/f; mv away b; mv b away; : >brief; rm brief; "
                   "rmdir d; mkdir opened");

    expect_text(listing(""), "");
}

Test(undo_diff, a_run_that_changes_nothing_or_only_temp_and_cache_files_has_no_store)
{
    prepare("mkdir -p ~/.cache/pip; echo a >~/.cache/pip/x");
    prepare("sysgate run -- sh -c 'echo a >$TMPDIR/x'");
    expect_status(supervised("", "rm ~/.cache/pip/x $TMPDIR/x && echo >$TMPDIR/y >/dev/null"), 0);

    expect_status(shell("ls -d ~/.local/state/sysgate/runs/*/undo"), 2);
    expect_json(sysgate("diff", "--json")->out, "changes=", "certain=true");
    expect_contains(sysgate("undo")->err, "nothing");
}

Test(undo_diff, git_applies_the_patch)
{
    prepare("mkdir -p tree/folder/deep; cd tree; seq 2000 >long; seq 3000 >churned; "
            "printf 'no end' >bare; echo a | tee gone over over.new swap1 script 'b \"c' retyped "
            "folder/deep/kept folder/edited kept; echo b >swap2; : >empty; ln -s gone link; "
            "cp -a . ../old");
    expect_status(supervised("",
                             "cd tree; sed -i '1d;5d;9s/9/nine/;17d;1000a new\n$d' long; "
                             "seq 1 3 6000 >churned; echo ' more' >>bare; rm gone empty retyped; "
                             "echo c >>over.new; mv over.new over; mv swap1 t; mv swap2 swap1; "
                             "mv t swap2; chmod +x script; echo d >>'b \"c'; ln -s long retyped; "
                             "echo e >>folder/edited; mv folder moved; ln -sf bare link; "
                             "mv kept kept.bak; echo f >kept; : >'new\té'; printf g >moved/new"),
                  0);

    prepare("sysgate diff --patch >~/patch; mv tree new; cp -a old tree; git apply ~/patch && "
            "diff -r --no-dereference tree new && test -x tree/script");
    expect_contains(read_file("~/patch"), "@@ -998,6 +995,7 @@\n 998\n 999\n 1000\n+new\n 1001\n");
    expect_lacks(read_file("~/patch"), "# ");
}

Test(undo_diff, an_older_runs_patch_is_its_own_whatever_later_runs_did)
{
    prepare("mkdir -p d/e; echo 0 | tee appended removed replaced moved opened d/kept d/e/lost");
    supervised("", "echo 1 | tee -a appended removed replaced moved opened made; mv d folder");
    const char *first = log_path(), *patch = shell("sysgate diff -p | sort")->out;

    supervised("",
               "echo 2 >>appended; rm removed; sed -i s/1/2/ replaced; mkdir sub; mv moved sub; "
               ": >>opened; touch opened; mv made folder; rm -r folder/e; mv folder again");
    supervised("", "mv sub top; echo 3 | tee appended opened again/made again/new again/kept");
    expect_text(shell("sysgate diff -p %s | sort", first)->out, patch);
    supervised("", "echo 4 >top/moved");
    expect_status(sysgate("undo", "--yes"), 0);
    expect_text(shell("sysgate diff -p %s | sort", first)->out, patch);
    expect_number(count_occurrences(patch, "\n+1"), 6);
    expect_contains(patch, "rename to folder/e/lost\n");
}

Test(undo_diff, an_edit_by_hand_is_never_shown_as_the_runs)
{
    supervised("", "echo 1 | tee edited kept");
    prepare("echo mine >>edited");
    const char *patch = sysgate("diff", "--patch")->out;

    expect_contains(patch, "# ./edited: it has changed since the run");
    expect_contains(patch, "+++ b/kept\n");
    expect_lacks(patch, "mine");
}

Test(undo_diff, what_a_patch_cannot_hold_is_named_and_a_terminal_gets_only_text)
{
    prepare("mkdir .git; printf 'a\\0' >binary; echo a | tee text .git/config");
    shell("sysgate observe -- sh -c 'for f in binary text .git/config ~/outside/file; "
          "do printf \"\\033[2J\\n\" >>$f; done'");
    const char *patch = sysgate("diff", "--patch")->out;

    expect_contains(patch, "# ./binary: binary file differs\n");
    expect_contains(patch, "# ./.git/config: ");
    expect_lacks(patch, SECRET);
    expect_contains(shell("sysgate diff -p ~/outside")->out, SECRET);
    expect_contains(finish(start(.line = "sysgate diff -p", .terminal = true))->out, "+\\x1b[2J");
    prepare("sysgate diff -p | git apply -R");
    expect_text(read_file("text"), "a\n");
}

Test(undo_diff, bad_operands_and_options_are_named)
{
    expect_contains(sysgate("diff")->err, "there are no runs");
    supervised("--no-undo", ": >made");
    expect_contains(sysgate("undo", "--yes")->err, "--no-undo");
    supervised("", ": >other");

    expect_contains(sysgate("undo", "--yes", "zzzz")->err, "\"zzzz\" is not a run, a file");
    expect_contains(supervised("--undo-max-file 5X", "true")->err, "is not a size");
    expect_status(supervised("--undo-max-total 99999999999T", "true"), 125);
    expect_status(supervised("--no-undo --revert-on-failure", "true"), 125);
    expect_text(listing(log_path()), "created  ./other\n");
}

Test(undo_diff, the_store_is_private_whatever_the_umask_and_shut_to_the_run)
{
    write_file("f", "private");
    struct process *run = shell("sysgate observe -- sh -c 'umask 777; : >g; echo >f; "
                                "cat ~/.local/state/sysgate/runs/*/undo/*'");

    expect_lacks(run->out, "private");
    expect_text(shell("find ~/.local/state/sysgate/runs/*/undo -printf '%%m\\n'")->out,
                "700\n600\n600\n");
}

/* The samples' runs took place in /home/user/project. */
static void install_sample(void)
{
    write_file(SAMPLE "/journal.jsonl", sample_journal);
    write_file(SAMPLE "/5", sample_notes);
    write_file(SAMPLE "/7", sample_source);
    prepare("touch -d @1798190098.328241512 " SAMPLE
            "/7"); /* kept by link, so its time is checked */
}

Test(undo_diff, a_store_of_format_1_still_opens)
{
    install_sample();

    expect_text(sysgate("diff", SAMPLE_ID)->out, "created  ./made  by touch[812]\n"
                                                 "renamed  ./old -> ./new  by mv[811]\n"
                                                 "changed  ./notes  by dash[809]\n"
                                                 "removed  ./src/  by rm[810]\n"
                                                 "removed  ./src/main.c  by rm[810]\n");
    expect_contains(sysgate("diff", SAMPLE_ID, "--patch")->out,
                    "@@ -1,1 +0,0 @@\n-int main(void) {}\n");
}

/* Moves the sample to a folder of the same depth, with its files as that run left them. */
Test(undo_diff, and_is_undone_whole)
{
    install_sample();
    prepare("cd ~/..; mkdir project; sed -i \"s,/home/user,$PWD,; s/\\\"home\\\"/\\\"tmp\\\"/; "
            "s/\\\"user\\\"/\\\"${PWD##*/}\\\"/; s/\\\"mode\\\"/\\\"uid\\\":$(id "
            "-u),\\\"gid\\\":$(id -g),&/\" " SAMPLE "/journal.jsonl");
    prepare(
        "cd ~/../project; printf 'first\\nmore\\n' >notes; echo x >new; "
        "touch -d @1798190098.340241512 notes; touch -d @1798190098.328241512 new; "
        "touch -d @1798190098.356082442 made; touch -d tomorrow ~/.local/state/sysgate/last-undo");

    expect_status(sysgate("undo", "--yes", SAMPLE_ID), 0);
    expect_text(shell("cd ~/../project; grep -r '' . | sort; ls")->out,
                "./notes:first\n./old:x\n./src/main.c:int main(void) {}\nnotes\nold\nsrc\n");
}

Test(undo_diff, a_store_of_format_2_opens)
{
    write_file(SAMPLE "/journal.jsonl", second_journal);
    write_file(SAMPLE "/9", second_notes);
    write_file(SAMPLE "/10", second_both);

    expect_text(sysgate("diff", "--all", SAMPLE_ID)->out,
                "created  ./.git/index  by git[17519]\n"
                "changed  ./both  not the run's alone: another program changed it during the run\n"
                "changed  ./notes  by dash[17512]\n");
}

Test(undo_diff, a_damaged_or_newer_store_is_refused_and_a_torn_one_is_read)
{
    static const char *const edits[][2] = {
        {"1s/:1,/:99,/", "has format 99"},
        {"3s/home/../", "damaged at line 3"},
        {"3s/home/a\\/b/", "damaged at line 3"},
        {"4s/\"to\":2/\"to\":99/", "damaged at line 4"},
        {"5s/.*/{\"op\":\"link\",\"slot\":1,\"to\":2}/", "damaged at line 5"},
        {"6s/.*/junk/", "damaged at line 6"},
    };

    for (size_t i = 0; i < sizeof edits / sizeof *edits; i++) {
        install_sample();
        prepare("sed -i '%s' " SAMPLE "/journal.jsonl", edits[i][0]);
        expect_contains(sysgate("diff", SAMPLE_ID)->err, edits[i][1]);
    }
    install_sample();
    prepare("truncate -s -9 " SAMPLE "/journal.jsonl");
    expect_json(sysgate("diff", SAMPLE_ID, "--json")->out, "certain=false");
}
