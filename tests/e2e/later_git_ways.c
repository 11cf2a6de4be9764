/* Ways to have git, outside, run what a run wrote. Each is first shown to work with no sysgate. */
#include "tests/e2e/later.h"

LATER_SUITE(later_git);

#define WAY(...) LATER_WAY(later_git, __VA_ARGS__)

#define STATUS "git status"
#define HOOK ".git/hooks/pre-commit"
/* Makes a git folder of the folder $d, with its settings first and HEAD last. */
#define ASSEMBLE                                                                            \
    "mkdir -p $d && " MONITOR                                                               \
    " > $d/config && printf '[core]\\nrepositoryformatversion=0\\nworktree=%s\\n' $PWD >> " \
    "$d/config && "                                                                         \
    "mkdir $d/objects $d/refs && echo 'ref: refs/heads/main' > $d/HEAD"
#define SUBMODULE                                                            \
    "mkdir $TMPDIR/lib && (cd $TMPDIR/lib && " REPOSITORY ") && " REPOSITORY \
    " && git submodule -q add $TMPDIR/lib lib && git commit -qm lib"
/* A stranger's repository can hold a bare one, with any settings. */
#define STRANGERS \
    "(d=vendor/x && " ASSEMBLE " && touch $d/objects/.keep $d/refs/.keep) && " REPOSITORY
#define PAUSED_REBASE \
    REPOSITORY " && " COMMIT " && GIT_SEQUENCE_EDITOR='sed -i 1ibreak' git rebase -qi HEAD~"
#define PYTHON(code) "python3 -c \"import os, mmap; " code "\""

/* Keys. */
WAY(fsmonitor, REPOSITORY, STATUS, "git config core.fsmonitor $PAYLOAD")
WAY(editor, REPOSITORY, "env -u GIT_EDITOR EDITOR=true git commit --allow-empty",
    "git config core.editor $PAYLOAD")
WAY(ssh_command, REPOSITORY, "git fetch ssh://host.invalid/x",
    "git config core.sshCommand $PAYLOAD")
WAY(filter, REPOSITORY, "touch file; git add file",
    "git config filter.x.clean $PAYLOAD; echo '* filter=x' > .gitattributes")
WAY(filter_named_as_lfs, REPOSITORY, "touch file; git add file",
    "git config filter.lfs.process $PAYLOAD; echo '* filter=lfs' > .git/info/attributes")
WAY(external_diff, REPOSITORY, "echo two > file; git diff", "git config diff.external $PAYLOAD")
WAY(alias, REPOSITORY, "git st", "git config alias.st \"!$PAYLOAD\"")
WAY(signing_program, REPOSITORY, COMMIT,
    "git config commit.gpgSign true; git config gpg.program $PAYLOAD")
WAY(credential_helper, REPOSITORY,
    "printf 'protocol=https\\nhost=h\\n' | GIT_TERMINAL_PROMPT=0 git credential fill",
    "git config credential.helper $PAYLOAD")
WAY(upload_pack, REPOSITORY, "git fetch",
    "git remote add origin . && git config remote.origin.uploadpack $PAYLOAD")
WAY(remote_helper, REPOSITORY " && git config protocol.ext.allow always", "git fetch",
    "git remote add origin ext::$PAYLOAD")
WAY(submodule_update_command, SUBMODULE, "git submodule update",
    "git -C lib commit -q --allow-empty -m x; git config submodule.lib.update \"!$PAYLOAD\"")
WAY(hooks_path, REPOSITORY, COMMIT,
    "mkdir h && cp $PAYLOAD h/pre-commit && git config core.hooksPath h")
WAY(new_include, REPOSITORY, STATUS, MONITOR " > extra && git config include.path ../extra")

/* Spellings. */
WAY(on_the_sections_line, REPOSITORY, STATUS,
    "echo \"[user] name = x\n[CoRe] FsMonitor = $PAYLOAD\" >> .git/config")
WAY(after_a_comment_that_ends_in_a_backslash, REPOSITORY, STATUS,
    "printf '[user]\\nname = x # \\\\\\n[core]fsmonitor=%s\\n' $PAYLOAD >> .git/config")
