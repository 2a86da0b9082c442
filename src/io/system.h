/* What files of every kind need from the operating system. */
#ifndef HLM_IO_SYSTEM_H
#define HLM_IO_SYSTEM_H

#include <sys/stat.h>

#include "base/common.h"
#include "base/error.h"

/* Bytes in one transfer: few system calls, yet few fresh pages and a warm cache. */
enum { HLM_TRANSFER_BYTES = 64 << 10 };

/* Both go on after signals and wait for non-blocking pipes. A failure raises no signal, and
 * errno says why. */
int64_t hlm_read_some(int file, char *buffer, size_t capacity); /* 0 at the end, -1 on failure */
bool hlm_write_all(int file, const char *bytes, size_t count);

/* The owner and the mode, as far as this user and this file system allow. */
void hlm_copy_permissions(int file, const struct stat *model);

/* Fails with "NAME: cannot ACTION: errno's text; REMEDY". */
hlm_status hlm_fail_errno(hlm_error *error, hlm_status status, const char *name, const char *action,
                          const char *remedy);

/* A path as messages show it: cut from the left if it would leave no room for the cause. */
const char *hlm_shown_path(const char *path, const char *name_for_dash);

#endif
