/* Lines and fields of text, streamed through a small buffer. Every text format reads with this.
 *
 *     while (hlm_scan_line(scanner)) { ...read fields... }
 *     return scanner->status;
 *
 * Lines end in LF, CRLF or CR. Blanks and tabs separate fields, and # begins a comment. The current
 * line is always whole in the buffer and has an ending, so fields need no bounds checks. */
#ifndef HLM_IO_SCANNER_H
#define HLM_IO_SCANNER_H

#include "base/error.h"
#include "io/codec.h"

enum { HLM_MAX_LINE_BYTES = 256 << 20 };

/* Fills some of `to` and advances it. It stays as it was only at the end of the text. */
typedef hlm_status (*hlm_text_source)(void *source, hlm_bytes *to, hlm_error *error);

/* Set the first four fields and zero the rest. */
typedef struct {
    const char *name; /* for messages */
    hlm_text_source read;
    void *source;
    hlm_error *error;

    const char *at;         /* the next byte to read */
    const char *line_start; /* NULL between lines */
    int64_t line;           /* counted from 1 */
    char decimal_mark;      /* the first one seen, which all others must match; else 0 */
    hlm_status status;

    char *buffer;
    size_t whole_lines, filled, capacity; /* in bytes */
    bool drained;
} hlm_scanner;

void hlm_scanner_release(hlm_scanner *scanner);

/* Moves to the next line, past any byte-order mark. False at the end, or on a failure. */
bool hlm_scan_line(hlm_scanner *scanner);

/* Before the first line: the text past any white space, with a NUL. It reaches to 64 kB at least,
 * however the source parcels it out, so that what is made of it cannot depend on a pipe's timing.
 */
const char *hlm_scan_peek(hlm_scanner *scanner);

/* Past the lines of such a text that begin with `mark`, and the white space after them. */
const char *hlm_skip_comments(const char *head, char mark);

/* Moves past the line's ending, which the last line may lack, and returns where that began. The
 * line stays in the buffer until the next hlm_scan_line. */
const char *hlm_scan_finish_line(hlm_scanner *scanner);

static inline bool hlm_is_blank(char c) {
    return c == ' ' || c == '\t';
}

static inline bool hlm_is_line_end(char c) {
    return c == '\n' || c == '\r';
}

/* Not strncasecmp, for which I is no capital i in a Turkish locale. */
static inline bool hlm_begins_in_any_case(const char *text, const char *lower_case) {
    for (; *lower_case; text++, lower_case++)
        if ((*text >= 'A' && *text <= 'Z' ? *text - 'A' + 'a' : *text) != *lower_case) return false;
    return true;
}

/* Moves to the line's next field, and returns whether there is one. */
static inline bool hlm_scan_has_field(hlm_scanner *scanner) {
    const char *at = scanner->at;
    while (hlm_is_blank(*at)) at++;
    scanner->at = at;
    return !hlm_is_line_end(*at) && *at != '#';
}

typedef struct {
    const char *text;
    size_t length; /* 0 at the end of the line */
} hlm_word;

hlm_word hlm_scan_word(hlm_scanner *scanner);

/* Both read up to `count` fields and return how many. They stop at one that is not of their kind,
 * which for reals includes those that are not finite. */
int32_t hlm_scan_unsigned(hlm_scanner *scanner, int32_t count, uint64_t *values);
int32_t hlm_scan_reals(hlm_scanner *scanner, int32_t count, double *values);

/* Fails with "FILE:LINE: " and then the message. */
hlm_status hlm_scan_refuse(const hlm_scanner *scanner, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Says what is wrong with the field at which hlm_scan_reals stopped. */
hlm_status hlm_scan_refuse_real(hlm_scanner *scanner);

/* The start of a word, safe to print. */
typedef struct {
    char text[64];
} hlm_quote;

hlm_quote hlm_quote_word(hlm_word word);

#endif
