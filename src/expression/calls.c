/* Functions. A call takes the newest one of its name whose parameters fit, or else a primitive. */
#include <stdio.h>

#include "expression/reader.h"

/* With `arguments`, says whether they fit, and if asked gives them the parameters' names. */
static bool read_parameters(hlm_reader *r, int32_t count, const hlm_value *arguments, bool binds) {
    bool fit = true;
    int32_t i = 0;
    hlm_expect(r, "(");
    for (; !hlm_token_is(r->token, ")") && (i == 0 || hlm_accept(r, ",")); i++) {
        const hlm_token word = hlm_read_word(r);
        const bool has_shape = hlm_accept(r, ":");
        const hlm_shape shape = has_shape ? hlm_read_shape(r) : (hlm_shape){0};
        fit = fit && i < count &&
              (has_shape ? hlm_same_shape(shape, arguments[i].shape)
                         : !r->in_prelude || arguments[i].shape.manifold == HLM_VECTOR);
        if (fit && binds) hlm_define(r, (hlm_name){.word = word, .value = arguments[i]});
    }
    hlm_expect(r, ")");
    return fit && i == count;
}

void hlm_read_function(hlm_reader *r) {
    const hlm_token word = hlm_read_word(r);
    hlm_define(r, (hlm_name){.word = word, .parameters = r->token});
    read_parameters(r, 0, NULL, false);
    hlm_expect(r, "{");
    while (r->token.kind != HLM_END && !hlm_token_is(r->token, "}")) hlm_advance(r);
    hlm_expect(r, "}");
}

static hlm_value read_body(hlm_reader *r) {
    hlm_expect(r, "{");
    while (hlm_find_statement(r) && !hlm_token_is(r->token, "}") &&
           !hlm_token_is(r->token, "return")) {
        hlm_read_assignment(r);
        hlm_end_statement(r);
    }
    hlm_expect(r, "return");
    const hlm_value result = hlm_read_expression(r);
    hlm_find_statement(r);
    hlm_expect(r, "}");
    return result;
}

static bool try_function(hlm_reader *r, const hlm_name *function, int32_t count,
                         const hlm_value *arguments, hlm_value *result) {
    const hlm_token resume = r->token;
    const char *place = r->place;
    const bool was_in_prelude = r->in_prelude;
    r->in_prelude = function->is_from_prelude;
    r->token = function->parameters;
    r->call++;
    const bool fit = read_parameters(r, count, arguments, true);
    if (fit) *result = read_body(r);
    hlm_forget_call(r);
    r->call--;
    r->in_prelude = was_in_prelude;
    if (!r->algebra.failed) r->token = resume, r->place = place;
    return fit;
}

static bool try_primitive(hlm_reader *r, hlm_token name, int32_t count, const hlm_value *arguments,
                          hlm_value *result) {
#define NAME_OF(operation, name, ...) name,
    static const char *const NAMES[] = {HLM_OPERATIONS(NAME_OF)};
    hlm_operation operation = 0;
    while (operation < HLM_COMPUTING_OPERATIONS && !hlm_token_is(name, NAMES[operation]))
        operation++;
    if (operation < HLM_COMPUTING_OPERATIONS && count == hlm_operand_count(operation))
        *result = hlm_map(&r->algebra, operation, arguments);
    else if (hlm_token_is(name, "sum") && count == 1)
        *result = hlm_sum_entries(&r->algebra, arguments[0]);
    else if (hlm_token_is(name, "transpose") && count == 1)
        *result = hlm_transpose(&r->algebra, arguments[0]);
    else
        return false;
    return true;
}

static hlm_value make_element(hlm_reader *r, hlm_shape group, int32_t count,
                              const hlm_value *arguments) {
    hlm_value numbers = {0};
    for (int32_t i = 0; i < count; i++) numbers = hlm_join(&r->algebra, numbers, arguments[i]);
    if (numbers.shape.rows == group.rows) return (hlm_value){group, numbers.terms};
    return hlm_refuse(&r->algebra,
                      "%s has %d numbers, not %d; give them as its variables have them",
                      hlm_name_shape(group).text, group.rows, numbers.shape.rows);
}

static hlm_value refuse_call(hlm_reader *r, hlm_token name, int32_t count,
                             const hlm_value *arguments) {
    char shapes[HLM_MAX_ARGUMENTS * (sizeof(hlm_shape_name) + 8)] = "nothing";
    for (int32_t i = 0, used = 0; i < count; i++)
        used += snprintf(shapes + used, sizeof shapes - (size_t)used, "%s%s", i ? " and " : "",
                         hlm_name_shape(arguments[i].shape).text);
    return hlm_refuse(&r->algebra, "no function %.*s takes %s; check its name and its arguments",
                      HLM_MIN(name.length, 60), name.text, shapes);
}

hlm_value hlm_call(hlm_reader *r, hlm_token name, int32_t count, const hlm_value *arguments) {
    hlm_value result = {0};
    for (const hlm_name *function = hlm_find_name(r, name, NULL); function && !r->algebra.failed;
         function = hlm_find_name(r, name, function))
        if (function->parameters.text && (function->is_from_prelude || !r->in_prelude) &&
            try_function(r, function, count, arguments, &result))
            return result;
    if (try_primitive(r, name, count, arguments, &result)) return result;
    const hlm_shape group = hlm_group_named(name);
    return group.manifold == HLM_VECTOR ? refuse_call(r, name, count, arguments)
                                        : make_element(r, group, count, arguments);
}
