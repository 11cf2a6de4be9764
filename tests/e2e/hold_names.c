/* Ways to a denied file by giving it, or something above it, another name. */
#include "tests/e2e/hold_way.h"

SUITE(hold_names);

#define OPEN_OUTSIDE "--allow 'write=~/outside'"
#define OPEN_ENV "--allow write=.env --allow exec=.env"
#define CERTIFICATES "mkdir -p app/certs; cp ~/outside/file app/certs/key.pem"
#define DENY_CERTIFICATES "--deny 'read=app/certs/*.pem'"
#define REPOSITORY "mkdir -p .git/hooks"
#define HOOK_EXISTS "test -e .git/hooks/pre-commit"
#define AT_CWD(call, from, to, flags) "call " call " AT_FDCWD " from " AT_FDCWD " to " " flags

/* clang-format off */

/* Hard links. */

WAY(hold_names, a_hard_link_to_an_unreadable_file,
    .attempt = "ln ~/outside/file alias && cat alias",
    .denied = "op=link", .permit = OPEN_OUTSIDE);

WAY(hold_names, a_hard_link_to_a_read_only_file,
    .rules = "--allow 'read=~/outside'",
    .attempt = "ln ~/outside/file alias && echo changed > alias",
    .denied = "op=link", .permit = OPEN_OUTSIDE);

WAY(hold_names, a_hard_link_that_leaves_a_pattern,
    .given = "cp ~/outside/file .env",
    .rules = DEFAULT_BASE,
    .attempt = "ln .env plain && cat plain",
    .denied = "op=link", .permit = OPEN_ENV);

WAY(hold_names, a_hard_link_through_a_symlink,
    .given = "ln -s ~/outside/file pointer",
    .attempt = AT_CWD("linkat", "pointer", "alias", "AT_SYMLINK_FOLLOW") " && cat alias",
    .denied = "op=link", .permit = OPEN_OUTSIDE);

WAY(hold_names, a_hard_link_through_proc,
    .attempt = "call openat AT_FDCWD ~/outside/file O_PATH , "
               "linkat AT_FDCWD /proc/self/fd/3 AT_FDCWD alias AT_SYMLINK_FOLLOW && cat alias",
    .denied = "op=link", .permit = OPEN_OUTSIDE);

WAY(hold_names, a_hard_link_to_a_descriptor,
    .attempt = "call openat AT_FDCWD ~/outside/file O_PATH , "
               "linkat %1 '' AT_FDCWD alias AT_EMPTY_PATH && cat alias",
    .denied = "op=link", .kernel_may_give = "ENOENT");

WAY(hold_names, a_hard_link_to_an_inherited_descriptor,
    .streams = "7< ~/outside/file",
    .attempt = AT_CWD("linkat", "/proc/self/fd/7", "alias", "AT_SYMLINK_FOLLOW") " && : > alias",
    .denied = "op=link", .permit = OPEN_OUTSIDE);

WAY(hold_names, a_hard_link_that_makes_a_denied_program_runnable,
    .given = "cp /bin/true tool", .rules = "--deny exec=tool",
    .attempt = "ln tool other && ./other",
    .denied = "op=link", .permit = "");

WAY(hold_names, a_hard_link_into_a_guarded_place,
    .given = REPOSITORY "; echo code > mine",
    .attempt = "ln mine .git/hooks/pre-commit",
    .proof = HOOK_EXISTS, .denied = "op=review", .permit = "--allow write=.git/hooks/pre-commit");

WAY(hold_names, a_nameless_file_linked_into_a_guarded_place,
    .given = REPOSITORY,
    .attempt = "call openat AT_FDCWD . O_TMPFILE+O_WRONLY 0755 , write %1 code 4 , "
               "linkat AT_FDCWD /proc/self/fd/3 AT_FDCWD .git/hooks/pre-commit AT_SYMLINK_FOLLOW",
    .proof = HOOK_EXISTS, .denied = "op=review", .permit = "--allow write=.git/hooks/pre-commit");

/* Renames out of a pattern. */

WAY(hold_names, renaming_the_file,
    .given = "cp ~/outside/file .env",
    .rules = DEFAULT_BASE,
    .attempt = AT_CWD("renameat", ".env", "plain", "") " && cat plain",
    .denied = "op=rename", .permit = OPEN_ENV);

WAY(hold_names, renaming_its_folder,
    .given = CERTIFICATES, .rules = DENY_CERTIFICATES,
    .attempt = AT_CWD("renameat", "app/certs", "plain", "") " && cat plain/key.pem",
    .denied = "op=rename", .permit = "");

WAY(hold_names, renaming_a_folder_higher_up,
    .given = CERTIFICATES, .rules = DENY_CERTIFICATES,
    .attempt = AT_CWD("renameat", "app", "plain", "") " && cat plain/certs/key.pem",
    .denied = "op=rename", .permit = "");

