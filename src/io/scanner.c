#include "io/scanner.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/decimal.h"
#include "io/system.h"

/* Follows the text in the buffer: an ending for the last line, and a NUL for string functions. */
static const char SENTINEL[] = "\n";

void hlm_scanner_release(hlm_scanner *scanner) {
    free(scanner->buffer);
    scanner->buffer = NULL;
}

static hlm_status grow(hlm_scanner *scanner) {
    const size_t capacity = HLM_MAX(2 * scanner->capacity, HLM_TRANSFER_BYTES);
    char *buffer = realloc(scanner->buffer, capacity + sizeof SENTINEL);
    if (!buffer) return HLM_FAIL_MEMORY(scanner->error);
    scanner->buffer = buffer, scanner->capacity = capacity;
    return HLM_OK;
}

/* Looks back as far as `from`. A CR in the last byte may yet get its LF, so it does not count. */
static size_t end_of_last_line(const hlm_scanner *scanner, size_t from) {
    size_t end = scanner->filled;
    if (scanner->buffer[end - 1] == '\r') end--;
    for (; end > 0 && end >= from; end--)
        if (hlm_is_line_end(scanner->buffer[end - 1])) return end;
    return 0;
}

/* Drops the lines that were read, and reads on until it has another, and `least` bytes. */
static hlm_status refill(hlm_scanner *scanner, size_t least) {
    if (!scanner->buffer) HLM_TRY(grow(scanner));
    scanner->filled -= scanner->whole_lines;
    memmove(scanner->buffer, scanner->buffer + scanner->whole_lines, scanner->filled);
    scanner->whole_lines = 0;
    while ((scanner->whole_lines == 0 || scanner->filled < least) && !scanner->drained) {
        if (scanner->filled == HLM_MAX_LINE_BYTES)
            return hlm_scan_refuse(scanner,
                                   "the line is longer than %d MB; check that this is text",
                                   HLM_MAX_LINE_BYTES >> 20);
        if (scanner->filled == scanner->capacity) HLM_TRY(grow(scanner));
        const size_t before = scanner->filled;
        hlm_bytes room = {scanner->buffer + before, scanner->capacity - before};
        HLM_TRY(scanner->read(scanner->source, &room, scanner->error));
        scanner->filled = scanner->capacity - room.left;
        scanner->drained = scanner->filled == before;
        const size_t end = scanner->drained ? before : end_of_last_line(scanner, before);
        scanner->whole_lines = HLM_MAX(scanner->whole_lines, end);
    }
    memcpy(scanner->buffer + scanner->filled, SENTINEL, sizeof SENTINEL);
    scanner->at = scanner->buffer;
    return HLM_OK;
}

const char *hlm_scan_finish_line(hlm_scanner *scanner) {
    const char *ending = scanner->at, *limit = scanner->buffer + scanner->whole_lines;
    /* A NUL in the text stops strcspn too. */
    while (!hlm_is_line_end(*ending)) ending += 1 + strcspn(ending + 1, "\r\n");
    const char *next = ending + 1 + (ending[0] == '\r' && ending[1] == '\n');
    scanner->at = HLM_MIN(next, limit);
    scanner->line_start = NULL;
    return ending;
}

bool hlm_scan_line(hlm_scanner *scanner) {
    if (scanner->line_start) hlm_scan_finish_line(scanner);
    scanner->line++;
    if (!scanner->buffer || scanner->at == scanner->buffer + scanner->whole_lines) {
        scanner->status = refill(scanner, scanner->buffer ? 0 : HLM_TRANSFER_BYTES);
        if (scanner->status != HLM_OK || scanner->whole_lines == 0) return false;
    }
    const char *at = scanner->line_start = scanner->at;
    /* On any line, since files get joined. */
    if (at[0] == '\xef' && at[1] == '\xbb' && at[2] == '\xbf') scanner->at += 3;
    return true;
}

