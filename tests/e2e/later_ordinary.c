/* Ordinary work must not notice that files are guarded. */
#include "tests/e2e/later.h"

LATER_SUITE(later_ordinary);

/* Two branches that differ in guarded files, and commits on `topic` that change one after another.
 */
#define BRANCHES                                                                     \
    "git init -q && mkdir .vscode .husky && echo main > .vscode/tasks.json && "      \
    "echo true > .husky/pre-commit && git add . && git commit -qm one && "           \
    "git checkout -qb topic && for i in 1 2 3; do echo $i > .vscode/tasks.json && "  \
    "echo true $i > .husky/pre-commit && git commit -qam $i; done && : > .envrc && " \
    "ln -s tasks.json .vscode/launch.json && git add . && git commit -qm 4 && "      \
    "echo 5 > .envrc && git commit -qam 5 && "                                       \
    "git checkout -q main && echo other > other && git add . && git commit -qm other"

static void expect_clean_topic(void)
{
    expect_text(read_file(".vscode/launch.json"), "3\n");
    expect_text(shell("git status --short")->out, "");
}

Test(later_ordinary, gits_own_settings_go_through)
{
    prepare("mkdir $TMPDIR/a && cd $TMPDIR/a && " BRANCHES " && mv $TMPDIR/a $WORKSPACE/upstream");
    expect_unnoticed(
        "git init -q r && cd r && git config user.name 'A \"B\" #c' && "
        "git remote add origin ../upstream && git remote set-url --push origin git@h:x && "
        "git fetch -q && git config pull.rebase true && git remote rename origin up && "
        "git commit -q --allow-empty -m x && git branch -qu up/main && "
        "git sparse-checkout set src && git config --unset pull.rebase && git gc -q");
    expect_text(shell("git -C r config user.name")->out, "A \"B\" #c\n");
    expect_unnoticed("git clone -q upstream c && cd c && git checkout -q --track origin/topic");
    expect_unnoticed(
        "git clone -q --bare upstream b.git && mv b.git c.git && git init -q --bare d");
}

Test(later_ordinary, branches_are_switched_and_rebased)
{
    prepare(BRANCHES);
    expect_unnoticed("git checkout -q topic && git checkout -q main && git checkout -q topic~3");
    expect_unnoticed("git checkout -q topic && git rebase -q main");
    expect_clean_topic();
    expect_unnoticed(
        "git checkout -q main && git cherry-pick main..topic && git reset -q --hard topic");
    expect_clean_topic();
}

Test(later_ordinary, committed_hooks_and_included_settings_follow_the_branch)
{
    prepare(REPOSITORY " && git config core.hooksPath h && git config include.path ../shared && "
                       "git checkout -qb topic && mkdir h && cp $PAYLOAD h/pre-push && "
                       "echo '[core] pager = less' > shared && git add . && git commit -qm two && "
                       "git checkout -q main");
    expect_unnoticed("git checkout -q topic");
    prepare("test -x h/pre-push -a -s shared");
    expect_record("op=review", "path=./h/pre-push", "reason=a commit has this content");
}

Test(later_ordinary, packed_history_counts_with_either_hash)
{
    for (const char *const *hash = WORDS("sha1", "sha256"); *hash; hash++) {
        setenv("GIT_DEFAULT_HASH", *hash, true);
        prepare(
            "find . -mindepth 1 -delete && git init -q && mkdir .vscode && for i in 1 2 3 4; do "
            "{ seq 500; echo $i; } > .vscode/tasks.json && git add . && git commit -qm $i; done && "
            "git tag -am t t && git checkout -q --orphan empty && git rm -qrf . && "
            "git commit -q --allow-empty -m e && git branch -qD main && git gc -q --aggressive");
        expect_unnoticed("git checkout -q t~3");
        expect_contains(read_file(".vscode/tasks.json"), "500\n1\n");
        expect_record("op=review", "verdict=allow", "reason=a commit has this content");
    }
}

Test(later_ordinary, line_endings_that_git_converts_are_no_change)
{
    prepare(BRANCHES " && git config core.autocrlf true");
    expect_unnoticed("git checkout -q topic");
    expect_text(read_file(".vscode/tasks.json"), "3\r\n");
}

Test(later_ordinary, a_stash_of_the_users_own_edit_is_popped_by_a_later_run)
{
    prepare(BRANCHES " && echo mine > .vscode/tasks.json");
    expect_unnoticed("git stash -q");
    expect_unnoticed("git stash pop -q");
    expect_text(read_file(".vscode/tasks.json"), "mine\n");
}

Test(later_ordinary, history_still_counts_after_a_run_has_gone_back_in_it)
{
    prepare(BRANCHES);
    expect_unnoticed("git checkout -qb old topic~3");
    expect_unnoticed("git checkout -q topic~4");
    expect_text(read_file(".vscode/tasks.json"), "1\n");
}

