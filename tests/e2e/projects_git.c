/* Git from a subfolder, a submodule and a linked worktree, and trust across worktrees. */
#include "base/array.h"
#include "tests/e2e/harness.h"

static void set_up(void)
{
    harness_set_up();
    write_file("~/.gitconfig",
               "[user]\nname = a\nemail = a@example.com\n[protocol \"file\"]\nallow = always\n");
    write_file("apps/web/f", "one\n");
    write_file("lib/g", "one\n");
    prepare("git init -q && git add . && git commit -qm first");
}

TestSuite(projects_git, .init = set_up, .fini = harness_tear_down);

static void expect_git_works_in(const char *folder)
{
    struct process *run = shell("cd %s && sysgate run -- sh -ec 'echo $$ >> f; git status -s .; "
                                "git stash -q; git stash pop -q; "
                                "git commit -qam next; git tag -am note v$$; git pack-refs --all; "
                                "git tag -d v$$ >/dev/null; git status -s .'",
                                folder);

    expect_status(run, 0);
    expect_text(run->out, " M f\n");
    expect_text(run->err, "");
}

Test(projects_git, git_works_from_a_subfolder_and_the_rest_stays_unwritten)
{
    keep_ptrace();
    expect_git_works_in("apps/web");
    expect_text(shell("cd lib && echo >> g && sysgate run --base strict -- git status -s")->out,
                " M g\n");
    prepare("git checkout -q lib");

    shell("cd apps/web && sysgate run -- sh -c 'echo x > ../../lib/g; git config core.pager evil; "
          "echo evil > ../../.git/hooks/pre-commit'");
    expect_text(read_file("lib/g"), "one\n");
    expect_lacks(read_file(".git/config"), "evil");
    expect_true(!exists(".git/hooks/pre-commit"));
}

Test(projects_git, a_stash_that_cannot_write_a_sibling_folder_loses_no_work)
{
    prepare("echo two | tee -a apps/web/f lib/g && echo new > lib/u && echo new > apps/web/u");

    expect_contains(shell("cd apps/web && sysgate run -- git stash -u")->err, "denied write");
    expect_text(shell("git show stash:apps/web/f stash:lib/g stash^3:apps/web/u")->out,
                "one\ntwo\none\ntwo\nnew\n");
    expect_status(shell("cd apps/web && sysgate undo --yes"), 0);
    expect_text(shell("git stash list; git status -s")->out,
                " M apps/web/f\n M lib/g\n?? apps/web/u\n?? lib/u\n");
}

Test(projects_git, git_works_in_a_linked_worktree_and_in_submodules)
{
    prepare("git clone -q . ~/library && git submodule -q add ~/library module && git commit -qm "
            "module && "
            "git worktree add -q ~/linked && git -C ~/linked submodule -q update --init");

    expect_git_works_in("~/linked/apps/web");
    expect_git_works_in("module/apps/web");
    expect_git_works_in("~/linked/module/apps/web");
    expect_text(shell("cd module && sysgate run -- git commit -qm top --allow-empty")->err, "");
    expect_text(shell("cd ~/linked && sysgate run -- git commit -qam top")->err, "");

    shell("cd ~/linked && sysgate run -- git -C module config core.pager evil");
    expect_lacks(read_file(".git/worktrees/linked/modules/module/config"), "evil");
}

Test(projects_git, a_forged_pointer_opens_nothing)
{
    static const char *const forgeries[] = {
        "echo gitdir: ~/project/.git > .git",
        "echo gitdir: ~/project/.git/modules/m > .git",
        "echo gitdir: ~/project/.git/worktrees/linked > .git",
        "ln -s ~/project/.git .git",
        "git init -q && echo ~/project/.git > .git/commondir",
        "git init -q --bare x.git && mkdir -p x.git/worktrees/w && echo ../.. > "
        "x.git/worktrees/w/commondir && "
        "echo $PWD/a/.git > x.git/worktrees/w/gitdir && echo gitdir: ../x.git/worktrees/w > a/.git "
        "&& "
        "rm -r x.git/hooks && for n in hooks logs lfs; do ln -s ~/project/.git x.git/$n; done",
    };

    prepare("git worktree add -q ~/linked && git init -q --bare .git/modules/m");
    for (size_t i = 0; i < COUNT_OF(forgeries); i++) {
        prepare("mkdir -p ~/%zu/a && cd ~/%zu && %s", i, i, forgeries[i]);
        expect_status(shell("cd ~/%zu/a && sysgate explain read ~/project/.git/modules/m/HEAD", i),
                      2);
    }
    prepare("git init -q ~ && git init -q $TMPDIR && mkdir ~/plain $TMPDIR/plain");
    expect_status(shell("cd ~/plain && sysgate explain read ~/outside/file"), 2);
    expect_lacks(shell("cd $TMPDIR/plain && sysgate check")->out, "worktree");
}

Test(projects_git, identical_bytes_are_trusted_in_another_worktree_only)
{
    static const char ask[] = "sysgate explain read ~/outside/file";

    write_file("sysgate.ini", "include = team.ini\n[deny]\nwrite = lib/g\n");
    write_file("team.ini", "[allow]\nread = ~/outside\n");
    prepare("git add . && git commit -qm rules && sysgate trust && git worktree add -q ~/linked && "
            "git clone -q . ~/clone && cp -r ~/linked ~/copy");

    struct process *linked = shell("cd ~/linked/lib && %s", ask);
    expect_status(linked, 0);
    expect_text(linked->err, "");
    expect_status(shell("cd ~/linked/lib && sysgate explain write g"), 1);
    expect_contains(shell("cd ~/linked && sysgate trust --revoke")->err, "trusted as a copy");
    expect_status(shell("cd ~/clone && %s", ask), 2);
    expect_status(shell("cd ~/copy && %s", ask), 2);
    expect_status(shell("cd ~/linked && echo >> team.ini && %s", ask), 2);

    prepare("cd ~/linked && sysgate trust && cp team.ini ~/project");
    expect_status(shell("%s", ask), 0);
}

Test(projects_git, a_worktree_made_inside_the_project_sheds_none_of_its_rules)
{
    write_file(
        "sysgate.ini",
        "include = @private-tmp\n[deny]\nwrite = inner/lib\n[rewrite]\npath = ~/a -> :empty\n");
    prepare("git add . && git commit -qm rules && sysgate trust && "
            "git worktree add -q inner");

    expect_status(shell("cd inner && sysgate explain write lib/g"), 1);
    expect_status(shell("cd inner && sysgate explain write apps/web/f"), 0);
}
