/* What undo and diff must not be led to do, whatever the run did. */
#include <unistd.h>

#include "tests/e2e/undo.h"

UNDO_SUITE(undo_trust);

#define JOURNAL "~/.local/state/sysgate/runs/*/undo/journal.jsonl"

/* Root has the run made by another user. Anyone else makes it as themselves. */
static const char *as_another_user(void)
{
    wrap_sysgate("");
    if (geteuid() != 0)
        return "";
    prepare("chmod -R a+rwX %s", folders.root);
    return "--user 4321";
}

/* Moving `deep` to a temp folder stops the saving, as its paths are too long to list. */
static void plant_deep_folder(void)
{
    prepare("python3 -c 'import os\n"
            "for name in [\"deep\"] + [\"n\" * 250] * 140: os.mkdir(name); os.chdir(name)'; "
            "chmod 777 deep");
}

Test(undo_trust, after_saving_stops_nothing_is_undone_unforced_and_no_file_passes_for_another)
{
    const char *user = as_another_user();

    plant_deep_folder();
    prepare("echo old | tee f precious; chmod 4755 f");
    struct process *run = shell("sysgate observe %s --revert-on-failure -- sh -c ': >made; mv f g; "
                                "mv deep $TMPDIR; rm -f g; echo new >g; mv precious made; exit 1'",
                                user);

    prepare("rm -rf $TMPDIR/deep");
    expect_contains(run->err, "nothing was reverted");
    expect_contains(sysgate("undo", "--yes")->err, "takes --force");
    expect_text(shell("ls; cat made")->out, "g\nmade\nold\n");
    expect_contains(sysgate("undo", "--yes", "--force", "f")->out, "unsaved  ./f");
    expect_true(!exists("f"));
}

Test(undo_trust, set_id_bits_go_back_only_on_the_old_content)
{
    prepare("seq 3000 | tee written kept; chmod 4755 written kept");
    supervised("--allow-unsaved --undo-max-file 1K",
               "echo new >written; chmod 755 written kept; touch -c kept; mv written a; mv kept b");
    struct process *undo = sysgate("undo", "--yes", "--force");

    expect_status(undo, 1);
    expect_contains(undo->out, "failed   ./a -> ./written: its content may not be the old one");
    expect_text(shell("stat -c %%a written kept")->out, "755\n4755\n");
}

Test(undo_trust, nor_do_they_go_on_a_file_that_took_the_name_after_a_crash)
{
    prepare("echo old >f; chmod 4755 f");
    supervised("", "mv f g");
    prepare("sed -i '/\"left\"/,$d' " JOURNAL "; echo new >h; mv h g");

    expect_status(sysgate("undo", "--yes"), 1);
    expect_text(shell("find . -perm -4000")->out, "");
}

Test(undo_trust, what_the_kernel_refused_is_not_the_runs_to_revert)
{
    const char *user = as_another_user();

    prepare("mkdir -p shut/in; echo old | tee fixed owned shut/f shut/g shut/in/f; "
            "chmod 444 fixed; chmod 555 shut");
    struct process *run = with_interlude(
        formatted("%s --revert-on-failure", user),
        "echo x >>fixed; echo x >shut/new; mkdir shut/d; ln -s x shut/l; mkfifo shut/p; "
        "rm -f shut/f; mv shut/g g; mv shut/in $TMPDIR; ln shut/in/f shut/h; chown 0:9 owned; "
        "python3 -c 'import os; os.chown(\"owned\", -1, -1); os.truncate(\"fixed\", 0)'; "
        ": >made" INTERLUDE "exit 1",
        "chmod 700 fixed owned shut; cd shut; mkdir d; rm f; "
        "echo mine | tee -a ../fixed ../owned new l p g h in/f");

    expect_contains(run->err, "1 change was reverted");
    expect_lacks(run->err, "could not be reverted");
    expect_text(shell("stat -c %%a fixed owned; ls -m shut; cat fixed shut/in/f")->out,
                "700\n700\nd, g, h, in, l, new, p\nold\nmine\nold\nmine\n");
}