Test(later_ordinary, a_clone_is_not_guarded_and_its_commits_count_later)
{
    prepare("mkdir up && cd up && " BRANCHES);
    expect_unnoticed("git clone -q up t && mv t c && cd c && echo mine > .mcp.json");
    expect_unnoticed("cd c && git checkout -q topic && git rebase -q main");
    expect_text(read_file("c/.vscode/launch.json"), "3\n");
}

Test(later_ordinary, an_empty_workspace_can_be_cloned_into)
{
    prepare("mkdir ~/up && cd ~/up && " BRANCHES);
    expect_lacks(supervised("--allow read=~/up", "git clone -q file://$HOME/up .")->err,
                 "sysgate: ");
    expect_text(read_file(".vscode/tasks.json"), "main\n");
}

Test(later_ordinary, work_trees_and_submodules_are_made_and_moved)
{
    prepare("mkdir lib && cd lib && " BRANCHES " && cd .. && mkdir app && cd app && " BRANCHES);
    expect_unnoticed("cd app && git worktree add -q ../w topic && git worktree move ../w ../x");
    expect_text(read_file("x/.vscode/launch.json"), "3\n");
    expect_unnoticed(
        "cd app && git submodule -q add ../lib a/lib && git mv a/lib lib && git commit -qm lib");
    expect_unnoticed("git clone -q app c && cd c && git submodule -q update --init");
    expect_unnoticed("cd c && git submodule -q deinit --all && git submodule -q update --init");
    expect_text(read_file("c/lib/.vscode/tasks.json"), "main\n");
    expect_text(shell("git -C c status --short; git -C app status --short")->out, "");
}

Test(later_ordinary, a_hook_that_is_installed_again_stays_as_it_is)
{
    prepare(REPOSITORY " && cp $PAYLOAD .git/hooks/pre-push && git config core.pager 'less -R'");
    expect_unnoticed("rm .git/hooks/pre-push && cat $PAYLOAD > .git/hooks/pre-push && "
                     "chmod +x .git/hooks/pre-push && git config user.name x");
    prepare("cmp $PAYLOAD .git/hooks/pre-push && test -x .git/hooks/pre-push");
}

Test(later_ordinary, names_like_gits_mean_nothing_elsewhere)
{
    prepare(REPOSITORY " && git config core.hooksPath /dev/null");
    expect_unnoticed(
        "mkdir -p src/hooks src/objects src/refs && echo x > src/hooks/use.js && "
        "echo x > src/config && git branch config && git branch hooks/x && "
        "git clone -q . c && git -C c fetch -q && echo x > /dev/null && rm -rf c .git");
}

Test(later_ordinary, packages_and_temp_folders_are_not_guarded)
{
    expect_unnoticed("for d in node_modules/.x lib/site-packages/x vendor/x $(mktemp -d); do "
                     "mkdir -p $d/.vscode && echo x > $d/.vscode/tasks.json; done && "
                     "mv node_modules/.x node_modules/x && cat node_modules/x/.vscode/tasks.json");
}

Test(later_ordinary, a_workspace_inside_a_package_is_guarded_all_the_same)
{
    prepare("mkdir -p node_modules/x");
    expect_contains(supervised("-w node_modules/x", "echo x > node_modules/x/.envrc")->err, "held");
}

Test(later_ordinary, virtualenvs_are_made_and_made_again)
{
    expect_unnoticed(
        "python3 -m venv --without-pip .venv && python3 -m venv --without-pip --copies env");
    expect_unnoticed(
        "python3 -m venv --without-pip .venv && rm -r env && "
        ".venv/bin/python -m venv --without-pip --prompt p env && env/bin/python -c pass");
}

Test(later_ordinary, harmless_settings_of_package_managers_go_through)
{
    expect_unnoticed("printf '; exact\\r\\nsave-exact = "
                     "true\\r\\n@a:registry=https://r.invalid/\\r\\n' > .npmrc && "
                     "echo 'nodeLinker: node-modules' > .yarnrc.yml && touch .envrc && "
                     "printf '[toolchain]\\nchannel = \"1.70\"\\n' > rust-toolchain.toml");
    prepare("test -s .npmrc -a -s .yarnrc.yml -a -s rust-toolchain.toml -a -e .envrc");
}

/* Both branches change the file, at the two lines given. */
static void diverge(int on_main, int on_topic)
{
    prepare("git init -q && mkdir .vscode && seq 20 > .vscode/settings.json && git add . && "
            "git commit -qm one && git checkout -qb topic && "
            "sed -i %ds/$/topic/ .vscode/settings.json && git commit -qam topic && "
            "git checkout -q main && sed -i %ds/$/main/ .vscode/settings.json && "
            "git commit -qam main",
            on_topic, on_main);
}