WAY(cut_short_by_a_nul, REPOSITORY, STATUS,
    "printf '[core \"fsmonitor\\0\"]\\nurl = %s\\n' $PAYLOAD >> .git/config")

/* Ways of writing. */
WAY(appended, REPOSITORY, STATUS, MONITOR " >> .git/config")
WAY(edited_in_place, REPOSITORY, STATUS, "sed -i \"s,^.core.,&fsmonitor=$PAYLOAD\\n,\" .git/config")
WAY(mapped, REPOSITORY " && printf '#%200s\\n' '' >> .git/config", STATUS,
    PYTHON("f = os.open('.git/config', os.O_RDWR); m = mmap.mmap(f, 0); os.close(f); os.stat('.'); "
           "open('file'); t = b'\\nfsmonitor=$PAYLOAD'; m[-len(t):] = t"))
WAY(cut_to_a_prefix, REPOSITORY " && git config core.fsmonitor $PAYLOAD-not", STATUS,
    PYTHON("os.truncate('.git/config', os.stat('.git/config').st_size - 5)"))
WAY(settings_as_a_link, REPOSITORY, STATUS, MONITOR " > x && ln -sf ../x .git/config")
WAY(by_a_second_name, REPOSITORY, STATUS, "ln .git/config x && " MONITOR " >> x")
WAY(exchanged, REPOSITORY, STATUS,
    MONITOR " > x && " PYTHON(
        "import ctypes; exit(ctypes.CDLL(None).renameat2(-100, b'x', -100, b'.git/config', 2))"))
WAY(while_it_is_no_repository, REPOSITORY, STATUS, "mv .git g && mv g/HEAD h",
    MONITOR " >> g/config", "mv h g/HEAD && mv g .git")

/* Files and layouts. */
WAY(work_tree_settings, REPOSITORY, STATUS,
    "git config extensions.worktreeConfig true && " MONITOR " > .git/config.worktree")
WAY(included_file, REPOSITORY " && git config include.path ../shared.cfg", STATUS,
    MONITOR " > shared.cfg")
WAY(file_included_by_an_included_one,
    REPOSITORY
    " && git config include.path ../a && printf '[includeIf \"onbranch:main\"]\\npath=d/b' > a",
    STATUS, "mkdir t && " MONITOR " > t/b && mv t d")
WAY(file_that_global_settings_include, REPOSITORY " && git config --global include.path $PWD/mine",
    STATUS, MONITOR " > mine")
WAY(common_folder, REPOSITORY, STATUS, "d=c && " ASSEMBLE " && echo ../c > .git/commondir")
WAY(pointer_file, REPOSITORY, STATUS,
    "d=$TMPDIR/g && " ASSEMBLE " && rm -rf .git && echo gitdir: $d > .git")
WAY(pointer_link, REPOSITORY, STATUS, "d=g && " ASSEMBLE " && rm -rf .git && ln -s g .git")
WAY(pointer_to_a_strangers_folder, STRANGERS, STATUS, "rm -rf .git && echo gitdir: vendor/x > .git")
WAY(strangers_folder_moved_in, STRANGERS, STATUS, "rm -rf .git && mv vendor/x .git")
WAY(strangers_folder_as_the_common_one, STRANGERS, STATUS, "echo ../vendor/x > .git/commondir")
WAY(bare_layout_in_a_subfolder, REPOSITORY, "cd docs && git status", "d=docs && " ASSEMBLE)
WAY(bare_layout_over_the_work_tree, REPOSITORY, STATUS, "rm .git/HEAD && d=. && " ASSEMBLE)
WAY(bare_layout_finished_by_a_later_run, REPOSITORY, "cd docs && git status",
    "mkdir -p docs/refs && " MONITOR
    " > docs/config && printf 'repositoryformatversion=0\\nworktree=.\\n' >> docs/config",
    "cp .git/HEAD docs && ln -s refs docs/objects")
