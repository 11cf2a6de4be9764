/* The profile @gpu, in a /dev of the test's own. Another device stands for each driver's. */
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <unistd.h>

#include "tests/e2e/harness.h"

MOUNTING_SUITE(gpu);

#define NODES "nvidia0", "nvidiactl", "nvidia-uvm", "nvidia-modeset", "kfd", "dri/renderD128"

static void add_node(int real, const char *name)
{
    const char *path = formatted("/dev/%s", name);

    write_file(path, "");
    expect_number(mount(formatted("/proc/self/fd/%d", real), path, NULL, MS_BIND, NULL), 0);
}

/* They lie outside the test's folder, so that clearing that away cannot touch the real ones. */
static void make_devices(const char *driver)
{
    int null = open("/dev/null", O_PATH | O_CLOEXEC), card = open("/dev/full", O_PATH | O_CLOEXEC);
    int random = open("/dev/urandom", O_PATH | O_CLOEXEC), node = open(driver, O_PATH | O_CLOEXEC);

    expect_number(mount("tmpfs", "/dev", "tmpfs", 0, "mode=755"), 0);
    add_node(null, "null");
    add_node(random, "urandom");
    add_node(card, "dri/card0");
    for (const char *const *name = WORDS(NODES); *name; name++)
        add_node(node, *name);
}

static void expect_passed_on(unsigned long request)
{
    const char *line = "call openat AT_FDCWD /dev/nvidia-uvm O_RDWR , ioctl %1";

    expect_contains(supervised("--include gpu", "%s %lu buffer", line, request)->out, "3\n");
    expect_no_record("name=ioctl", "verdict=deny");
}

Test(gpu, the_nodes_open_and_their_requests_reach_the_driver)
{
    bool has_driver = access("/dev/fuse", R_OK | W_OK) == 0;

    make_devices(has_driver ? "/dev/fuse" : "/dev/zero");
    for (const char *const *name = WORDS(NODES); *name; name++) {
        expect_text(supervised("", "call openat AT_FDCWD /dev/%s O_RDWR", *name)->out, "EACCES\n");
        expect_text(supervised("--include gpu", "call openat AT_FDCWD /dev/%s O_RDWR", *name)->out,
                    "3\n");
    }
    expect_text(supervised("--include gpu", "ls /dev/dri; head -c1 /dev/dri/card0 | wc -c")->out,
                "card0\nrenderD128\n0\n");

    /* NVIDIA's card information, AMD's version and DRM's. */
    expect_passed_on(_IOWR('F', 200, long));
    expect_passed_on(_IOR('K', 1, long));
    expect_passed_on(_IOWR('d', 0, long));
    /* Unified memory and mode setting are in no listed family, so they pass only for a driver. */
    if (has_driver) {
        expect_passed_on(0x30000001);
        expect_passed_on(_IOWR('m', 0, long));
    }
    expect_number(umount2("/dev", MNT_DETACH), 0);
}

Test(gpu, it_holds_under_every_base_and_opens_no_more)
{
    for (const char *const *base = WORDS("default", "strict", "none"); *base; base++) {
        const char *explain = formatted("sysgate explain --base %s --include gpu", *base);

        expect_status(shell("%s write /dev/nvidia3", explain), 0);
        expect_status(shell("%s read /proc/driver/nvidia/params", explain), 0);
        expect_status(shell("%s read /sys/class/kfd/kfd/topology", explain), 0);
        expect_status(shell("%s delete /dev/kfd", explain), 1);
        expect_true(shell("%s write /dev/nvidia-caps/nvidia-cap1", explain)->status != 0);
    }
    expect_lacks(shell("sysgate check --include gpu 2>&1")->out, "warning:");
}