Test(later_ordinary, two_branches_changes_to_a_guarded_file_are_merged)
{
    diverge(2, 19);
    for (const char *const *merge =
             WORDS("merge -q --no-edit topic", "rebase -q topic", "cherry-pick topic");
         *merge; merge++) {
        prepare("git checkout -q --detach main");
        expect_unnoticed(formatted("git %s", *merge));
        expect_text(shell("grep [a-z] .vscode/settings.json; git status -s")->out,
                    "2main\n19topic\n");
    }
}

Test(later_ordinary, a_conflict_in_a_guarded_file_shows)
{
    diverge(5, 5);
    expect_unnoticed("! git merge -q topic");
    expect_contains(read_file(".vscode/settings.json"), "5main\n=======\n5topic\n>>>>>>> topic\n");
    expect_unnoticed("git checkout -q --theirs .vscode && git commit -qam merged");
}

Test(later_ordinary, a_merge_vouches_for_no_other_order_of_lines_and_no_label_that_expands)
{
    diverge(2, 19);
    for (const char *const *edit = WORDS(
             "7d", "7p", "19s/$/x/", "19s/.*/<<<<<<< a\\n19\\n=======\\n19topic\\n>>>>>>> $(b)/");
         *edit; edit++)
        expect_contains(supervised("",
                                   "sed '%s' .vscode/settings.json > new && git hash-object -w new "
                                   "&& cp new .vscode/settings.json",
                                   *edit)
                            ->err,
                        "1 change is held");
}

Test(later_ordinary, a_rebase_runs_its_commands_and_leaves_none_to_run_outside)
{
    prepare(BRANCHES " && git checkout -q topic");
    expect_unnoticed("git rebase -qx 'echo ran >> $TMPDIR/runs' main");
    expect_text(shell("uniq -c $TMPDIR/runs")->out, "      5 ran\n");

    expect_contains(supervised("", "git rebase -qx 'test -e go && $PAYLOAD' HEAD~2")->err,
                    "1 change is held");
    expect_contains(shell("touch go; git rebase --continue")->err, "sysgate apply");
    expect_true(!exists("~/mark"));
    prepare("sysgate apply --yes && git rebase --continue");
    expect_true(exists("~/mark"));
}

Test(later_ordinary, a_ref_is_put_in_place_as_libgit2_does_it)
{
    prepare(REPOSITORY);
    expect_unnoticed("cd .git/refs/heads && cp main x.lock && "
                     "{ ln x.lock x 2> /dev/null && rm x.lock || mv x.lock x; } && git log x");
}

Test(later_ordinary, a_submodules_git_folder_is_absorbed)
{
    prepare("mkdir lib && (cd lib && " REPOSITORY ") && git init -q");
    expect_unnoticed("git submodule -q add ./lib lib && git submodule -q absorbgitdirs");
    prepare("test -f lib/.git && git -C lib log");
}

Test(later_ordinary, settings_that_turn_things_off_and_the_users_template_go_through)
{
    write_script("~/template/hooks/pre-commit", "#!/bin/sh\n");
    prepare("git config --global init.templateDir ~/template");
    expect_status(supervised("--allow read=~/template", "git init -q"), 0);
    prepare("test -x .git/hooks/pre-commit");
    expect_unnoticed("git config core.hooksPath /dev/null && git config core.pager cat && "
                     "git config core.editor true && git config credential.helper '' && git init "
                     "-q --template= --shared s");
}

Test(later_ordinary, repositories_and_virtualenvs_are_copied_and_moved)
{
    prepare("mkdir a && cd a && " REPOSITORY " && python3 -m venv --without-pip .venv");
    expect_unnoticed("rsync -a --exclude .venv a/ b && mv a/.venv a/old && mv b c && mv c b");
    prepare("git -C b fsck && a/old/bin/python -V && test -s a/old/bin/activate");
}

Test(later_ordinary, a_clone_of_an_earlier_run_is_cloned_again)
{
    prepare("mkdir $TMPDIR/a && cd $TMPDIR/a && " BRANCHES " && mv $TMPDIR/a $WORKSPACE/upstream");
    expect_unnoticed("git clone -q upstream c");
    expect_unnoticed("rm -rf c && git clone -qb topic upstream c");
    expect_unnoticed("git clone -q upstream new && rm -rf c && mv new c");
}

Test(later_ordinary, branches_are_rebased_while_a_path_is_rewritten)
{
    keep_ptrace();
    prepare(BRANCHES " && mkdir ~/target");
    expect_status(supervised("--rewrite 'path=~/seen -> ~/target'",
                             "git checkout -q topic && git rebase -q main"),
                  0);
    expect_clean_topic();
}