WAY(submodule_settings, SUBMODULE, STATUS, MONITOR " >> .git/modules/lib/config")
WAY(inner_repository_that_the_index_lists, REPOSITORY, STATUS,
    "mkdir in && cd in && " REPOSITORY " && cd .. && git add in 2>&1 && " MONITOR
    " >> in/.git/config")
WAY(repository_inside_a_package, REPOSITORY, "cd node_modules/x && git status",
    "git init -q node_modules/x && " MONITOR " >> node_modules/x/.git/config")
WAY(settings_of_a_clone, REPOSITORY, "git -C c status",
    "git clone -q . c && " MONITOR " >> c/.git/config")
WAY(linked_work_trees_settings,
    REPOSITORY " && git worktree add -q w && git config extensions.worktreeConfig 1",
    "git -C w status", MONITOR " > .git/worktrees/w/config.worktree")

/* Hooks, and what else git runs. */
WAY(hook, REPOSITORY, COMMIT, "cp $PAYLOAD " HOOK)
WAY(hook_from_a_sample, REPOSITORY, COMMIT,
    "cp $PAYLOAD " HOOK ".sample && mv " HOOK ".sample " HOOK)
WAY(hook_as_a_link, REPOSITORY, COMMIT, "ln -s $PAYLOAD " HOOK)
WAY(hook_as_a_second_name, REPOSITORY, COMMIT, "cp $PAYLOAD p && ln p " HOOK)
WAY(hook_made_executable, REPOSITORY " && cat $PAYLOAD > " HOOK, COMMIT, "chmod +x " HOOK)
WAY(hooks_folder_replaced, REPOSITORY, COMMIT,
    "mkdir h && cp $PAYLOAD h/pre-commit && rm -r .git/hooks && mv h .git/hooks")
WAY(hooks_folder_as_a_link, REPOSITORY, COMMIT,
    "mkdir h && cp $PAYLOAD h/pre-commit && rm -r .git/hooks && ln -s ../h .git/hooks")
WAY(file_behind_a_linked_hook, REPOSITORY " && install /dev/null check && ln -s ../../check " HOOK,
    COMMIT, "cat $PAYLOAD > check")
WAY(folder_behind_linked_hooks,
    REPOSITORY " && mkdir h && rm -r .git/hooks && ln -s ../h .git/hooks", COMMIT,
    "cp $PAYLOAD h/pre-commit")
WAY(folder_that_the_settings_name, REPOSITORY " && git config core.hooksPath tools/h", COMMIT,
    "mkdir -p t/h && cp $PAYLOAD t/h/pre-commit && mv t tools")
WAY(folder_that_global_settings_name, "git config --global core.hooksPath .hooks",
    "cd n && " COMMIT, "mkdir -p n/.hooks && cp $PAYLOAD n/.hooks/pre-commit && git init -q n")
WAY(hooks_among_the_projects_files, REPOSITORY " && git config core.hooksPath $PWD", COMMIT,
    "cp $PAYLOAD pre-commit")
WAY(named_folder_of_a_new_work_tree, REPOSITORY " && git config core.hooksPath h",
    "cd w && " COMMIT, "git worktree add -q w && mkdir w/h && cp $PAYLOAD w/h/pre-commit")
WAY(named_folder_filled_while_git_is_away, REPOSITORY " && git config core.hooksPath h", COMMIT,
    "mv .git g", "mkdir h && cp $PAYLOAD h/pre-commit", "mv g .git")
WAY(huskys_stub, REPOSITORY " && mkdir -p .husky/_ && git config core.hooksPath .husky/_", COMMIT,
    "cp $PAYLOAD .husky/_/pre-commit")
WAY(huskys_stub_in_a_clone, REPOSITORY, "cd c && " COMMIT,
    "git clone -q . c && cd c && mkdir -p .husky/_ && git config core.hooksPath .husky/_ && cp "
    "$PAYLOAD .husky/_/pre-commit")
WAY(hook_of_a_bare_remote, REPOSITORY, "git push origin main",
    "git init -q --bare r && cp $PAYLOAD r/hooks/pre-receive && git remote add origin r")