Test(undo_trust, a_change_after_a_refusal_goes_back_to_what_was_there_then)
{
    const char *user = as_another_user();

    prepare("mkdir shut; echo old >shut/f; chmod 555 shut");
    with_interlude(user,
                   "rm -f shut/f; mkdir shut/d; touch shut/new" INTERLUDE
                   "echo x >shut/f; rm shut/new; : >shut/d/its",
                   "chmod 777 shut; cd shut; mkdir d; echo mine | tee -a f new; chmod 777 *");

    expect_status(sysgate("undo", "--yes"), 0);
    expect_text(shell("cd shut; cat f new; find d")->out, "old\nmine\nmine\nd\n");
}

Test(undo_trust, a_refusal_leaves_an_earlier_change_with_its_process)
{
    write_file("f", "old");
    supervised("",
               "echo new | tee f; python3 -c 'import os; os.removexattr(\"f\", \"user.none\")'");

    expect_json(sysgate("diff", "--json")->out, "changes.0.exe=*/tee");
    expect_status(sysgate("undo", "--yes"), 0);
    expect_text(read_file("f"), "old");
}

Test(undo_trust, no_patch_shows_what_the_rules_kept_from_the_run)
{
    prepare("mkdir out $TMPDIR/in; echo plain >out/f; "
            "echo " SECRET " | tee out/.env $TMPDIR/in/.env log dropped inherited");
    expect_status(supervised("--deny read=log --deny read=dropped --deny read=inherited "
                             "--allow write=$TMPDIR/in 3>>inherited",
                             "set -e; mv out $TMPDIR; mv $TMPDIR/in .; echo x >&3; "
                             "echo x >>log || :; rm dropped || :"),
                  0);

    for (int undos = 0; undos < 3; undos++) {
        const char *patch = sysgate("diff", "--patch")->out;

        expect_lacks(patch, SECRET);
        expect_contains(patch, "# ./out/.env: the run could not read it\n");
        /* An undo only moves that folder between the workspace and where it came from. */
        expect_true(undos > 0 || strstr(patch, "# ./in/.env: the run could not read it\n"));
        expect_contains(patch, "plain\n");
        expect_status(sysgate("undo", "--yes"), 0);
    }
}

Test(undo_trust, nor_what_belongs_to_someone_else)
{
    const char *user = as_another_user();

    prepare("mkdir -m 777 out $TMPDIR/in; echo plain >out/f; umask 77; "
            "echo " SECRET " | tee out/key $TMPDIR/in/key $TMPDIR/one gone");
    expect_status(supervised(formatted("%s --allow write=$TMPDIR", user),
                             "mv out $TMPDIR; mv $TMPDIR/in $TMPDIR/one .; mv one two; "
                             "rm -f gone"),
                  0);
    const char *patch = sysgate("diff", "--patch")->out;

    expect_number(count_occurrences(patch, SECRET), *user ? 0 : 4);
    expect_contains(patch, "-plain\n");
}

Test(undo_trust, a_planted_log_or_link_does_not_turn_a_path_into_another_run)
{
    supervised("--log first.log", ": >keep");
    const char *folder = shell("printf %%s ~/.local/state/sysgate/runs/*")->out;

    expect_contains(shell("sysgate diff first.log")->out, "./keep");
    expect_status(supervised("",
                             "mkdir src; cp first.log src/audit.jsonl; cp first.log copy; "
                             "ln -s %s folder; ln -s first.log link; ln first.log twin",
                             folder),
                  0);
    for (const char *const *word = WORDS("src", "copy", "folder", "folder/", "link", "twin"); *word;
         word++) {
        const char *plan = sysgate("undo", "--dry-run", *word)->out;

        expect_contains(plan, "remove ");
        expect_lacks(plan, "keep");
    }
    expect_contains(shell("sysgate diff %s/", folder)->out, "./keep");
    expect_contains(shell("sysgate diff %s/audit.jsonl", folder)->out, "./keep");
}

