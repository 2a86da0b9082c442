#include "expression/tokens.h"

#include <math.h>

#include "base/decimal.h"

/* Bytes beyond ASCII count as letters, so that names may be Greek. */
static bool is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || (unsigned char)c > 127;
}

static const char *skip_digits(const char *text) {
    while (hlm_is_digit(*text)) text++;
    return text;
}

static const char *skip_numeral(const char *text) {
    text = skip_digits(text);
    if (*text == '.') text = skip_digits(text + 1);
    if (*text != 'e' && *text != 'E') return text;
    const char *exponent = text + 1 + (text[1] == '+' || text[1] == '-');
    return hlm_is_digit(*exponent) ? skip_digits(exponent) : text;
}

static const char *skip_space(const char *text, bool within_brackets) {
    for (;; text++) {
        if (*text == '#') text += strcspn(text, "\n");
        if (*text != ' ' && *text != '\t' && *text != '\r' && (*text != '\n' || !within_brackets))
            return text;
    }
}

hlm_token hlm_next_token(hlm_token before) {
    const char *text = skip_space(before.text + before.length, before.open_brackets > 0);
    const char *end = text + (*text != '\0');
    hlm_token token = {HLM_SIGN, text, .open_brackets = before.open_brackets};
    if (*text == '\0' || *text == '\n') {
        token.kind = *text ? HLM_LINE_END : HLM_END;
    } else if (is_letter(*text)) {
        token.kind = HLM_WORD;
        while (is_letter(*end) || hlm_is_digit(*end)) end++;
    } else if (hlm_is_digit(text[*text == '.'])) {
        token.kind = HLM_NUMERAL;
        end = skip_numeral(text);
    } else {
        end += (strchr("<>=!", *text) && *end == '=') || (*text == '*' && *end == '*');
        token.open_brackets += (*text == '(' || *text == '[') - (*text == ')' || *text == ']');
    }
    token.length = (int32_t)(end - text);
    return token;
}

/* A copy, since a comma after the numeral would pass for its decimal mark. */
double hlm_numeral_value(hlm_token token) {
    char copy[128] = "", mark = 0;
    double value = 0;
    if (token.kind != HLM_NUMERAL || token.length >= (int32_t)sizeof copy) return (double)NAN;
    memcpy(copy, token.text, (size_t)token.length);
    return hlm_parse_real(copy, &value, &mark) == copy + token.length ? value : (double)NAN;
}
