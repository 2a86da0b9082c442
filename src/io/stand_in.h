/* Lets several files of a folder change in one step, as seen through the folder's name.
 *
 * A second folder gets hard links to all its files, and the two swap names. The real one is then
 * changed out of sight, and swapped back. So a kill leaves the old files or the new, never some of
 * each, and the folder stays the one that shells and mounts hold on to. */
#ifndef HLM_IO_STAND_IN_H
#define HLM_IO_STAND_IN_H

#include <dirent.h>
#include <limits.h>

#include "base/common.h"
#include "base/error.h"

typedef struct {
    int folder; /* the real one, wherever it is, if `in_place` */
    bool in_place;
    char name[PATH_MAX], aside[PATH_MAX + 32];
    struct dirent **entries;
    int entry_count;
} hlm_stand_in;

/* Does nothing where it cannot be done: the folder must hold plain files alone, in a writable
 * parent, on a file system that links and swaps. Fails only for lack of memory. */
hlm_status hlm_stand_in_begin(hlm_stand_in *stand_in, const char *folder, hlm_error *error);

/* Brings the real folder back, and passes `status` on unless that fails. */
hlm_status hlm_stand_in_end(hlm_stand_in *stand_in, hlm_status status, hlm_error *error);

#endif
