/* What an exec was permitted to load, and whether that is what it did load. */
#include "supervisor/calls/exec/plan.h"

#include <fcntl.h>

#include "base/array.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/mutex.h"
#include "base/string_list.h"
#include "base/text.h"
#include "supervisor/resolve/cache.h"
#include "supervisor/resolve/name.h"
#include "supervisor/tracee/maps.h"

enum {
    MOST_KEPT = 64
};

struct kept_plans {
    pthread_mutex_t lock;
    struct stat images[MOST_KEPT];
    size_t count;
};

struct plan *plan_create(void)
{
    struct plan *plan = must_allocate(1, sizeof *plan);

    plan->image = plan->loader = plan->cwd = plan->loaded = RESOLVED_PATH_EMPTY;
    return plan;
}

char **plan_list(struct buffer *store, const struct buffer *words)
{
    buffer_add(store, words->data, words->length);
    return string_list_words(store);
}

void plan_free(struct plan *plan)
{
    buffer_free(&plan->replacement);
    free(plan->replaced);
    buffer_free(&plan->given);
    buffer_free(&plan->arguments);
    resolved_clear(&plan->image);
    resolved_clear(&plan->loader);
    resolved_clear(&plan->cwd);
    resolved_clear(&plan->loaded);
    free(plan->script);
    free(plan->agent_name);
    free(plan->agent_file);
    buffer_free(&plan->hooks);
    buffer_free(&plan->withheld);
    free(plan->argv);
    free(plan);
}

/*
 * The same path will do as well as the same file, since rules go by path: a build may have replaced
 * the program meanwhile, and some file systems show other device numbers in a process's map.
 */
static bool is_planned(const struct caches *caches, const struct resolved_path *planned,
                       const struct stat *status, const char *path)
{
    AUTO_BUFFER struct buffer known = {0};

    if (!planned->path.length)
        return false;
    if (same_file(&planned->status, status))
        return true;
    cache_kernel_path(caches, planned, &known);
    return !planned->nameless && text_equal(buffer_text(&known), path);
}

/* The kernel opens the loader by name too, so that could have been swapped as well. */
static bool maps_are_planned(const struct caches *caches, const struct plan *plan, int proc)
{
    AUTO_MAPS struct maps maps = {0};

    if (maps_read(proc, &maps) < 0)
        return false;
    for (const struct mapping *each = maps.items; each < maps.items + maps.count; each++) {
        const struct stat status = {.st_dev = each->device, .st_ino = each->inode};

        if (each->inode && !is_planned(caches, &plan->image, &status, each->path) &&
            !is_planned(caches, &plan->loader, &status, each->path))
            return false;
    }
    return true;
}

const char *plan_check(const struct caches *caches, struct plan *plan, int proc)
{
    AUTO_BUFFER struct buffer arguments = {0};
    AUTO_BUFFER struct buffer loaded = {0};
    int exe = openat(proc, "exe", O_RDONLY | O_CLOEXEC);

    if (exe < 0)
        return "what it loaded could not be checked, so the process was killed";
    resolved_adopt(caches, &plan->loaded, exe);
    cache_kernel_path(caches, &plan->loaded, &loaded);
    if (!is_planned(caches, &plan->image, &plan->loaded.status, buffer_text(&loaded)) ||
        !maps_are_planned(caches, plan, proc))
        return "the program was swapped after it had been judged, so the process was killed";
    if (file_read(proc, "cmdline", &arguments) < 0 || arguments.length != plan->arguments.length ||
        memcmp(buffer_text(&arguments), plan->arguments.data, arguments.length) != 0)
        return "the arguments were swapped after they had been judged, so the process was killed";
    return NULL;
}

struct kept_plans *kept_plans_create(void)
{
    struct kept_plans *kept = must_allocate(1, sizeof *kept);

    pthread_mutex_init(&kept->lock, NULL);
    return kept;
}

void plan_keep(struct kept_plans *kept, const struct plan *plan)
{
    HOLD(&kept->lock);

    kept->images[kept->count++ % MOST_KEPT] = plan->image.status;
}

bool plan_was_made_for(struct kept_plans *kept, const struct stat *image)
{
    HOLD(&kept->lock);

    for (size_t i = 0; i < MOST_KEPT; i++)
        if (same_file(&kept->images[i], image))
            return true;
    return false;
}
