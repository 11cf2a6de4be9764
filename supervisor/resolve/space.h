/* What paths mean to one run, beyond what the disk says. `explain` has one of its own. */
#pragma once

struct file_space {
    struct views *views;       /* see view.h */
    struct caches *caches;     /* see cache.h */
    struct temp_folders *temp; /* see temp.h */
};
