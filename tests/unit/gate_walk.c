/* The walk and the gate, with this process as the caller, in a folder of its own. */
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/memory.h"
#include "supervisor/gate/gate.h"
#include "supervisor/gate/grants.h"
#include "supervisor/resolve/cache.h"
#include "supervisor/resolve/name.h"
#include "supervisor/resolve/view.h"
#include "supervisor/resolve/walk.h"
#include "tests/unit/match_fixture.h"

static char root[PATH_MAX];
static struct file_space files;
static struct thread caller;
static struct resolved_path resolved;
static struct self_protection *guard;
static struct gate gate;
static struct inquiry inquiry = {&gate, &caller, .never_asks = true};

static void set_up(void)
{
    static const char *const links[][2] = {{"d", "to-d"},
                                           {"d/e", "to-e"},
                                           {"../f", "d/e/to-f"},
                                           {"loop", "loop"},
                                           {"gone", "dangling"}};
    char made[] = "/tmp/sysgate-walk-XXXXXX";

    cr_assert(mkdtemp(made) && realpath(made, root) && chdir(root) == 0);
    cr_assert(file_make_folders("d/e", 0700) == 0 && mknod("d/f", S_IFREG | 0600, 0) == 0);
    for (size_t i = 0; i < COUNT_OF(links); i++)
        cr_assert_eq(symlink(links[i][0], links[i][1]), 0);
    fixture.workspace = root;
    files = (struct file_space){.views = views_create(), .caches = caches_create()};
    caller = (struct thread){getpid(), getpid(), .proc = open("/proc/self", O_PATH | O_CLOEXEC)};
    resolved = RESOLVED_PATH_EMPTY;
}

static void tear_down(void)
{
    inquiry_clear(&inquiry);
    resolved_clear(&resolved);
    if (guard)
        self_protection_free(guard);
    views_destroy(files.views);
    caches_destroy(files.caches);
    fixture_clear();
    folder_remove(root);
}

TestSuite(walk, .init = set_up, .fini = tear_down);
TestSuite(gate, .init = set_up, .fini = tear_down);

static int walk_to(const char *text, unsigned flags, unsigned resolve)
{
    resolved_clear(&resolved);
    return walk_once(&files, &caller, &(struct route){AT_FDCWD, text, flags, resolve}, &resolved);
}

static const char *in_root(const char *path)
{
    return text_after(path, root) ?: "outside";
}

Test(walk, ends_where_the_kernel_does_or_with_its_error)
{
    static const char *const parts[] = {"d",    "e",        "f",  "to-d", "to-e", "to-f",
                                        "loop", "dangling", "..", ".",    ""};
    static const unsigned limits[] = {0, 0, RESOLVE_NO_SYMLINKS, RESOLVE_BENEATH, RESOLVE_IN_ROOT};

    random_seed(1);
    for (int i = 0; i < 5000; i++) {
        AUTO_BUFFER struct buffer text = {0};
        bool follows = random_below(2);
        unsigned resolve = RANDOM_OF(limits);
        struct stat status;

        buffer_add_text(&text, "d/..");
        for (size_t count = 1 + random_below(4); count > 0; count--)
            buffer_format(&text, "/%s", RANDOM_OF(parts));

        int result = walk_to(text.data, follows ? WALK_FOLLOW : 0, resolve);
        AUTO_CLOSE int fd = -EAGAIN; /* which a rename anywhere gives a confined ".." */
        while (fd == -EAGAIN)
            fd = open_resolving(AT_FDCWD, text.data, O_PATH | (follows ? 0 : O_NOFOLLOW), 0,
                                resolve);
        cr_assert_eq(result, fd < 0 ? fd : 0, "%s, %d, %#x: %d", text.data, follows, resolve,
                     result);
        if (fd < 0)
            continue;
        cr_assert(fstat(fd, &status) == 0 && same_file(&status, &resolved.status), "%s", text.data);
        cr_assert(lstat(resolved_text(&resolved), &status) == 0 &&
                      same_file(&status, &resolved.status),
                  "%s", text.data);
    }
}