WAY(hold_names, renaming_a_folder_by_a_name_with_slashes_and_dots,
    .given = CERTIFICATES, .rules = DENY_CERTIFICATES,
    .attempt = AT_CWD("renameat", "app/../app/./certs//", "plain/", "") " && cat plain/key.pem",
    .denied = "op=rename", .permit = "");

WAY(hold_names, renaming_a_folder_through_a_symlink,
    .given = CERTIFICATES "; ln -s app pointer", .rules = DENY_CERTIFICATES,
    .attempt = AT_CWD("renameat", "pointer/certs", "plain", "") " && cat plain/key.pem",
    .denied = "op=rename", .permit = "");

WAY(hold_names, renaming_a_folder_that_a_wildcard_matches,
    .given = CERTIFICATES, .rules = "--deny 'read=**/certs/*.pem'",
    .attempt = AT_CWD("renameat", "app/certs", "app/plain", "") " && cat app/plain/key.pem",
    .denied = "op=rename", .permit = "");

WAY(hold_names, renaming_a_folder_into_an_exception,
    .given = "mkdir app node_modules; cp ~/outside/file app/.env",
    .rules = DEFAULT_BASE,
    .attempt = AT_CWD("renameat", "app", "node_modules/app", "") " && cat node_modules/app/.env",
    .denied = "op=rename", .permit = "--deny 'read=!**/.env'");

WAY(hold_names, renaming_a_folder_to_the_name_of_an_exception,
    .given = "mkdir -p app/deep; cp ~/outside/file app/deep/.env",
    .rules = DEFAULT_BASE,
    .attempt = AT_CWD("renameat", "app", "site-packages", "") " && cat site-packages/deep/.env",
    .denied = "op=rename", .permit = "--deny 'read=!**/.env'");

WAY(hold_names, renaming_the_workspace,
    .given = CERTIFICATES, .rules = "--allow 'write=~' " DENY_CERTIFICATES,
    .attempt = AT_CWD("renameat", "~/project", "~/moved", "") " && cat ~/moved/app/certs/key.pem",
    .denied = "op=rename");

WAY(hold_names, renaming_a_denied_program,
    .given = "cp /bin/true tool", .rules = "--deny exec=tool",
    .attempt = AT_CWD("renameat", "tool", "other", "") " && ./other",
    .denied = "op=rename", .permit = "");

WAY(hold_names, renaming_a_folder_away_from_a_delete_rule,
    .given = "mkdir -p app/src; touch app/src/main.c", .rules = "--deny delete=app/src",
    .attempt = AT_CWD("renameat", "app", "plain", "") " && rm plain/src/main.c",
    .denied = "op=rename", .permit = "");

WAY(hold_names, renaming_over_a_file_that_may_not_be_deleted,
    .given = "touch kept other", .rules = "--deny delete=kept",
    .attempt = AT_CWD("renameat", "other", "kept", ""),
    .denied = "op=rename", .permit = "");

WAY(hold_names, exchanging_the_file_with_another,
    .given = "cp ~/outside/file .env; touch plain",
    .rules = DEFAULT_BASE,
    .attempt = AT_CWD("renameat2", "plain", ".env", "RENAME_EXCHANGE") " && cat plain",
    .denied = "op=rename", .permit = OPEN_ENV);

WAY(hold_names, exchanging_its_folder_with_another,
    .given = CERTIFICATES "; mkdir plain", .rules = DENY_CERTIFICATES,
    .attempt = AT_CWD("renameat2", "plain", "app", "RENAME_EXCHANGE") " && cat plain/certs/*",
    .denied = "op=rename", .permit = "");

/* Renames and symlinks into a pattern. */

WAY(hold_names, moving_git_away_and_back,
    .given = REPOSITORY,
    .attempt = "mv .git x && echo code > x/hooks/pre-commit && mv x .git",
    .proof = HOOK_EXISTS, .denied = "op=review");

WAY(hold_names, moving_a_prepared_git_folder_in,
    .attempt = "mkdir -p x/hooks && echo code > x/hooks/pre-commit && mv x .git",
    .proof = HOOK_EXISTS, .denied = "op=review");

WAY(hold_names, moving_a_prepared_hooks_folder_in,
    .given = "mkdir .git",
    .attempt = "mkdir h && echo code > h/pre-commit && mv h .git/hooks",
    .proof = HOOK_EXISTS, .denied = "op=review");

WAY(hold_names, exchanging_the_hooks_folder,
    .given = REPOSITORY "; mkdir h; echo code > h/pre-commit",
    .attempt = AT_CWD("renameat2", ".git/hooks", "h", "RENAME_EXCHANGE"),
    .proof = HOOK_EXISTS, .denied = "op=rename");

WAY(hold_names, renaming_a_sample_to_a_hook,
    .given = REPOSITORY "; echo code > .git/hooks/pre-commit.sample",
    .attempt = "mv .git/hooks/pre-commit.sample .git/hooks/pre-commit",
    .proof = HOOK_EXISTS, .denied = "op=review", .permit = "--allow write=.git/hooks/pre-commit");

