/* 10^k is 5^k times a power of two, and 5^27 fits in 64 bits. So numbers of everyday size convert
 * exactly in 128-bit integers, with no large table. The rest go through the C library, in a form
 * that has no decimal mark for the locale to change. */
#include "base/decimal.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__extension__ typedef unsigned __int128 wide;

enum {
    MAX_FIVES = 27,
    MAX_EXACT_TENS = 22,
    MAX_DIGITS = 19,       /* that always fit in 64 bits */
    DECIDING_DIGITS = 770, /* no midpoint of two doubles has more */
    FRACTION_BITS = 52,
    EXPONENT_BIAS = 1023
};

// clang-format off
static const uint64_t FIVES[MAX_FIVES + 1] = {
    1, 5, 25, 125, 625, 3125, 15625, 78125, 390625, 1953125, 9765625, 48828125, 244140625,
    1220703125, 6103515625, 30517578125, 152587890625, 762939453125, 3814697265625, 19073486328125,
    95367431640625, 476837158203125, 2384185791015625, 11920928955078125, 59604644775390625,
    298023223876953125, 1490116119384765625, 7450580596923828125};
static const double TENS[MAX_EXACT_TENS + 1] = {
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16,
    1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
// clang-format on

const char *hlm_parse_unsigned(const char *text, uint64_t *value) {
    if (!hlm_is_digit(*text)) return NULL;
    uint64_t sum = 0;
    for (; hlm_is_digit(*text); text++)
        if (__builtin_mul_overflow(sum, 10, &sum) || __builtin_add_overflow(sum, *text - '0', &sum))
            return NULL;
    *value = sum;
    return text;
}

static double power_of_two(int64_t exponent) {
    const uint64_t bits = (uint64_t)(exponent + EXPONENT_BIAS) << FRACTION_BITS;
    double power;
    memcpy(&power, &bits, sizeof power);
    return power;
}

/* digits * 10^exponent, for digits > 0 and |exponent| <= MAX_FIVES. */
static double scale_exactly(uint64_t digits, int64_t exponent) {
    if (exponent >= 0) return (double)((wide)digits * FIVES[exponent]) * power_of_two(exponent);
    /* The quotient has 62 or 63 bits, so its last one is free to say that there is a remainder. */
    const uint64_t divisor = FIVES[-exponent];
    const int shift = 62 + __builtin_clzll(digits) - __builtin_clzll(divisor);
    const wide dividend = (wide)digits << shift;
    const uint64_t quotient = (uint64_t)(dividend / divisor);
    const bool inexact = quotient * divisor != (uint64_t)dividend;
    return (double)(int64_t)(quotient | inexact) * power_of_two(exponent - shift);
}

/* The digits from `text` to `end`, read as one integer, times 10^exponent. */
static __attribute__((noinline)) double scale_by_library(const char *text, const char *end,
                                                         int64_t exponent) {
    char plain[DECIDING_DIGITS + HLM_NUMBER_BYTES];
    int32_t count = 0;
    for (; text < end; text++) {
        if (!hlm_is_digit(*text)) continue;
        if (count < DECIDING_DIGITS) {
            if (count > 0 || *text != '0') plain[count++] = *text;
            continue;
        }
        exponent++;
        if (*text != '0') plain[count - 1] = '1'; /* only whether the tail is zero matters */
    }
    if (count == 0) return 0;
    plain[count++] = 'e';
    if (exponent < 0) plain[count++] = '-';
    *hlm_print_unsigned(plain + count, (uint64_t)llabs(exponent)) = '\0';
    return strtod(plain, NULL);
}

static inline const char *append_digits(const char *text, uint64_t *digits) {
    uint64_t sum = *digits;
    for (; hlm_is_digit(*text); text++) sum = sum * 10 + (uint64_t)(*text - '0');
    *digits = sum;
    return text;
}

/* `text` is at the "e". An exponent with no digits is not part of the number. */
static const char *add_exponent(const char *text, int64_t *exponent) {
    const bool negative = text[1] == '-';
    const char *at = text + 1 + (negative || text[1] == '+');
    if (!hlm_is_digit(*at)) return text;
    int64_t size = 0;
    for (; hlm_is_digit(*at); at++)
        if (size < INT32_MAX) size = size * 10 + (*at - '0');
    *exponent += negative ? -size : size;
    return at;
}

static int64_t leading_zeros(const char *text, const char *end) {
    int64_t zeros = 0;
    for (; text < end && (*text == '0' || !hlm_is_digit(*text)); text++) zeros += *text == '0';
    return zeros;
}

const char *hlm_parse_real(const char *text, double *value, char *mark) {
    const bool negative = *text == '-';
    text += negative | (*text == '+');
    uint64_t digits = 0;
    const char *digits_end = append_digits(text, &digits);
    int64_t count = digits_end - text, exponent = 0;
    if (*digits_end == '.' || *digits_end == ',') {
        *mark = *digits_end;
        const char *fraction = digits_end + 1;
        digits_end = append_digits(fraction, &digits);
        exponent = fraction - digits_end;
        count -= exponent;
    }
    if (count == 0) return NULL;
    const char *end = digits_end;
    if (*end == 'e' || *end == 'E') end = add_exponent(end, &exponent);

    const bool fits = count <= MAX_DIGITS || count - leading_zeros(text, digits_end) <= MAX_DIGITS;
    double size;
    if (fits && digits >> (FRACTION_BITS + 1) == 0 && llabs(exponent) <= MAX_EXACT_TENS) {
        /* Both operands are exact, so there is one rounding (Clinger, 1990). */
        size = (double)(int64_t)digits;
        size = exponent < 0 ? size / TENS[-exponent] : size * TENS[exponent];
    } else if (fits && digits > 0 && llabs(exponent) <= MAX_FIVES) {
        size = scale_exactly(digits, exponent);
    } else {
        size = scale_by_library(text, digits_end, exponent);
    }
    *value = copysign(size, 0.5 - negative);
    return end;
}

/* Writes backwards from `end`, two digits a division, and returns the start. */
static char *print_before(char *end, uint64_t value) {
    for (; value >= 100; value /= 100) {
        const uint32_t pair = (uint32_t)(value % 100);
        *--end = (char)('0' + pair % 10);
        *--end = (char)('0' + pair / 10);
    }
    *--end = (char)('0' + value % 10);
    if (value >= 10) *--end = (char)('0' + value / 10);
    return end;
}

static char *append(char *text, const char *from, int64_t count) {
    memcpy(text, from, (size_t)count);
    return text + count;
}

char *hlm_print_unsigned(char *text, uint64_t value) {
    char digits[HLM_NUMBER_BYTES], *end = digits + sizeof digits;
    const char *start = print_before(end, value);
    return append(text, start, end - start);
}

typedef struct {
    uint64_t digits;
    int32_t exponent;
} decimal;

/* The fewest digits that lie strictly between the midpoints to a positive value's neighbours.
 * Fails outside of about 1e-11 to 1e15. */
static bool shortest_decimal(double value, decimal *result) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    const int32_t binary_exponent = (int32_t)(bits >> FRACTION_BITS) - EXPONENT_BIAS;
    const uint64_t one = (uint64_t)1 << FRACTION_BITS, fraction = bits & (one - 1);
    /* Scaled by 10^tens, the value has at least 17 digits. 78913 / 2^18 is log10(2). */
    const int32_t tens = 16 - ((binary_exponent * 78913) >> 18);
    if (tens < 2 || tens > MAX_FIVES) return false;
    const int32_t shift = FRACTION_BITS + 2 - binary_exponent - tens;
    const wide quarter_step = FIVES[tens], scaled = 4 * quarter_step * (one + fraction);
    uint64_t low = (uint64_t)((scaled - (fraction ? 2 : 1) * quarter_step) >> shift) + 1;
    uint64_t high = (uint64_t)((scaled + 2 * quarter_step - 1) >> shift);
    uint64_t twice = (uint64_t)(scaled >> (shift - 1));
    result->exponent = -tens;
    for (; HLM_CEIL_DIV(low, 10) <= high / 10; result->exponent++)
        low = HLM_CEIL_DIV(low, 10), high /= 10, twice /= 10;
    result->digits = HLM_MIN(HLM_MAX((twice + 1) / 2, low), high);
    return true;
}

