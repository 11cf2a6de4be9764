/* The way that one path shares with the last. */
#include <criterion/criterion.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "rules/match/names.h"

static struct name_trail trail;

/* A component's id is the offset of its end. */
static void lay(const char *path)
{
    const char *rest = path;
    struct name name;

    name_trail_follow(&trail, &rest, 0);
    while (name_next_component(&rest, &name))
        name_trail_extend(&trail, path, rest, (uint32_t)(rest - path));
}

static void expect_left(const char *path, const char *left)
{
    const char *rest = path;
    uint32_t id = name_trail_follow(&trail, &rest, 0);

    cr_expect_str_eq(rest, left);
    cr_expect_eq(id, rest - path);
}

Test(match_trail, only_whole_components_are_shared)
{
    expect_left("/home", "/home");
    lay("/home/ann/.ssh");
    expect_left("/home/ann/.ssh", "");
    expect_left("/home/ann/.ssh/config", "/config");
    expect_left("/home/ann", "");
    expect_left("/home/anna/.ssh", "/anna/.ssh");
    expect_left("/home/an", "/an");
    expect_left("/home/Ann", "/Ann");
    expect_left("/", "/");
    expect_left("", "");
    lay("/home/bob");
    expect_left("/home/bob/.ssh", "/.ssh");
    expect_left("/home/ann/.ssh", "/ann/.ssh");
}

Test(match_trail, a_long_path_is_shared_as_far_as_it_fits)
{
    for (int width = TRAIL_LENGTH - 5; width <= TRAIL_LENGTH; width++) {
        AUTO_FREE char *path = must_format("/a/%0*d/end", width, 0);

        lay(path);
        expect_left(path, width + 3 < TRAIL_LENGTH ? "/end" : path + 2);
    }
}
