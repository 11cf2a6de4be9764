/* Small disks for a test to fill. */
#include "tests/e2e/disks.h"

#include <sched.h>
#include <sys/mount.h>
#include <sys/statvfs.h>

#include "base/array.h"
#include "tests/e2e/harness_internal.h"

static const char *mounted[4];
static size_t mount_count;

void mount_disk(const char *folder, const char *options)
{
    if (mount_count == 0) {
        must_succeed(unshare(CLONE_NEWNS), "make a mount namespace");
        must_succeed(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL), "make the mounts private");
    }
    if (mount_count == COUNT_OF(mounted))
        give_up("too many disks");
    folder = mounted[mount_count++] = absolute(folder);
    prepare("mkdir -p %s", folder);
    must_succeed(mount("tmpfs", folder, "tmpfs", 0, formatted("mode=755,%s", options)),
                 "mount a small disk");
}

void work_on_disk(const char *options, bool with_state)
{
    mount_disk(with_state ? folders.home : folders.workspace, options);
    prepare("mkdir -p %s", folders.workspace);
    must_succeed(chdir(folders.workspace), "enter the workspace");
}

void fill_disk(const char *file)
{
    expect_contains(shell("cat /dev/zero >>%s", file)->err, "No space left");
}

long free_kilobytes(void)
{
    struct statvfs disk;

    must_succeed(statvfs(".", &disk), "measure the disk");
    return (long)(disk.f_bavail * disk.f_frsize / 1024);
}

void disks_tear_down(void)
{
    must_succeed(chdir("/"), "leave the disks");
    while (mount_count)
        umount2(mounted[--mount_count], MNT_DETACH);
    harness_tear_down();
}
