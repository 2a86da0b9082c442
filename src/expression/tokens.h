/* The words, numbers and signs of a formula. */
#ifndef HLM_EXPRESSION_TOKENS_H
#define HLM_EXPRESSION_TOKENS_H

#include <string.h>

#include "base/common.h"

typedef enum { HLM_END, HLM_LINE_END, HLM_WORD, HLM_NUMERAL, HLM_SIGN } hlm_token_kind;

typedef struct {
    hlm_token_kind kind;
    const char *text;
    int32_t length;
    int32_t open_brackets; /* after it; within them a line does not end */
} hlm_token;

/* To begin, `before` has the text and no length. */
hlm_token hlm_next_token(hlm_token before);

/* NaN if the numeral is none. */
double hlm_numeral_value(hlm_token token);

static inline bool hlm_same_token(hlm_token a, hlm_token b) {
    return a.length == b.length && memcmp(a.text, b.text, (size_t)a.length) == 0;
}

static inline hlm_token hlm_token_of(const char *text) {
    return (hlm_token){HLM_WORD, text, (int32_t)strlen(text), 0};
}

static inline bool hlm_token_is(hlm_token token, const char *text) {
    return hlm_same_token(token, hlm_token_of(text));
}

#endif
