#include "expression/reader.h"

enum { LARGEST_DIMENSION = 16384 };

hlm_token hlm_advance(hlm_reader *r) {
    const hlm_token taken = r->token;
    if (hlm_spend(&r->algebra, 1) && !r->in_prelude) r->place = taken.text;
    r->token = r->algebra.failed ? (hlm_token){HLM_END, .text = ""} : hlm_next_token(taken);
    return taken;
}

bool hlm_accept(hlm_reader *r, const char *text) {
    if (!hlm_token_is(r->token, text)) return false;
    hlm_advance(r);
    return !r->algebra.failed;
}

hlm_value hlm_refuse_token(hlm_reader *r, const char *wanted) {
    const hlm_token found = hlm_advance(r);
    if (found.kind == HLM_END || found.kind == HLM_LINE_END)
        return hlm_refuse(&r->algebra, "the line ends too soon; write %s", wanted);
    return hlm_refuse(&r->algebra, "\"%.*s\" is out of place; write %s", HLM_MIN(found.length, 60),
                      found.text, wanted);
}

void hlm_expect(hlm_reader *r, const char *text) {
    if (!hlm_accept(r, text)) hlm_refuse_token(r, text);
}

hlm_token hlm_read_word(hlm_reader *r) {
    if (r->token.kind != HLM_WORD) hlm_refuse_token(r, "a name");
    return hlm_advance(r);
}

hlm_shape hlm_group_named(hlm_token word) {
    hlm_manifold manifold = HLM_MANIFOLDS - 1;
    while (manifold != HLM_VECTOR && !hlm_token_is(word, HLM_GROUP_NAMES[manifold])) manifold--;
    return (hlm_shape){manifold, hlm_group_size(manifold), 1};
}

static int32_t read_dimension(hlm_reader *r) {
    const double size = hlm_numeral_value(r->token);
    if (!(size >= 1 && size <= LARGEST_DIMENSION && size == floor(size)))
        hlm_refuse_token(r, "a size such as 3 or 3x3, or se2, se3, sim3, so2 or so3");
    hlm_advance(r);
    return r->algebra.failed ? 1 : (int32_t)size;
}

hlm_shape hlm_read_shape(hlm_reader *r) {
    hlm_shape shape = hlm_group_named(r->token);
    if (shape.manifold != HLM_VECTOR) {
        hlm_advance(r);
        return shape;
    }
    shape.rows = read_dimension(r);
    if (r->token.text[0] != 'x') return shape;
    r->token.length = 1;
    hlm_advance(r);
    shape.columns = read_dimension(r);
    return shape;
}

static hlm_name **bucket_of(hlm_reader *r, hlm_token word) {
    uint32_t hash = 0;
    for (int32_t i = 0; i < word.length; i++) hash = 31 * hash + (unsigned char)word.text[i];
    return &r->buckets[hash % HLM_NAME_BUCKETS];
}

void hlm_define(hlm_reader *r, hlm_name name) {
    hlm_name **bucket = bucket_of(r, name.word);
    hlm_name *fresh = HLM_NEW(r->algebra.arena, hlm_name, 1);
    if (!hlm_spend(&r->algebra, sizeof name / sizeof(hlm_term))) return;
    *fresh = name;
    fresh->earlier = *bucket;
    fresh->call = r->call;
    fresh->is_from_prelude = r->in_prelude;
    fresh->previous = r->newest;
    r->newest = *bucket = fresh;
}

void hlm_forget_call(hlm_reader *r) {
    for (; r->newest && r->newest->call == r->call; r->newest = r->newest->previous)
        *bucket_of(r, r->newest->word) = r->newest->earlier;
}

const hlm_name *hlm_find_name(hlm_reader *r, hlm_token word, const hlm_name *after) {
    const hlm_name *name = after ? after->earlier : *bucket_of(r, word);
    while (name && !hlm_same_token(name->word, word)) name = name->earlier;
    return name;
}
