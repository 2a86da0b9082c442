#include "io/stand_in.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/system.h"

static int open_folder(const char *path) {
    return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static int is_not_dots(const struct dirent *entry) {
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static bool swap(const hlm_stand_in *stand_in) {
    return renameat2(AT_FDCWD, stand_in->name, AT_FDCWD, stand_in->aside, RENAME_EXCHANGE) == 0;
}

static bool fill(const hlm_stand_in *stand_in, int copy) {
    struct stat about;
    for (int i = 0; i < stand_in->entry_count; i++) {
        const char *name = stand_in->entries[i]->d_name;
        if (fstatat(stand_in->folder, name, &about, AT_SYMLINK_NOFOLLOW) != 0 ||
            !S_ISREG(about.st_mode) || linkat(stand_in->folder, name, copy, name, 0) != 0)
            return false;
    }
    if (fstat(stand_in->folder, &about) != 0) return false;
    hlm_copy_permissions(copy, &about);
    return true;
}

/* Only what was linked: anything else is someone's only copy. */
static void remove_copy(const hlm_stand_in *stand_in) {
    const int copy = open_folder(stand_in->aside);
    for (int i = 0; copy >= 0 && i < stand_in->entry_count; i++)
        (void)unlinkat(copy, stand_in->entries[i]->d_name, 0);
    if (copy >= 0) (void)close(copy);
    (void)rmdir(stand_in->aside);
}

static bool put_in_place(hlm_stand_in *stand_in) {
    const int parent_length = (int)(strrchr(stand_in->name, '/') - stand_in->name);
    (void)snprintf(stand_in->aside, sizeof stand_in->aside, "%.*s/.helmert-XXXXXX", parent_length,
                   stand_in->name);
    if (!mkdtemp(stand_in->aside)) return false;
    const int copy = open_folder(stand_in->aside);
    const bool done = copy >= 0 && fill(stand_in, copy) && swap(stand_in);
    if (copy >= 0) (void)close(copy);
    if (!done) remove_copy(stand_in);
    return done;
}

hlm_status hlm_stand_in_begin(hlm_stand_in *stand_in, const char *folder, hlm_error *error) {
    *stand_in = (hlm_stand_in){0};
    const int count = realpath(folder, stand_in->name)
                          ? scandir(folder, &stand_in->entries, is_not_dots, NULL)
                          : -1;
    if (count < 0) return errno == ENOMEM ? HLM_FAIL_MEMORY(error) : HLM_OK;
    stand_in->entry_count = count;
    stand_in->folder = open_folder(folder);
    if (stand_in->folder < 0) return HLM_OK;
    stand_in->in_place = put_in_place(stand_in);
    if (!stand_in->in_place) (void)close(stand_in->folder);
    return HLM_OK;
}

hlm_status hlm_stand_in_end(hlm_stand_in *stand_in, hlm_status status, hlm_error *error) {
    if (stand_in->in_place) {
        if (swap(stand_in))
            remove_copy(stand_in);
        else
            status = hlm_fail_errno(error, HLM_UNAVAILABLE, hlm_shown_path(stand_in->aside, ""),
                                    "rename", "take the new files from that folder");
        (void)close(stand_in->folder);
    }
    for (int i = 0; i < stand_in->entry_count; i++) free(stand_in->entries[i]);
    free(stand_in->entries);
    return status;
}
