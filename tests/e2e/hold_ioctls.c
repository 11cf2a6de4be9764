/* Only ioctls that are known to be harmless reach a file system. */
#include <linux/btrfs.h>
#include <linux/f2fs.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/array.h"
#include "tests/e2e/hold_way.h"

SUITE(hold_ioctls);

#define ON(path) "call openat AT_FDCWD " path " O_RDONLY , ioctl %%1 %lu buffer"

static const unsigned long changing[] = {
    BTRFS_IOC_SUBVOL_CREATE,
    BTRFS_IOC_SNAP_DESTROY_V2,
    BTRFS_IOC_SUBVOL_SETFLAGS,
    BTRFS_IOC_SET_RECEIVED_SUBVOL,
    BTRFS_IOC_DEFRAG,
    BTRFS_IOC_DEFRAG_RANGE,
    _IO(BTRFS_IOCTL_MAGIC, 200), /* one that does not exist yet */
    FIDEDUPERANGE,
    FS_IOC_SETFSLABEL,
    FS_IOC_ADD_ENCRYPTION_KEY,
    FS_IOC_GET_ENCRYPTION_PWSALT,
    FITRIM,
    F2FS_IOC_SET_PIN_FILE,
    F2FS_IOC_RELEASE_COMPRESS_BLOCKS,
    _IO('f', 9),                        /* ext4: migrate */
    _IO('f', 12),                       /* ext4: allocate delayed blocks */
    _IOWR('X', 109, char[192]),         /* XFS: swap extents */
    _IOW(0x83, 2, long),                /* ZFS: DOS flags */
    _IOW(0x97, 2, char[40]),            /* Ceph: layout */
    _IOW(0xbc, 16, char[32]),           /* bcachefs: make a subvolume */
    1UL << 32 | BTRFS_IOC_DEFRAG_RANGE, /* the kernel ignores the high half */
};

Test(hold_ioctls, what_could_change_a_file_is_refused_in_every_mode)
{
    write_file("file", "text");
    for (size_t i = 0; i < COUNT_OF(changing); i++) {
        struct process *run =
            shell("sysgate %s -- " ON("file"), i % 2 ? "run" : "observe", changing[i]);

        expect_text(run->out, "3\nEPERM\n");
        expect_record("op=syscall", "name=ioctl", "verdict=deny",
                      formatted("reason=*%#x*", (unsigned)changing[i]));
    }
}

Test(hold_ioctls, a_request_of_no_known_family_reaches_no_file_and_gets_no_notice)
{
    struct process *run = supervised("", ON(".") ";" ON("/dev/null"), (unsigned long)_IO(0xdf, 1),
                                     (unsigned long)BTRFS_IOC_DEFRAG);

    expect_text(run->out, "3\nENOTTY\n3\nENOTTY\n");
    expect_text(run->err, "");
    expect_number(count_records("name=ioctl", "verdict=deny", "probe=true"), 2);
}

Test(hold_ioctls, requests_that_only_look_are_not_trapped)
{
    static const unsigned long looking[] = {
        FS_IOC_GETFLAGS, FS_IOC_FSGETXATTR, FS_IOC_FIEMAP, FIGETBSZ,
        FICLONERANGE,    FIONREAD,          TCGETS,        BTRFS_IOC_SUBVOL_GETFLAGS};

    write_file("file", "text");
    for (size_t i = 0; i < COUNT_OF(looking); i++) {
        expect_text(supervised("", ON("file"), looking[i])->out,
                    shell(ON("file"), looking[i])->out);
        expect_no_record("name=ioctl");
    }
}

Test(hold_ioctls, a_rule_against_ioctl_holds_for_those_too)
{
    expect_text(supervised("--deny syscall=ioctl", ON("."), (unsigned long)FIGETBSZ)->out,
                "3\nEPERM\n");
}

/* Only root can mount one. Anyone else is refused the same request on any file system. */
Test(hold_ioctls, a_btrfs_subvolume_that_may_only_be_read_stays_as_it_is)
{
    const char *mount = geteuid()
                            ? "mkdir ~/outside/disk ~/outside/disk/volume"
                            : "truncate -s 120M $TMPDIR/image; mkfs.btrfs -q $TMPDIR/image; "
                              "mkdir ~/outside/disk; mount -o loop $TMPDIR/image ~/outside/disk; "
                              "btrfs -q subvolume create ~/outside/disk/volume";

    write_script(
        "~/steps",
        formatted("#!/bin/sh\nPATH=$PATH:/usr/sbin; { %s; } >&2 || exit\n"
                  "mark() { \"$@\" call openat AT_FDCWD ~/outside/disk/volume O_RDONLY , "
                  "ioctl %%1 %lu longs:1,2,3 | tail -n 1; "
                  "btrfs subvolume show ~/outside/disk/volume | grep -c 'Received UUID:.*01'; }\n"
                  "mark sysgate run --allow 'read=~/outside' --; mark\n",
                  mount, (unsigned long)BTRFS_IOC_SET_RECEIVED_SUBVOL));
    expect_contains(shell("%s ~/steps", geteuid() ? "" : "unshare --mount")->out,
                    geteuid() ? "EPERM\n0\n" : "EPERM\n0\n0\n1\n");
}
