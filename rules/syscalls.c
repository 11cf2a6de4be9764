/* The names of system calls, and of their groups. */
#include "rules/syscalls.h"

#include <pthread.h>
#include <seccomp.h>

#include "base/array.h"
#include "base/text.h"
#include "rules/match/glob.h"
#include "rules/match/pattern.h"

/* The calls up to NR_LAST_KNOWN that libseccomp 2.5 may not know, in order. */
static const char *const newest[] = {
    "cachestat",         "fchmodat2",         "map_shadow_stack", "futex_wake",
    "futex_wait",        "futex_requeue",     "statmount",        "listmount",
    "lsm_get_self_attr", "lsm_set_self_attr", "lsm_list_modules", "mseal",
    "setxattrat",        "getxattrat",        "listxattrat",      "removexattrat",
    "open_tree_attr",    "file_getattr",      "file_setattr",
};

enum {
    FIRST_NEWEST = SYSCALL_COUNT - COUNT_OF(newest)
};

static const char vital[] = "exit exit_group rt_sigreturn restart_syscall";

static const char *names[SYSCALL_COUNT];

static void gather_names(void)
{
    for (int number = 0; number < FIRST_NEWEST; number++)
        names[number] = seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, number);
    memcpy(names + FIRST_NEWEST, newest, sizeof newest);
}

const char *syscall_name(int number)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, gather_names);
    return number >= 0 && number < SYSCALL_COUNT ? names[number] : NULL;
}

static const char *suggest(const char *typed)
{
    const char *known[SYSCALL_COUNT];
    const char *longer = NULL;
    size_t count = 0;

    for (int number = 0; number < SYSCALL_COUNT; number++)
        if (syscall_name(number))
            known[count++] = syscall_name(number);
    for (size_t i = 0; i < count && !longer; i++)
        if (text_after(known[i], typed))
            longer = known[i];
    for (const struct syscall_group *group = syscall_groups; group->name; group++)
        if (text_equal(group->name + 1, typed))
            return group->name;

    const char *near = text_suggest(typed, known, count);
    return near ? near : longer;
}

int syscall_parse(const char *name, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(newest); i++)
        if (text_equal(name, newest[i]))
            return FIRST_NEWEST + (int)i;

    int number = seccomp_syscall_resolve_name(name);
    if (number != __NR_SCMP_ERROR)
        return syscall_name(number) ? number : SYSCALL_ELSEWHERE;

    const char *meant = suggest(name);
    if (meant)
        return error_set(error, EINVAL, "unknown system call '%.60s'; did you mean '%s'?", name,
                         meant);
    return error_set(error, EINVAL, "unknown system call '%.60s'; syscalls(2) lists the names",
                     name);
}

int syscall_group_parse(const char *name, const struct syscall_group **out, struct error *error)
{
    AUTO_BUFFER struct buffer list = {0};

    for (const struct syscall_group *group = syscall_groups; group->name; group++) {
        if (text_equal(group->name, name)) {
            *out = group;
            return 0;
        }
        buffer_format(&list, "%s%s",
                      !list.length    ? ""
                      : group[1].name ? ", "
                                      : " or ",
                      group->name);
    }
    return error_set(error, EINVAL, "unknown group '%.60s'; use %s", name, buffer_text(&list));
}

static bool is_listed(const char *list, const char *name)
{
    size_t length = strlen(name);

    for (const char *at = list; length && (at = strstr(at, name)); at += length)
        if ((at == list || at[-1] == ' ') && (!at[length] || at[length] == ' '))
            return true;
    return false;
}

bool syscall_group_has(const struct syscall_group *group, const char *name)
{
    return is_listed(group->members, name);
}

bool syscall_is_vital(const char *name)
{
    return is_listed(vital, name);
}

/* Returns a call that the glob fits: one with no objection, if there is any. */
static int find_fitting(const char *glob, const char *(*objection)(int number), struct error *error)
{
    int found = -1;

    for (int number = 0; number < SYSCALL_COUNT; number++) {
        const char *name = syscall_name(number);

        if (!name || !glob_match(glob, name, strlen(name)))
            continue;
        if (!objection(number))
            return number;
        if (found < 0)
            found = number;
    }
    return found < 0 ? error_set(error, EINVAL, "'%.60s' matches no system call", glob) : found;
}

static int check_step(const struct pattern_step *step, const char *(*objection)(int number),
                      struct error *error)
{
    int number = step->type == STEP_LITERAL ? syscall_parse(step->text, error)
                                            : find_fitting(step->text, objection, error);

    if (number < 0)
        return number;
    if (number == SYSCALL_ELSEWHERE || !objection(number))
        return 0;
    return error_set(error, EINVAL, "no rule has a say on %s: %s", syscall_name(number),
                     objection(number));
}

int syscall_check_pattern(const char *text, const char *(*objection)(int number),
                          struct error *error)
{
    AUTO_PATTERN struct pattern pattern = {0};
    const struct syscall_group *group;
    struct form form;

    if (*text == '@')
        return syscall_group_parse(text, &group, error);

    int result = pattern_parse_word(&pattern, text, error);
    while (result == 0 && pattern_next_form(&pattern, &form))
        result = check_step(&form.steps[0], objection, error);
    return result;
}
