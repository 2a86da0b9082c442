#include "io/system.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { LONGEST_SHOWN_PATH = 512 };

static bool worth_retrying(int file, short event) {
    if (errno != EAGAIN) return errno == EINTR;
    struct pollfd wanted = {.fd = file, .events = event};
    return poll(&wanted, 1, -1) >= 0 || errno == EINTR;
}

int64_t hlm_read_some(int file, char *buffer, size_t capacity) {
    for (;;) {
        const ssize_t count = read(file, buffer, capacity);
        if (count >= 0 || !worth_retrying(file, POLLIN)) return count;
    }
}

static bool write_all(int file, const char *bytes, size_t count) {
    while (count > 0) {
        const ssize_t written = write(file, bytes, count);
        if (written < 0 && !worth_retrying(file, POLLOUT)) return false;
        if (written > 0) bytes += written, count -= (size_t)written;
    }
    return true;
}

/* A closed pipe and a limit on a file's size also raise a signal, on the thread that writes. */
bool hlm_write_all(int file, const char *bytes, size_t count) {
    sigset_t held, callers;
    sigemptyset(&held);
    sigaddset(&held, SIGPIPE);
    sigaddset(&held, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &held, &callers);
    const bool written = write_all(file, bytes, count);
    const int cause = errno;
    if (!written && (cause == EPIPE || cause == EFBIG)) {
        sigdelset(&held, cause == EPIPE ? SIGXFSZ : SIGPIPE);
        (void)sigtimedwait(&held, NULL, &(struct timespec){0});
    }
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    errno = cause;
    return written;
}

void hlm_copy_permissions(int file, const struct stat *model) {
    if (fchown(file, model->st_uid, model->st_gid) != 0)
        (void)!fchown(file, (uid_t)-1, model->st_gid);
    (void)fchmod(file, model->st_mode & 0777);
}

hlm_status hlm_fail_errno(hlm_error *error, hlm_status status, const char *name, const char *action,
                          const char *remedy) {
    if (errno == ENOMEM) return HLM_FAIL_MEMORY(error);
    return HLM_FAIL(error, status, "%s: cannot %s: %s; %s", name, action, strerror(errno), remedy);
}

const char *hlm_shown_path(const char *path, const char *name_for_dash) {
    if (strcmp(path, "-") == 0) return name_for_dash;
    const size_t length = strlen(path);
    return path + (length - HLM_MIN(length, LONGEST_SHOWN_PATH));
}