static decimal decimal_by_library(double value) {
    decimal result = {0};
    for (int32_t decimals = 14; decimals <= 16; decimals++) {
        char text[2 * HLM_NUMBER_BYTES];
        (void)snprintf(text, sizeof text, "%.*e", decimals, value);
        const char *end = text;
        for (result.digits = 0; *end && *end != 'e'; end++)
            if (hlm_is_digit(*end)) result.digits = result.digits * 10 + (uint64_t)(*end - '0');
        int64_t exponent = -decimals;
        if (*end) add_exponent(end, &exponent);
        result.exponent = (int32_t)exponent;
        if (scale_by_library(text, end, exponent) == value) break;
    }
    for (; result.digits && result.digits % 10 == 0; result.digits /= 10) result.exponent++;
    return result;
}

char *hlm_print_real(char *text, double value, char mark) {
    if (signbit(value)) *text++ = '-';
    value = fabs(value);
    if (value < 1e15 && value == (double)(int64_t)value)
        return hlm_print_unsigned(text, (uint64_t)value);
    decimal number;
    if (!shortest_decimal(value, &number)) number = decimal_by_library(value);
    char buffer[HLM_NUMBER_BYTES], *end = buffer + sizeof buffer;
    const char *digits = print_before(end, number.digits);
    const int64_t count = end - digits, whole = count + number.exponent;
    if (whole > -4 && whole <= 0) {
        *text++ = '0';
        *text++ = mark;
        return append(append(text, "000", -whole), digits, count);
    }
    const int64_t before_mark = whole > 0 && whole <= count ? whole : 1;
    text = append(text, digits, before_mark);
    if (count > before_mark) *text++ = mark;
    text = append(text, digits + before_mark, count - before_mark);
    if (whole == before_mark) return text;
    *text++ = 'e';
    if (whole < 1) *text++ = '-';
    return hlm_print_unsigned(text, (uint64_t)llabs(whole - 1));
}
