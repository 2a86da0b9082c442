#include "order.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "console.h"

static const char SEPARATORS[] = " \t\r\n,", BYTE_ORDER_MARK[] = "\xef\xbb\xbf";

/* The capacity is the next power of two. */
static hlm_status append(order_list *order, uint64_t number) {
    if ((order->count & (order->count - 1)) == 0) {
        uint64_t *grown = realloc(order->numbers, (2 * (size_t)order->count + 1) * sizeof number);
        if (!grown) return fail_for_memory();
        order->numbers = grown;
    }
    order->numbers[order->count++] = number;
    return HLM_OK;
}

static hlm_status read_line(const char *path, int64_t line, char *text, uint64_t largest,
                            order_list *order) {
    if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        text += strlen(BYTE_ORDER_MARK);
    /* Lines that end in CR alone arrive as one. */
    for (char *comment = strchr(text, '#'); comment; comment = strchr(comment, '#'))
        memset(comment, ' ', strcspn(comment, "\r\n"));
    for (text += strspn(text, SEPARATORS); *text; text += strspn(text, SEPARATORS)) {
        const bool is_whole = strspn(text, "0123456789") == strcspn(text, SEPARATORS);
        errno = 0;
        const uint64_t number = strtoull(text, &text, 10);
        if (!is_whole || errno != 0 || number > largest)
            return fail(HLM_BAD_INPUT,
                        "%s:%" PRId64 ": item %" PRId64 " is not a whole number up to %" PRIu64
                        "; list such numbers, with white space between them",
                        path, line, order->count + 1, largest);
        TRY(append(order, number));
    }
    return HLM_OK;
}

static hlm_status refuse_file(const char *path) {
    return fail(HLM_BAD_INPUT, "%s: cannot read: %s; name a readable file", path, strerror(errno));
}

hlm_status read_order(const char *path, uint64_t largest, order_list *order) {
    *order = (order_list){0};
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    if (!file) return refuse_file(path);
    char *text = NULL;
    size_t capacity = 0;
    hlm_status status = HLM_OK;
    ssize_t length = 0;
    for (int64_t line = 1; status == HLM_OK && (length = getline(&text, &capacity, file)) > 0;
         line++)
        status = memchr(text, 0, (size_t)length)
                     ? fail(HLM_BAD_INPUT, "%s: this is not plain text; save it as UTF-8", path)
                     : read_line(path, line, text, largest, order);
    if (status == HLM_OK && !feof(file)) status = refuse_file(path);
    if (status == HLM_OK && order->count == 0)
        status = fail(HLM_BAD_INPUT, "%s: the order is empty; list numbers in it", path);
    free(text);
    if (file != stdin) (void)fclose(file);
    if (status != HLM_OK) free(order->numbers);
    return status;
}
