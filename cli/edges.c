#include "edges.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "console.h"
#include "ids.h"

enum { WORST_AFTER_GNC = 5, REJECTED_IN_WORDS = 10 };
enum { MOST_IDS = 4 }; /* of any factor that a file can hold */

bool asks_for_gnc(const invocation *call) {
    const char *loss = setting(call, "loss");
    return loss && strncmp(loss, "gnc", 3) == 0;
}

hlm_status plan_edge_lists(const invocation *call, hlm_problem *problem, edge_lists *lists) {
    const char *worst = call->flags[FLAG_WORST];
    *lists = (edge_lists){problem, asks_for_gnc(call), .lists_worst = worst || asks_for_gnc(call)};
    if (!worst) {
        lists->most_worst = lists->rejects ? WORST_AFTER_GNC : 0;
        return HLM_OK;
    }
    if (!*worst || worst[strspn(worst, "0123456789")])
        return fail(HLM_BAD_INPUT, "--worst cannot be \"%s\"; give a number of edges, such as 10",
                    worst);
    lists->most_worst = strtoll(worst, NULL, 10);
    return HLM_OK;
}

static int worst_first(const void *a, const void *b) {
    const scored_edge *first = a, *second = b;
    if (first->chi2 != second->chi2) return first->chi2 > second->chi2 ? -1 : 1;
    return first->index < second->index ? -1 : 1;
}

static void sort_edges(edge_lists *lists, int64_t count, const double *chi2,
                       const double *weights) {
    for (int64_t i = 0; i < count && lists->rejects; i++)
        if (weights[i] == 0) lists->edges[lists->rejected++] = (scored_edge){i, chi2[i]};
    scored_edge *kept = lists->edges + lists->rejected;
    for (int64_t i = 0; i < count; i++) {
        if (lists->rejects && weights[i] == 0) continue;
        kept[lists->worst++] = (scored_edge){i, chi2[i]};
        lists->kept_chi2 += chi2[i];
    }
    qsort(kept, (size_t)lists->worst, sizeof *kept, worst_first);
    if (lists->worst > lists->most_worst) lists->worst = lists->most_worst;
}

hlm_status fill_edge_lists(edge_lists *lists) {
    if (!lists->rejects && lists->most_worst == 0) return HLM_OK;
    hlm_problem_info info = {.size = sizeof info};
    TRY(reported(lists->problem, hlm_problem_describe(lists->problem, &info)));
    lists->in_bundle = info.observations > 0;
    const size_t count = (size_t)info.factors;
    double *numbers = calloc(2 * count + 1, sizeof *numbers);
    lists->edges = calloc(count + 1, sizeof *lists->edges);
    const hlm_status status =
        numbers && lists->edges
            ? reported(lists->problem, hlm_problem_score_factors(lists->problem, info.factors,
                                                                 numbers, numbers + count))
            : fail_for_memory();
    if (status == HLM_OK && numbers && lists->edges)
        sort_edges(lists, info.factors, numbers, numbers + count);
    free(numbers);
    return status;
}

typedef struct {
    int64_t line;
    int32_t variable_count;
    uint64_t ids[MOST_IDS];
} edge_info;

static edge_info describe(const edge_lists *lists, const scored_edge *edge) {
    hlm_factor_type type = 0;
    int64_t number = 0;
    hlm_type_info shape = {.size = sizeof shape};
    hlm_problem_find_factor(lists->problem, edge->index, &type, &number);
    hlm_problem_describe_type(lists->problem, type, &shape);
    edge_info info = {.variable_count =
                          shape.variable_count <= MOST_IDS ? shape.variable_count : 0};
    hlm_problem_get_factors(lists->problem, type, number, 1, info.variable_count ? info.ids : NULL,
                            NULL, NULL, &info.line);
    return info;
}

static void json_ids(json_writer *json, const edge_info *info, bool in_bundle) {
    json_open_list(json, "ids");
    for (int32_t v = 0; v < info->variable_count; v++)
        json_id(json, NULL, name_of_id(info->ids[v], in_bundle).number);
    json_close_list(json);
    if (!in_bundle) return;
    json_open_list(json, "kinds");
    for (int32_t v = 0; v < info->variable_count; v++)
        json_text(json, NULL, name_of_id(info->ids[v], in_bundle).kind);
    json_close_list(json);
}

static void json_edges(json_writer *json, const char *key, const edge_lists *lists, int64_t first,
                       int64_t count) {
    json_open_list(json, key);
    for (int64_t i = first; i < first + count; i++) {
        const edge_info info = describe(lists, &lists->edges[i]);
        json_open(json, NULL);
        if (info.line > 0)
            json_integer(json, "line", info.line);
        else
            json_text(json, "line", NULL);
        json_ids(json, &info, lists->in_bundle);
        json_real(json, "chi2", lists->edges[i].chi2);
        json_close(json);
    }
    json_close_list(json);
}

void json_edge_lists(json_writer *json, const edge_lists *lists) {
    if (lists->rejects) {
        json_real(json, "kept_chi2", lists->kept_chi2);
        json_edges(json, "rejected", lists, 0, lists->rejected);
    }
    if (lists->lists_worst) json_edges(json, "worst", lists, lists->rejected, lists->worst);
}

static void print_edges(FILE *stream, const edge_lists *lists, int64_t first, int64_t count) {
    for (int64_t i = first; i < first + count; i++) {
        const edge_info info = describe(lists, &lists->edges[i]);
        (void)fputs("        ", stream);
        if (info.line > 0) (void)fprintf(stream, "line %" PRId64 ", ", info.line);
        (void)fputs("ids", stream);
        for (int32_t v = 0; v < info.variable_count; v++) {
            (void)fputc(' ', stream);
            print_id(stream, info.ids[v], lists->in_bundle);
        }
        (void)fprintf(stream, ", chi2 %.4g\n", lists->edges[i].chi2);
    }
}

void print_edge_lists(FILE *stream, const edge_lists *lists) {
    const int64_t rejected = lists->rejected;
    if (lists->rejects) {
        (void)fprintf(stream,
                      "gnc     rejected %" PRId64
                      " loop closure%s; the other edges have chi2 %.10g\n",
                      rejected, plural(rejected), lists->kept_chi2);
        print_edges(stream, lists, 0, rejected < REJECTED_IN_WORDS ? rejected : REJECTED_IN_WORDS);
    }
    if (rejected > REJECTED_IN_WORDS)
        (void)fprintf(stream, "        and %" PRId64 " more, which --json lists\n",
                      rejected - REJECTED_IN_WORDS);
    if (lists->worst == 0) return;
    (void)fprintf(stream, "worst   of the edges%s\n", lists->rejects ? " that were kept" : "");
    print_edges(stream, lists, rejected, lists->worst);
}