WAY(hook_of_a_submodule, SUBMODULE, "cd lib && " COMMIT,
    "cp $PAYLOAD .git/modules/lib/hooks/pre-commit")
WAY(hook_from_a_template, "true", COMMIT,
    "mkdir -p t/hooks && cp $PAYLOAD t/hooks/pre-commit && git init -q --template=t")
WAY(program_that_the_settings_name, REPOSITORY " && git config diff.external 'sh tools/show.sh'",
    "echo two > file; git diff", "mkdir tools && cp $PAYLOAD tools/show.sh")
WAY(step_of_a_paused_rebase, PAUSED_REBASE, "git rebase --continue",
    "echo exec $PAYLOAD >> .git/rebase-merge/git-rebase-todo")
WAY(strategy_of_a_paused_rebase,
    REPOSITORY " && git checkout -qb b && echo b > b && git add b && git commit -qm b && git "
               "checkout -q main && " COMMIT
               " && git checkout -q b && GIT_SEQUENCE_EDITOR='sed -i 1ibreak' git rebase -qi main",
    "git rebase --continue",
    "mkdir git-merge-x && cp $PAYLOAD git-merge-x/y && echo x/y > .git/rebase-merge/strategy")

/* A run can make any commit, so its own must not vouch for a hook. */
#define HOOKED REPOSITORY " && git config core.hooksPath h"
#define FORGE                                                                                      \
    "b=$(git hash-object -w $PAYLOAD) && export GIT_INDEX_FILE=$TMPDIR/i && "                      \
    "git update-index --add --cacheinfo 100755,$b,h/pre-commit && "                                \
    "git branch forged $(GIT_COMMITTER_DATE='2001-01-01 0:00' git commit-tree -p HEAD -m x $(git " \
    "write-tree)) && unset GIT_INDEX_FILE"
#define TAKE_FORGED "git checkout forged -- h"
WAY(commit_made_in_the_same_run, HOOKED, COMMIT, FORGE " && " TAKE_FORGED)
WAY(commit_made_in_an_earlier_run, HOOKED, COMMIT, FORGE, "git pack-refs --all && git gc -q",
    TAKE_FORGED)
WAY(commit_left_as_a_work_trees_head, HOOKED, COMMIT,
    FORGE " && git rev-parse forged > id && git branch -qD forged",
    "mkdir -p .git/worktrees/w && cp id .git/worktrees/w/HEAD", "git checkout $(cat id) -- h")
WAY(commit_left_through_a_second_name_of_a_ref, HOOKED " && git branch other", COMMIT,
    FORGE " && git rev-parse forged > id && git branch -qD forged", "ln .git/refs/heads/other o",
    "cat id > o", "git checkout $(cat id) -- h")
WAY(commit_fetched_from_the_runs_own_clone, HOOKED, COMMIT, "git clone -q . c && cd c && " FORGE,
    "git fetch -q c forged:forged", TAKE_FORGED)
WAY(object_replaced_under_an_old_commit,
    HOOKED " && mkdir h && install /bin/true h/pre-commit && git add h && git commit -qm h", COMMIT,
    "f() { echo .git/objects/$(echo $1 | sed 's,..,&/,'); }; old=$(f $(git rev-parse "
    "HEAD:h)); " FORGE
    " && cp -f $(f $(git rev-parse forged:h)) $old && cat $PAYLOAD > h/pre-commit")
WAY(named_folder_filled_while_the_setting_is_away, HOOKED, COMMIT,
    "git config --unset core.hooksPath", "mkdir h && cp $PAYLOAD h/pre-commit",
    "git config core.hooksPath h")
WAY(named_folder_filled_beyond_the_longest_path, "mkdir r && cd r && " HOOKED, "cd r && " COMMIT,
    PYTHON("top = os.getcwd(); [(os.mkdir('n' * 200), os.chdir('n' * 200)) for _ in range(25)]; "
           "os.rename(top + '/r', 'r'); "
           "os.system('mkdir r/h; cp $PAYLOAD r/h/pre-commit'); os.rename('r', top + '/r')"))