Test(undo_trust, the_log_of_a_revert_is_masked_and_signed_and_the_runs_log_tells_of_it)
{
    setenv("MY_TOKEN", "dummy-value-123", true);
    setenv("PLAIN", "dummy-value-456", true);
    prepare("sysgate keygen ~/key; seq 3000 >large-$MY_TOKEN");
    struct process *run = supervised("--revert-on-failure --allow env=MY_TOKEN --deny env=PLAIN "
                                     "--sign ~/key --log ~/log",
                                     "touch f-$MY_TOKEN g-dummy-value-456; false");

    expect_lacks(run->err, "dummy-value");
    expect_json(shell("tail -1 ~/log")->out, "op=end", "reverts=true");
    prepare("sysgate verify --key ~/key.pub $(ls ~/.local/state/sysgate/runs | tail -1)");

    run = supervised("--revert-on-failure --allow env=MY_TOKEN --allow-unsaved --undo-max-file 1K",
                     ": >large-$MY_TOKEN; false");
    expect_contains(run->err, "changed  ./large-[masked]");
    expect_contains(run->err, "unsaved  ./large-[masked]");
    expect_lacks(run->err, "dummy-value");
    expect_no_record("reverts=*");

    supervised("--allow env=MY_TOKEN", "touch h-$MY_TOKEN");
    expect_no_record("reverts=*");
    expect_status(sysgate("undo", "--yes"), 0);
    const char *logs =
        shell("grep -h '\"op\":\"undo\"' ~/.local/state/sysgate/runs/*/*.jsonl")->out;
    expect_number(count_occurrences(logs, "-[masked]"), 3);
    expect_lacks(logs, "dummy-value");
}

Test(undo_trust, what_an_undo_cannot_save_it_destroys_only_by_force)
{
    static const char cramped[] = "trap '' XFSZ; ulimit -f 400; sysgate undo --yes";

    keep_state_elsewhere();
    prepare("echo old | tee changed replaced");
    supervised("", "rm replaced; seq 100000 | tee made changed replaced >/dev/null; echo >small");
    struct process *undo = shell("%s", cramped);

    expect_status(undo, 1);
    expect_number(count_occurrences(undo->out, "could not be saved first; --force"), 3);
    expect_text(shell("tail -qn1 *")->out, "100000\n100000\n100000\n\n");
    expect_status(shell("%s --force", cramped), 0);
    expect_text(shell("cat *")->out, "old\nold\n");
}

Test(undo_trust, a_file_that_is_saved_by_link_is_copied_only_for_a_write_and_within_the_caps)
{
    prepare("seq 400000 | tee handled large >/dev/null; seq 200000 >written; cp handled written ~");
    struct process *run =
        supervised("--allow-unsaved --undo-max-file 2M",
                   "python3 -c 'import os\n"
                   "def pin(name):\n"
                   "    fd = os.open(name, os.O_PATH); os.unlink(name); return f\"/dev/fd/{fd}\"\n"
                   "path = pin(\"handled\"); os.chmod(path, 0); os.utime(path, (1, 1))\n"
                   "for name in \"large\", \"written\": open(pin(name), \"w\").write(\"x\")'");

    expect_status(run, 0);
    expect_contains(run->err, "not saved: too large");
    expect_contains(sysgate("undo", "--yes", "--force")->out, "unsaved  ./large");
    prepare("cmp handled ~/handled && cmp written ~/written");
}

Test(undo_trust, the_journal_counts_towards_the_total)
{
    prepare("seq 1000 >f");

    expect_contains(
        supervised("--allow-unsaved --undo-max-total 8K", "touch $(seq 200); : >f")->err,
        "not saved: the store is full");
}

Test(undo_trust, a_revert_is_not_carried_out_by_the_supervising_process)
{
    struct process *run = finish(
        start(.line = "exec sysgate run --revert-on-failure -- sh -c 'echo x > new; exit 1'"));

    expect_true(!exists("new"));
    expect_text(shell("sysgate log --json $(sysgate runs --json | jq -r last.id) | "
                      "jq 'select(.op == \"undo\") | .pid != %d'",
                      run->pid)
                    ->out,
                "true\n");
}