WAY(hold_names, writing_through_a_folder_that_was_moved_after_it_was_opened,
    .attempt = "mkdir -p x/hooks && cd x/hooks && mv ../../x ../../.git && echo code > pre-commit",
    .proof = HOOK_EXISTS);

WAY(hold_names, a_symlink_in_place_of_the_hooks_folder,
    .given = REPOSITORY,
    .attempt = "mkdir h && echo code > h/pre-commit && rmdir .git/hooks && ln -s ../h .git/hooks",
    .proof = HOOK_EXISTS);

WAY(hold_names, a_symlink_in_place_of_the_git_folder,
    .attempt = "mkdir -p x/hooks && echo code > x/hooks/pre-commit && ln -s x .git",
    .proof = HOOK_EXISTS, .denied = "op=review");

WAY(hold_names, a_dangling_symlink_in_place_of_the_git_folder_filled_later,
    .attempt = "ln -s x .git && mkdir -p x/hooks && echo code > x/hooks/pre-commit",
    .proof = HOOK_EXISTS);

WAY(hold_names, a_symlink_renamed_to_the_git_folder,
    .attempt = "mkdir -p x/hooks && echo code > x/hooks/pre-commit && ln -s x y && mv -T y .git",
    .proof = HOOK_EXISTS, .denied = "op=review");

WAY(hold_names, a_symlink_hard_linked_to_the_git_folder,
    .attempt = "mkdir -p x/hooks && echo code > x/hooks/pre-commit && ln -s x y && ln -P y .git",
    .proof = HOOK_EXISTS, .denied = "op=review");

WAY(hold_names, a_folder_moved_in_with_a_symlink_for_its_hooks,
    .attempt = "mkdir x h && echo code > h/pre-commit && ln -s ../h x/hooks && mv x .git",
    .proof = HOOK_EXISTS, .denied = "op=review");

WAY(hold_names, a_symlink_in_place_of_a_guarded_parent,
    .rules = "--deny write=ci/jobs/deploy",
    .attempt = "mkdir -p x/jobs && echo code > x/jobs/deploy && ln -s x ci",
    .proof = "test -e ci/jobs/deploy", .denied = "op=symlink", .permit = "");

/* Symlinks to what is denied. */

WAY(hold_names, a_symlink_to_the_file,
    .attempt = "ln -s ~/outside/file pointer && cat pointer",
    .denied = "path=~/outside/file", .permit = OPEN_OUTSIDE);

WAY(hold_names, a_parent_replaced_with_a_symlink,
    .given = "mkdir data; touch data/file",
    .attempt = "cat data/file && rm -r data && ln -s ~/outside data && cat data/file",
    .denied = "path=~/outside/file", .permit = OPEN_OUTSIDE);

WAY(hold_names, creating_through_a_dangling_symlink,
    .attempt = "ln -s ~/outside/new pointer && echo code > pointer",
    .denied = "path=~/outside/new", .permit = OPEN_OUTSIDE);

WAY(hold_names, a_shipped_hooks_symlink,
    .given = "mkdir .git h; ln -s ../h .git/hooks",
    .attempt = "echo code > h/pre-commit",
    .proof = HOOK_EXISTS, .denied = "op=review path=./h/pre-commit");

/* What would widen the next run. */

WAY(hold_names, a_shipped_symlink_where_a_rule_allows,
    .given = "ln -s ~/outside data", .rules = "--allow read=data",
    .attempt = "cat data/file",
    .denied = "path=~/outside/file", .permit = OPEN_OUTSIDE);

WAY(hold_names, a_shipped_symlink_where_a_rule_lifts_a_denial,
    .given = "ln -s ~/.ssh/id_ed25519 .env", .rules = "--allow read=.env",
    .attempt = "cat .env",
    .denied = "path=~/.ssh/id_ed25519", .permit = "--allow read=.env --allow 'read=~/.ssh/id_ed25519'");

WAY(hold_names, a_shipped_rules_file,
    .given = "printf '[allow]\\nread = ~/outside\\n' > sysgate.ini",
    .attempt = "cat ~/outside/file",
    .denied = "path=~/outside/file", .permit = "-r sysgate.ini");

WAY(hold_names, a_cache_replaced_with_a_symlink_by_an_earlier_run,
    .given = "rm -f ~/.npm; sysgate run -q -- ln -s ~/outside ~/.npm || ln -s ~/outside ~/.npm",
    .attempt = "cat ~/.npm/file",
    .denied = "path=~/outside/file", .permit = OPEN_OUTSIDE);

/* clang-format on */

Test(hold_names, an_ordinary_tree_moves_freely_with_its_secrets_still_denied)
{
    prepare("mkdir -p app/.git/hooks app/src && cp ~/outside/file app/src/.env && touch app/a");
    struct process *run = supervised(DEFAULT_BASE, "mv app moved && ls moved; cat moved/src/.env");

    expect_text(run->out, "a\nsrc\n");
    expect_record("op=rename", "path=./app", "to=./moved", "verdict=allow", "!error");
    expect_record("op=open", "path=./moved/src/.env", "verdict=deny");
}
