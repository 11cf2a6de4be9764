/* The ioctl requests that go straight to the kernel. */
#include "supervisor/calls/ioctls.h"

#include <linux/btrfs.h>
#include <linux/f2fs.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <linux/fscrypt.h>
#include <linux/fsverity.h>
#include <linux/msdos_fs.h>
#include <string.h>

#include "base/array.h"

/* clang-format off */
/* None is a file system's. The rules judge a device when it is opened. */
const uint8_t harmless_families[] = {
    'T',  /* terminals, timers, and what all descriptors take, such as FIONREAD */
    0x89, /* sockets */
    0x8b, /* wireless interfaces */
    0x8a, /* epoll */
    'I',  /* inotify */
    0xff, /* pidfds */
    0xb7, /* namespaces */
    'R',  /* /dev/random */
    'd', 'F', 'K', 'G', /* graphics: DRM, NVIDIA, AMD and WSL */
    'b', '>',           /* their shared buffers and fences */
    0xae, ';',          /* KVM and VFIO */
    0xb4,               /* GPIO lines */
};

/* Each only reports, or needs a descriptor that is open for writing. */
const uint32_t harmless_requests[] = {
    FICLONE, FICLONERANGE,
    FS_IOC_GETFLAGS, FS_IOC_FSGETXATTR, FS_IOC_GETVERSION, FS_IOC_GETFSLABEL,
    FS_IOC_FIEMAP, FIBMAP, FIGETBSZ,
    _IOR(0x15, 0, char[17]),   /* FS_IOC_GETFSUUID */
    _IOR(0x15, 1, char[129]),  /* FS_IOC_GETFSSYSFSPATH */
    _IOWR('X', 59, char[192]), /* FS_IOC_GETFSMAP */
    FS_IOC_GET_ENCRYPTION_POLICY, FS_IOC_GET_ENCRYPTION_POLICY_EX,
    FS_IOC_GET_ENCRYPTION_KEY_STATUS, FS_IOC_GET_ENCRYPTION_NONCE,
    FS_IOC_MEASURE_VERITY, FS_IOC_READ_VERITY_METADATA,

    _IOWR('f', 16, char[96]),  /* /proc: PAGEMAP_SCAN */
    _IOWR('f', 17, char[104]), /* /proc: PROCMAP_QUERY */
    _IOR('f', 3, long),        /* ext4: the generation */

    BTRFS_IOC_FS_INFO, BTRFS_IOC_DEV_INFO, BTRFS_IOC_SPACE_INFO, BTRFS_IOC_SYNC,
    BTRFS_IOC_GET_FEATURES, BTRFS_IOC_GET_SUPPORTED_FEATURES, BTRFS_IOC_INO_LOOKUP,
    BTRFS_IOC_SUBVOL_GETFLAGS, BTRFS_IOC_GET_SUBVOL_INFO,

    _IOR('X', 30, char[12]),   /* XFS: alignment for direct I/O */
    _IOWR('X', 38, char[32]),  /* XFS: extents */
    _IOWR('X', 56, char[32]),
    _IOR('X', 100, char[112]), /* XFS: geometry, in its three versions */
    _IOR('X', 124, char[112]),
    _IOR('X', 126, char[256]),
    _IOR('X', 113, char[32]),  /* XFS: free space */

    F2FS_IOC_GET_FEATURES,
    FAT_IOCTL_GET_ATTRIBUTES, FAT_IOCTL_GET_VOLUME_ID,
    VFAT_IOCTL_READDIR_BOTH, VFAT_IOCTL_READDIR_SHORT,
};

static const uint8_t file_system_families[] = {
    'f', 'v', 'X', 0x15, /* ext4, XFS, and what they have passed on to all */
    0x94, 0xbc, 0xf5,    /* Btrfs, bcachefs, F2FS */
    'r', 'n', 'o', 'l',  /* FAT, NILFS, OCFS2, UDF */
    0xcd, 0x83, 0x93,    /* ReiserFS, ZFS, autofs */
    0xcf, 0x97,          /* SMB, Ceph */
};
/* clang-format on */

const size_t harmless_family_count = COUNT_OF(harmless_families);
const size_t harmless_request_count = COUNT_OF(harmless_requests);

bool ioctl_is_harmless(uint32_t request)
{
    for (size_t i = 0; i < harmless_request_count; i++)
        if (request == harmless_requests[i])
            return true;
    return memchr(harmless_families, _IOC_TYPE(request), harmless_family_count);
}

bool ioctl_is_for_file_systems(uint32_t request)
{
    return memchr(file_system_families, _IOC_TYPE(request), sizeof file_system_families);
}