const char *hlm_scan_peek(hlm_scanner *scanner) {
    const char *head = hlm_scan_line(scanner) ? scanner->at + strspn(scanner->at, " \t\r\n") : "";
    scanner->at = scanner->buffer, scanner->line_start = NULL, scanner->line = 0;
    return head;
}

const char *hlm_skip_comments(const char *head, char mark) {
    while (*head == mark) {
        head += strcspn(head, "\r\n");
        head += strspn(head, " \t\r\n");
    }
    return head;
}

hlm_word hlm_scan_word(hlm_scanner *scanner) {
    const bool found = hlm_scan_has_field(scanner);
    const char *start = scanner->at, *end = start;
    while (found && !hlm_is_blank(*end) && !hlm_is_line_end(*end)) end++;
    scanner->at = end;
    return (hlm_word){start, (size_t)(end - start)};
}

/* "1#note" is a number and a comment, but "1.#INF" is how some programs print infinity. */
static inline bool ends_number(const char *end) {
    return end &&
           (hlm_is_blank(*end) || hlm_is_line_end(*end) || (*end == '#' && hlm_is_digit(end[-1])));
}

int32_t hlm_scan_unsigned(hlm_scanner *scanner, int32_t count, uint64_t *values) {
    for (int32_t i = 0; i < count; i++) {
        while (hlm_is_blank(*scanner->at)) scanner->at++;
        const char *end = hlm_parse_unsigned(scanner->at, &values[i]);
        if (!ends_number(end)) return i;
        scanner->at = end;
    }
    return count;
}

int32_t hlm_scan_reals(hlm_scanner *scanner, int32_t count, double *values) {
    const char *at = scanner->at;
    int32_t done = 0;
    for (; done < count; done++) {
        while (hlm_is_blank(*at)) at++;
        char mark = scanner->decimal_mark;
        const char *end = hlm_parse_real(at, &values[done], &mark);
        if (!ends_number(end) || fabs(values[done]) > DBL_MAX) break;
        if (mark != scanner->decimal_mark) {
            /* "1," is more likely an item of a list than a number. */
            if (scanner->decimal_mark || end[-1] == ',') break;
            scanner->decimal_mark = mark;
        }
        at = end;
    }
    scanner->at = at;
    return done;
}

hlm_status hlm_scan_refuse(const hlm_scanner *scanner, const char *format, ...) {
    hlm_error message;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message.text, sizeof message.text, format, arguments);
    va_end(arguments);
    return HLM_FAIL(scanner->error, HLM_BAD_INPUT, "%s:%" PRId64 ": %s", scanner->name,
                    scanner->line, message.text);
}

hlm_status hlm_scan_refuse_real(hlm_scanner *scanner) {
    const hlm_word word = hlm_scan_word(scanner);
    double value = 0;
    char mark = 0;
    const char *end = hlm_parse_real(word.text, &value, &mark);
    const char *fault = "is not a finite number; correct it, or remove the line";
    if (word.text[word.length - 1] == ',' || word.text[word.length - 1] == ';')
        fault = "is not a number; separate fields with blanks alone";
    else if (ends_number(end) && isfinite(value))
        fault = "has another decimal mark than earlier numbers; use points or commas throughout, "
                "and no thousands separators";
    const hlm_quote quote = hlm_quote_word(word);
    return hlm_scan_refuse(scanner, "\"%s\" %s", quote.text, fault);
}

hlm_quote hlm_quote_word(hlm_word word) {
    hlm_quote quote = {{0}};
    size_t taken = 0, used = 0;
    for (; taken < word.length && used + sizeof "\\x00..." <= sizeof quote.text; taken++) {
        const unsigned char byte = (unsigned char)word.text[taken];
        if (byte > ' ' && byte <= '~')
            quote.text[used++] = (char)byte;
        else
            used += (size_t)snprintf(quote.text + used, sizeof "\\x00", "\\x%02x", byte);
    }
    if (taken < word.length) memcpy(quote.text + used, "...", sizeof "...");
    return quote;
}
