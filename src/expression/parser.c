/* The statements of a formula. */
#include "expression/reader.h"

enum { LONGEST_TEXT = 1 << 26 };

static void declare_variable(hlm_reader *r, hlm_value value) {
    hlm_formula *formula = r->formula;
    const hlm_space space = {value.shape.manifold, hlm_size_of(value.shape)};
    if (hlm_steps_before(formula->spaces, formula->arity) + hlm_space_steps(space) >
        HLM_MAX_FORMULA_SIZE) {
        hlm_refuse(&r->algebra,
                   "the variables have over %d unknowns; split them, or use a callback",
                   HLM_MAX_FORMULA_SIZE);
        return;
    }
    for (int32_t i = 0; i < space.value_size; i++)
        value.terms[i] =
            hlm_graph_add(&formula->graph,
                          (hlm_computation){HLM_OP_VALUE, .variable = formula->arity, .place = i});
    formula->spaces[formula->arity++] = space;
}

static hlm_value declare_data(hlm_reader *r, hlm_value value) {
    hlm_formula *formula = r->formula;
    for (int32_t i = 0; i < hlm_size_of(value.shape); i++)
        value.terms[i] = hlm_graph_add(
            &formula->graph, (hlm_computation){HLM_OP_DATUM, .place = formula->measurement_size++});
    return hlm_quaternion_at(value.shape.manifold) == HLM_NONE
               ? value
               : hlm_call(r, hlm_token_of("_normalised"), 1, &value);
}

static void read_declarations(hlm_reader *r, bool are_variables) {
    do {
        const hlm_token word = hlm_read_word(r);
        const hlm_name *earlier = hlm_find_name(r, word, NULL);
        if (earlier && !earlier->parameters.text)
            hlm_refuse(&r->algebra, "%.*s is declared twice; give each its own name",
                       HLM_MIN(word.length, 60), word.text);
        hlm_value value = hlm_new_value(
            &r->algebra, hlm_accept(r, ":") ? hlm_read_shape(r) : (hlm_shape){HLM_VECTOR, 1, 1});
        if (r->algebra.failed) return;
        if (are_variables)
            declare_variable(r, value);
        else
            value = declare_data(r, value);
        hlm_define(r, (hlm_name){.word = word, .value = value});
    } while (hlm_accept(r, ","));
}

static void read_residuals(hlm_reader *r) {
    hlm_formula *formula = r->formula;
    const hlm_value list = hlm_read_list(r);
    if (formula->residual_size + list.shape.rows > HLM_MAX_FORMULA_SIZE)
        hlm_refuse(&r->algebra, "there are over %d residuals; give each factor a part of the data",
                   HLM_MAX_FORMULA_SIZE);
    for (int32_t i = 0; i < list.shape.rows && !r->algebra.failed; i++)
        formula->residuals[formula->residual_size++] = list.terms[i];
}

static void read_statements(hlm_reader *r, const char *text) {
    r->token = hlm_next_token((hlm_token){.text = text});
    while (hlm_find_statement(r)) {
        if (hlm_accept(r, "variable"))
            read_declarations(r, true);
        else if (hlm_accept(r, "data"))
            read_declarations(r, false);
        else if (hlm_accept(r, "residual"))
            read_residuals(r);
        else if (hlm_accept(r, "function"))
            hlm_read_function(r);
        else
            hlm_read_assignment(r);
        hlm_end_statement(r);
    }
}

hlm_status hlm_formula_status(const hlm_formula *formula, hlm_error *error) {
    if (!formula->graph.failed) return HLM_OK;
    if (formula->graph.count < HLM_MAX_NODES) return HLM_FAIL_MEMORY(error);
    return HLM_FAIL(error, HLM_BAD_INPUT,
                    "the formula and its derivatives take over %d operations; split it among "
                    "several factors, or use a callback",
                    HLM_MAX_NODES);
}

static hlm_status report_fault(const hlm_reader *r, const char *text, hlm_error *error) {
    int32_t line = 1;
    const char *start = text;
    for (const char *c = text; c < r->place; c++)
        if (*c == '\n') line++, start = c + 1;
    return HLM_FAIL(error, HLM_BAD_INPUT, "line %d of the formula, at column %d: %s", line,
                    (int32_t)(r->place - start) + 1, r->algebra.fault.text);
}

hlm_status hlm_parse_formula(const char *text, hlm_arena *scratch, hlm_formula *formula,
                             hlm_error *error) {
    if (strlen(text) > LONGEST_TEXT)
        return HLM_FAIL(error, HLM_BAD_INPUT, "the formula has over 64 MiB; use a callback");
    hlm_reader r = {{.graph = &formula->graph, .arena = scratch}, formula, .place = text};
    r.in_prelude = true;
    for (const char *const *part = HLM_PRELUDE; *part; part++) read_statements(&r, *part);
    r.in_prelude = false;
    read_statements(&r, text);
    HLM_TRY(hlm_formula_status(formula, error));
    if (scratch->failed) return HLM_FAIL_MEMORY(error);
    if (r.algebra.failed) return report_fault(&r, text, error);
    if (formula->arity > 0 && formula->residual_size > 0) return HLM_OK;
    return HLM_FAIL(error, HLM_BAD_INPUT, "the formula has no %s; add a line such as \"%s\"",
                    formula->arity ? "residual" : "variable",
                    formula->arity ? "residual x - 1" : "variable x");
}