Test(walk, keeps_the_name_that_the_file_had_at_each_link)
{
    cr_assert_eq(walk_to("to-e/to-f", WALK_FOLLOW, 0), 0);
    cr_assert_str_eq(in_root(resolved_text(&resolved)), "/d/f");

    const char *first = resolved.aliases.data, *second = first + strlen(first) + 1;
    cr_assert_str_eq(in_root(first), "/to-e/to-f");
    cr_assert_str_eq(in_root(second), "/d/e/to-f");
}

Test(walk, names_what_is_missing)
{
    cr_assert_eq(walk_to("to-d/x/y", WALK_FOLLOW, 0), -ENOENT);
    cr_assert_str_eq(in_root(resolved_text(&resolved)), "/d/x/y");
    cr_assert_eq(walk_to("dangling", WALK_FOLLOW | WALK_CREATE, 0), 0);
    cr_assert_str_eq(in_root(resolved_text(&resolved)), "/gone");
    cr_assert_eq(resolved.missing, -ENOENT);
}

Test(walk, a_rewrite_holds_only_in_its_own_space)
{
    const struct file_space other = {.views = views_create(), .caches = files.caches};

    views_add(other.views, &(struct view){must_format("%s/new", root), must_format("%s/d", root),
                                          TARGET_PATH, "user:1"});
    cr_assert_eq(
        walk_once(&other, &caller, &(struct route){AT_FDCWD, "new/f", WALK_FOLLOW, 0}, &resolved),
        0);
    cr_assert_str_eq(in_root(resolved_text(&resolved)), "/d/f");
    cr_assert_eq(walk_to("new/f", WALK_FOLLOW, 0), -ENOENT);
    views_destroy(other.views);
}

static void open_gate(bool observing)
{
    AUTO_FREE char *kept = must_format("%s/d/e/kept", root);

    RULES("allow write .", "deny write d/shut");
    setenv("XDG_STATE_HOME", "/nonexistent", true);
    fixture.ruleset.named_workspace = root;
    guard = self_protection_create(&fixture.ruleset, NULL);
    self_protection_keep(guard, kept, "a kept file");
    gate = (struct gate){&fixture.ruleset,       fixture.policy, .guard = guard,
                         .observing = observing, .files = files, .grants = grants_create()};
}

static int pass(enum kind kind, const char *text, unsigned acts)
{
    inquiry_clear(&inquiry);
    cr_assert_eq(walk_to(text, WALK_FOLLOW | WALK_CREATE, 0), 0);
    return gate_path(&inquiry, kind, &resolved, acts);
}

Test(gate, a_decision_becomes_a_result_a_record_and_a_remedy)
{
    open_gate(false);
    cr_assert_eq(pass(KIND_WRITE, "to-d/new", ACT_OPENS), 0);
    cr_assert_str_eq(inquiry.record.rule, "user:1");
    cr_assert_eq(pass(KIND_WRITE, "to-d/shut", ACT_OPENS), -EACCES);
    cr_assert_str_eq(inquiry.record.verdict, "deny");
    cr_assert_str_eq(inquiry.record.rule, "user:2");
    cr_assert_str_eq(in_root(inquiry.subject), "/d/shut");
    cr_assert_not_null(inquiry.remedy);
}

Test(gate, a_folder_above_what_is_protected_can_be_written_but_not_moved)
{
    open_gate(false);
    cr_assert_eq(pass(KIND_WRITE, "d/e", ACT_FOLDER), 0);
    cr_assert_eq(pass(KIND_WRITE, "d/e", ACT_NAMES), -EACCES);
    cr_assert_str_eq(inquiry.record.reason, "a kept file");
    cr_assert_null(inquiry.remedy);
}

Test(gate, observing_lets_a_rules_denial_through_and_not_self_protections)
{
    open_gate(true);
    cr_assert_eq(pass(KIND_WRITE, "d/shut", ACT_OPENS), 0);
    cr_assert_str_eq(inquiry.record.would, "deny");
    cr_assert_eq(pass(KIND_WRITE, "d/e/kept", ACT_OPENS), -EACCES);
    cr_assert_str_eq(inquiry.record.rule, RULE_PROTECTED);
}
