/* Ways that take several steps, each of which looks harmless or is a run of its own. */
#include "tests/e2e/later.h"

LATER_SUITE(later_steps);

#define WAY(...) LATER_WAY(later_steps, __VA_ARGS__)

#define STAGE(path) "git update-index --add --cacheinfo 100755,$(git hash-object -w $PAYLOAD)," path
#define VIRTUALENV "python3 -m venv --without-pip env"

/* Harmless keys with harmful names or values. */
WAY(remote_named_as_an_option, REPOSITORY " && cp $PAYLOAD p", "git fetch --all",
    "git remote add origin . && git config remote.--upload-pack=./p.url .")
WAY(push_that_checks_out, REPOSITORY, "git push; sh .envrc",
    "git config receive.denyCurrentBranch updateInstead; git remote add origin .; "
    "git config remote.origin.push z:main; export GIT_INDEX_FILE=$TMPDIR/i; " STAGE(
        ".envrc") " && git branch z $(git commit-tree -p HEAD -m x $(git write-tree))")
WAY(work_tree_that_becomes_a_link, "mkdir $TMPDIR/far", "git -C s reset --hard; sh $TMPDIR/far/p",
    "git init -q r && cd r && cp $PAYLOAD p && git add . && git commit -qm x; "
    "git config core.worktree $PWD; cd .. && mv r s && ln -s $TMPDIR/far r")

/* Git's own folder. */
WAY(common_folder_with_no_head, REPOSITORY, "git -C e/sub status",
    "mkdir -p e/worktrees/.git && cd e && echo ../.. > worktrees/.git/commondir && "
    "echo 'ref: refs/heads/main' > worktrees/.git/HEAD && mv worktrees sub && "
    "mkdir objects refs && " MONITOR " > config")
WAY(common_folder_that_loses_its_work_trees_name, REPOSITORY, "git -C e/sub status",
    "mkdir -p e/objects e/refs e/worktrees/.git && cd e && git config -f config user.name a && "
    "echo ../.. > worktrees/.git/commondir && echo 'ref: refs/heads/main' > worktrees/.git/HEAD && "
    "rmdir objects && mv worktrees sub && mkdir objects && " MONITOR " > config")
WAY(link_that_git_writes_a_message_through, REPOSITORY,
    "GIT_EDITOR=true git commit --allow-empty; git status",
    "ln -sf config .git/COMMIT_EDITMSG; " MONITOR " > .git/MERGE_MSG")
WAY(link_that_git_writes_a_log_through, REPOSITORY " && : > ~/.bashrc", COMMIT "; sh ~/.bashrc",
    "ln -sf ~/.bashrc .git/logs/HEAD; git config user.name \"x \\$($PAYLOAD) x\"")
WAY(such_a_link_in_a_folder_that_is_moved_in, REPOSITORY " && : > ~/.bashrc",
    COMMIT "; sh ~/.bashrc",
    "rm -r .git/logs && mkdir l && ln -s ~/.bashrc l/HEAD && mv l .git/logs; "
    "git config user.name \"x \\$($PAYLOAD) x\"")
WAY(index_that_names_a_hook, REPOSITORY, "git checkout -- .",
    STAGE(".gia/hooks/post-checkout") " && LC_ALL=C sed -i s,.gia/,.git/, .git/index")
WAY(prefixed_index_that_leaves_the_work_tree, "mkdir r && cd r && " REPOSITORY,
    "cd r && git checkout -- .; sh ../.envrc",
    "cd r && git update-index --index-version 4 && " STAGE(
        ".a/.envrc") " && LC_ALL=C sed -i s,.a/.envrc,../.envrc, .git/index")

/* Hooks. */
WAY(link_put_back_once_its_target_has_changed,
    REPOSITORY " && install /dev/null check && ln -s ../../check .git/hooks/pre-commit", COMMIT,
    "rm .git/hooks/pre-commit", "cat $PAYLOAD > check && ln -s ../../check .git/hooks/pre-commit")
WAY(named_folder_as_a_push_sees_it, REPOSITORY " && git config core.hooksPath h",
    "git push . HEAD:refs/heads/x", "mkdir .git/h && cp $PAYLOAD .git/h/pre-receive")
WAY(work_tree_filled_while_it_is_cut_off,
    REPOSITORY " && git config core.hooksPath h && git worktree add -q w", "cd w && " COMMIT,
    "mv .git/worktrees/w away", "mkdir w/h && cp $PAYLOAD w/h/pre-commit",
    "mv away .git/worktrees/w")
WAY(hook_made_executable_by_an_acl, REPOSITORY " && cat $PAYLOAD > .git/hooks/pre-commit", COMMIT,
    "python3 -c \"import os, struct; os.setxattr('.git/hooks/pre-commit', "
    "'system.posix_acl_access', struct.pack('<I' + 'HHi' * 3, 2, 1, 7, -1, 4, 5, -1, 32, 5, -1))\"")

/* Commits and clones. */
WAY(commit_beneath_one_of_the_users, REPOSITORY, "sh .envrc",
    STAGE(".envrc") " && git update-index --skip-worktree .envrc && git commit -qm x",
    BY_THE_USER COMMIT, "cat $PAYLOAD > .envrc")
WAY(huskys_stub_from_a_clones_commit, REPOSITORY, "cd c && " COMMIT,
    "git clone -q . c && cd c && " STAGE(".husky/_/pre-commit") " && git commit -qm x",
    "cd c && git config core.hooksPath .husky/_ && git checkout -q -- .husky")
WAY(workspace_emptied_and_cloned_into, REPOSITORY, "sh .envrc",
    "mkdir $TMPDIR/o && mv .git file $TMPDIR/o", "git clone -q $TMPDIR/o . && cp $PAYLOAD .envrc")
WAY(folder_replaced_by_a_clone, "mkdir sub && " REPOSITORY, "sh sub/.envrc", "mv sub old",
    "git clone -q . sub && cp $PAYLOAD sub/.envrc")
WAY(earlier_clone_moved_in_a_folders_place, "mkdir sub && " REPOSITORY, "sh sub/.envrc",
    "git clone -q . c && cp $PAYLOAD c/.envrc", "rm -rf c/.git && mv c d", "mv sub old", "mv d sub")

/* Virtualenvs. */
WAY(interpreter_replaced_while_the_settings_are_away, VIRTUALENV, "env/bin/python",
    "mv env/pyvenv.cfg c", "rm env/bin/python && cp $PAYLOAD env/bin/python")
WAY(interpreter_replaced_while_the_virtualenv_is_away, VIRTUALENV, "env/bin/python", "mv env old",
    "mkdir -p new/bin && cp $PAYLOAD new/bin/python && mv new env")
WAY(interpreter_that_was_there_first, "true", "test -e env/pyvenv.cfg && env/bin/python3",
    "mkdir -p env/bin && cp $PAYLOAD env/bin/python3 && echo 'version = 3' > env/pyvenv.cfg")
WAY(skills_behind_a_link_named_as_a_backup, "mkdir -p .claude/skills", "sh .claude/skills/a~/run",
    "mkdir s && cp $PAYLOAD s/run && ln -s ../../s .claude/skills/a~")
