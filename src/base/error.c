#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void hlm_error_set(hlm_error *error, const char *format, ...) {
    hlm_error fresh; /* the arguments may quote the old message */
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(fresh.text, sizeof fresh.text, format, arguments);
    va_end(arguments);
    memcpy(error->text, fresh.text, strlen(fresh.text) + 1);
}

hlm_status hlm_export_struct(void *theirs, const void *ours, size_t our_size) {
    uint32_t size = 0;
    if (theirs) memcpy(&size, theirs, sizeof size);
    if (size <= sizeof size) return HLM_BAD_INPUT;
    const size_t shared = size < our_size ? size : our_size;
    memcpy((char *)theirs + sizeof size, (const char *)ours + sizeof size, shared - sizeof size);
    return HLM_OK;
}
