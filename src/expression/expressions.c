/* Expressions, by recursive descent. Each is worked out as it is read. */
#include "expression/reader.h"

enum { DEEPEST = 100 };

typedef enum { COMPARISON, SUM, PRODUCT, SIGNED } precedence;

static const struct {
    const char *sign;
    precedence level;
    hlm_operation operation;
    bool swaps;
} OPERATORS[] = {{"<", COMPARISON, HLM_OP_IS_LESS, false},
                 {">", COMPARISON, HLM_OP_IS_LESS, true},
                 {"<=", COMPARISON, HLM_OP_IS_AT_MOST, false},
                 {">=", COMPARISON, HLM_OP_IS_AT_MOST, true},
                 {"==", COMPARISON, HLM_OP_IS_EQUAL, false},
                 {"!=", COMPARISON, HLM_OP_IS_UNEQUAL, false},
                 {"+", SUM, HLM_OP_ADD, false},
                 {"-", SUM, HLM_OP_SUBTRACT, false},
                 {"*", PRODUCT, HLM_OP_MULTIPLY, false},
                 {"/", PRODUCT, HLM_OP_DIVIDE, false},
                 {"@", PRODUCT, HLM_OP_MULTIPLY, false}};

// NOLINTBEGIN(misc-no-recursion): DEEPEST bounds it

hlm_value hlm_read_list(hlm_reader *r) {
    hlm_value list = {0};
    do {
        const hlm_value entry = hlm_read_expression(r);
        if (entry.shape.manifold != HLM_VECTOR)
            hlm_refuse(&r->algebra, "%s is no vector; take its log, or its numbers by [:]",
                       hlm_name_shape(entry.shape).text);
        list = hlm_join(&r->algebra, list, entry);
    } while (hlm_accept(r, ","));
    return list;
}

static hlm_value read_matrix(hlm_reader *r) {
    hlm_value all = hlm_read_list(r);
    const int32_t width = all.shape.rows;
    int32_t height = 1;
    for (; hlm_accept(r, ";"); height++) {
        const hlm_value row = hlm_read_list(r);
        if (row.shape.rows != width)
            hlm_refuse(&r->algebra, "the rows have %d and %d entries; make them equally long",
                       width, row.shape.rows);
        all = hlm_join(&r->algebra, all, row);
    }
    hlm_expect(r, "]");
    if (height > 1 && !r->algebra.failed) all.shape = (hlm_shape){HLM_VECTOR, height, width};
    return all;
}

static hlm_value read_call(hlm_reader *r, hlm_token name) {
    hlm_value arguments[HLM_MAX_ARGUMENTS] = {0};
    int32_t count = 0;
    while (!hlm_token_is(r->token, ")") && (count == 0 || hlm_accept(r, ","))) {
        if (count == HLM_MAX_ARGUMENTS)
            return hlm_refuse(&r->algebra, "there are over %d arguments; pass a vector", count);
        arguments[count++] = hlm_read_expression(r);
    }
    hlm_expect(r, ")");
    return hlm_call(r, name, count, arguments);
}

/* A function of the user's also sees the names outside all functions. */
static hlm_value look_up(hlm_reader *r, hlm_token word) {
    for (const hlm_name *name = hlm_find_name(r, word, NULL); name;
         name = hlm_find_name(r, word, name))
        if (!name->parameters.text &&
            (name->call == r->call || (name->call == 0 && !r->in_prelude)))
            return name->value;
    if (hlm_token_is(word, "pi")) return hlm_number(&r->algebra, HLM_PI);
    return hlm_refuse(&r->algebra,
                      "%.*s is not known; declare it as a variable or as data, or assign to it",
                      HLM_MIN(word.length, 60), word.text);
}

static hlm_value read_atom(hlm_reader *r) {
    if (r->token.kind == HLM_WORD) {
        const hlm_token word = hlm_advance(r);
        return hlm_accept(r, "(") ? read_call(r, word) : look_up(r, word);
    }
    const double number = hlm_numeral_value(r->token);
    if (isfinite(number)) {
        hlm_advance(r);
        return hlm_number(&r->algebra, number);
    }
    if (hlm_accept(r, "[")) return read_matrix(r);
    if (!hlm_accept(r, "(")) return hlm_refuse_token(r, "a finite number, a name or a bracket");
    const hlm_value inside = hlm_read_expression(r);
    hlm_expect(r, ")");
    return inside;
}

