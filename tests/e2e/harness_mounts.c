/* What a test of a mounting suite can mount. */
#include "tests/e2e/harness_internal.h"

#include <linux/capability.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/array.h"

static const char *drives; /* that scripts/run-tests has mounted, or NULL */
static const char **points;
static size_t point_count;

void harness_set_up_mounting(void)
{
    require_namespace();
    must_succeed(mount("none", "/", NULL, MS_REC | MS_PRIVATE, NULL), "keep mounts to itself");
    drives = getenv("SYSGATE_CASELESS") ? must_copy(getenv("SYSGATE_CASELESS")) : NULL;
    harness_set_up();
}

void harness_tear_down_mounting(void)
{
    must_succeed(chdir("/"), "leave the mounts");
    while (point_count)
        umount2(points[--point_count], MNT_DETACH);
    harness_tear_down();
}

static const char *make_point(const char *path)
{
    if (!exists(path))
        prepare("mkdir -p '%s'", absolute(path));
    points = array_grow(points, point_count, sizeof *points);
    return points[point_count++] = absolute(path);
}

/* The working directory may be what has just been covered. */
static void return_to_workspace(void)
{
    must_succeed(chdir(folders.workspace), "enter the workspace");
}

void mount_bound(const char *source, const char *path)
{
    must_succeed(mount(absolute(source), make_point(path), NULL, MS_BIND, NULL), "bind a folder");
    return_to_workspace();
}

/* The test may mount in its namespace, and a program that it starts must be handed that right. */
static void pass_on_right_to_mount(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[2] = {0};

    syscall(SYS_capget, &header, sets);
    sets[0].inheritable = 1 << CAP_SYS_ADMIN;
    syscall(SYS_capset, &header, sets);
    prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_SYS_ADMIN, 0, 0);
}

static void mount_own_ntfs(const char *path)
{
    const char *image = formatted("%s/ntfs%zu.image", folders.root, point_count);
    const char *point = make_point(path);
    int status = -1;

    prepare("truncate -s 32M %1$s && mkntfs -qFf %1$s", image);
    pid_t child = must_succeed(fork(), "fork");
    if (child == 0) {
        pass_on_right_to_mount();
        execlp("lowntfs-3g", "lowntfs-3g", "-o", "ignore_case,no_def_opts,silent", image, point,
               NULL);
        _exit(127);
    }
    if (waitpid(child, &status, 0) < 0 || status != 0)
        give_up("cannot mount NTFS; that needs ntfs-3g, and /dev/fuse open to this user");
    return_to_workspace();
}

void mount_caseless(const char *type, const char *path)
{
    char *folder = drives ? must_format("%s/%s/XXXXXX", drives, type) : NULL;

    if (!folder)
        mount_own_ntfs(path);
    else if (mkdtemp(folder))
        mount_bound(folder, path);
    else
        give_up("cannot make %s: %s", folder, strerror(errno));
}
