/* The state of the parser. Statements and expressions call each other, since a function's text is
 * read again for each call. */
#ifndef HLM_EXPRESSION_READER_H
#define HLM_EXPRESSION_READER_H

#include "expression/parser.h"
#include "expression/tokens.h"
#include "expression/values.h"

enum { HLM_NAME_BUCKETS = 1024, HLM_MAX_ARGUMENTS = 16 };

typedef struct hlm_name {
    struct hlm_name *earlier, *previous; /* in its bucket, and of all */
    hlm_token word;
    int32_t call; /* how deep in calls it was defined */
    hlm_value value;
    hlm_token parameters; /* a function's opening bracket; otherwise without text */
    bool is_from_prelude;
} hlm_name;

typedef struct {
    hlm_algebra algebra;
    hlm_formula *formula;
    hlm_token token;
    const char *place; /* in the user's text, up to which all was well */
    bool in_prelude;
    int32_t call, depth;
    hlm_name *newest, *buckets[HLM_NAME_BUCKETS];
} hlm_reader;

/* The functions that are written in the language itself. It ends with NULL. */
extern const char *const HLM_PRELUDE[];

/* reader.c */
hlm_token hlm_advance(hlm_reader *r);
bool hlm_accept(hlm_reader *r, const char *text);
void hlm_expect(hlm_reader *r, const char *text);
hlm_value hlm_refuse_token(hlm_reader *r, const char *wanted);
hlm_token hlm_read_word(hlm_reader *r);
/* After a colon. */
hlm_shape hlm_read_shape(hlm_reader *r);
/* HLM_VECTOR if the word names no group. */
hlm_shape hlm_group_named(hlm_token word);
void hlm_define(hlm_reader *r, hlm_name name);
/* Removes the names of the call at hand. */
void hlm_forget_call(hlm_reader *r);
/* The newest of that word, or with `after` the next older one. */
const hlm_name *hlm_find_name(hlm_reader *r, hlm_token word, const hlm_name *after);

/* calls.c */
hlm_value hlm_call(hlm_reader *r, hlm_token name, int32_t count, const hlm_value *arguments);
void hlm_read_function(hlm_reader *r);

/* expressions.c */
hlm_value hlm_read_expression(hlm_reader *r);
/* Expressions between commas, as one vector. */
hlm_value hlm_read_list(hlm_reader *r);
void hlm_read_assignment(hlm_reader *r);
/* Skips to the next statement, and says whether there is one. */
bool hlm_find_statement(hlm_reader *r);
void hlm_end_statement(hlm_reader *r);

#endif