static int32_t read_index(hlm_reader *r) {
    const hlm_value index = hlm_read_expression(r);
    const hlm_graph *graph = r->algebra.graph;
    if (hlm_size_of(index.shape) == 1 && hlm_is_constant(graph, index.terms[0])) {
        const double number = graph->nodes[index.terms[0]].constant;
        if (number == floor(number) && fabs(number) < 1e9) return (int32_t)number;
    }
    hlm_refuse(&r->algebra, "an index must be a whole constant; choose by data with select");
    return 0;
}

static hlm_range read_range(hlm_reader *r, int32_t size) {
    const int32_t first = hlm_token_is(r->token, ":") ? 0 : read_index(r);
    if (!hlm_accept(r, ":")) return (hlm_range){first, first + 1, true};
    const bool is_open = hlm_token_is(r->token, "]") || hlm_token_is(r->token, ",");
    return (hlm_range){first, is_open ? size : read_index(r), false};
}

static hlm_value read_indexed(hlm_reader *r) {
    hlm_value value = read_atom(r);
    while (hlm_accept(r, "[")) {
        const hlm_range rows = read_range(r, value.shape.rows);
        const hlm_range columns = hlm_accept(r, ",") ? read_range(r, value.shape.columns)
                                                     : (hlm_range){0, value.shape.columns, false};
        hlm_expect(r, "]");
        value = hlm_slice(&r->algebra, value, rows, columns);
    }
    return value;
}

static hlm_value read_signed(hlm_reader *r) {
    if (r->depth == DEEPEST)
        return hlm_refuse(&r->algebra,
                          "brackets or calls nest over %d deep; name some parts, and "
                          "let no function call itself",
                          DEEPEST);
    r->depth++;
    const bool is_negated = hlm_accept(r, "-");
    hlm_value value = is_negated || hlm_accept(r, "+") ? read_signed(r) : read_indexed(r);
    if (is_negated) value = hlm_map(&r->algebra, HLM_OP_NEGATE, &value);
    if (hlm_accept(r, "^") || hlm_accept(r, "**"))
        value = hlm_map(&r->algebra, HLM_OP_POW, (hlm_value[]){value, read_signed(r)});
    r->depth--;
    return value;
}

static hlm_value operate(hlm_reader *r, int32_t index, hlm_value a, hlm_value b) {
    const bool swaps = OPERATORS[index].swaps;
    const hlm_value operands[2] = {swaps ? b : a, swaps ? a : b};
    if (OPERATORS[index].operation == HLM_OP_MULTIPLY && a.shape.manifold != HLM_VECTOR)
        return hlm_call(r, hlm_token_of("times"), 2, operands);
    if (OPERATORS[index].sign[0] == '@') return hlm_matrix_product(&r->algebra, a, b);
    return hlm_map(&r->algebra, OPERATORS[index].operation, operands);
}

static hlm_value read_level(hlm_reader *r, precedence level) {
    if (level == SIGNED) return read_signed(r);
    hlm_value value = read_level(r, level + 1);
    for (int32_t i = 0; i < HLM_COUNT_OF(OPERATORS); i++) {
        if (OPERATORS[i].level != level || !hlm_accept(r, OPERATORS[i].sign)) continue;
        value = operate(r, i, value, read_level(r, level + 1));
        if (level == COMPARISON) break; /* a < b < c would not mean what it says */
        i = -1;
    }
    return value;
}

hlm_value hlm_read_expression(hlm_reader *r) {
    return read_level(r, COMPARISON);
}

// NOLINTEND(misc-no-recursion)

void hlm_read_assignment(hlm_reader *r) {
    const hlm_token word = hlm_read_word(r);
    if (!hlm_accept(r, "="))
        hlm_refuse_token(r, "NAME = VALUE, or begin with variable, data, residual or function");
    hlm_define(r, (hlm_name){.word = word, .value = hlm_read_expression(r)});
}

static bool is_separator(hlm_token token) {
    return token.kind == HLM_LINE_END || hlm_token_is(token, ";");
}

bool hlm_find_statement(hlm_reader *r) {
    while (is_separator(r->token)) hlm_advance(r);
    return r->token.kind != HLM_END && !r->algebra.failed;
}

void hlm_end_statement(hlm_reader *r) {
    if (!is_separator(r->token) && r->token.kind != HLM_END)
        hlm_refuse_token(r, "an operator before it, or end the line");
}
