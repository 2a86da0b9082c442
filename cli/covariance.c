#include "covariance.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "console.h"
#include "ids.h"

enum { MOST_LISTED = 20 };
static const double NOTABLE_ROUNDING = 0.01;
static const char SEPARATORS[] = ", \t\r\n";
static const char *const FRAMES[] = {[HLM_WORLD_FRAME] = "world", [HLM_BODY_FRAME] = "body"};

/* ---- The flags ---- */

static int by_id(const void *left, const void *right) {
    const uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* `known` has the problem's ids in order. */
static hlm_status parse_items(const char *text, const uint64_t *known, size_t known_count,
                              covariance_job *job) {
    for (text += strspn(text, SEPARATORS); *text; text += strspn(text, SEPARATORS), job->count++) {
        const int length = (int)strcspn(text, SEPARATORS);
        uint64_t *id = &job->ids[job->count], *other = &job->other_ids[job->count];
        const char *end = parse_id(text, job->in_bundle, id);
        *other = *id;
        if (end && *end == '/') end = parse_id(end + 1, job->in_bundle, other);
        if (end != text + length)
            return fail(HLM_BAD_INPUT,
                        "--covariance-of cannot have \"%.*s\"; list ids, and pairs of them for "
                        "cross blocks, as in %s",
                        length, text, job->in_bundle ? "7,pose:3,pose:3/intrinsics:3" : "3,7,3/7");
        if (!bsearch(id, known, known_count, sizeof *known, by_id) ||
            !bsearch(other, known, known_count, sizeof *known, by_id))
            return fail(HLM_BAD_INPUT,
                        "--covariance-of has \"%.*s\", and there is no such variable; name the "
                        "file's own ids",
                        length, text);
        text = end;
    }
    return job->count > 0 ? HLM_OK
                          : fail(HLM_BAD_INPUT, "--covariance-of is empty; list ids in it");
}

static hlm_status parse_choice(const char *text, hlm_problem *problem, int64_t variables,
                               covariance_job *job) {
    const size_t most = strlen(text) / 2 + 1;
    job->ids = calloc(most, sizeof *job->ids);
    job->other_ids = calloc(most, sizeof *job->other_ids);
    uint64_t *known = calloc((size_t)variables + 1, sizeof *known);
    hlm_status status = HLM_OK;
    if (job->ids && job->other_ids && known) {
        hlm_problem_get_ids(problem, variables, known);
        qsort(known, (size_t)variables, sizeof *known, by_id);
        status = parse_items(text, known, (size_t)variables, job);
    } else {
        status = fail_for_memory();
    }
    free(known);
    return status;
}

static hlm_status check_flags(const invocation *call) {
    const char *path = call->flags[FLAG_COVARIANCE], *frame = call->flags[FLAG_COVARIANCE_FRAME];
    if (!path && call->flags[FLAG_COVARIANCE_OF])
        return fail(HLM_BAD_INPUT, "--covariance-of has nowhere to write; add --covariance OUT");
    if (!path && frame && !call->flags[FLAG_DIAGNOSE])
        return fail(
            HLM_BAD_INPUT,
            "--covariance-frame has nothing to apply to; add --covariance OUT or --diagnose");
    if (frame && strcmp(frame, "world") != 0 && strcmp(frame, "body") != 0)
        return fail(HLM_BAD_INPUT, "--covariance-frame cannot be \"%s\"; use world|body", frame);
    return check_own_output(call, FLAG_COVARIANCE);
}

hlm_status prepare_covariance(const invocation *call, hlm_problem *problem, covariance_job *job) {
    TRY(check_flags(call));
    if (!call->flags[FLAG_COVARIANCE] && !call->flags[FLAG_DIAGNOSE]) return HLM_OK;
    const char *frame = call->flags[FLAG_COVARIANCE_FRAME],
               *choice = call->flags[FLAG_COVARIANCE_OF];
    job->frame = frame && strcmp(frame, "body") == 0 ? HLM_BODY_FRAME : HLM_WORLD_FRAME;
    hlm_problem_info info = {.size = sizeof info};
    TRY(reported(problem, hlm_problem_describe(problem, &info)));
    job->in_bundle = info.observations > 0;
    if (choice) TRY(parse_choice(choice, problem, info.variables, job));
    return hlm_covariance_create(problem, &job->covariance) == HLM_OK ? HLM_OK : fail_for_memory();
}

void release_covariance(covariance_job *job) {
    hlm_covariance_destroy(job->covariance);
    free(job->ids);
    free(job->other_ids);
}

/* ---- The results ---- */

static hlm_covariance_summary summary_of(const covariance_job *job) {
    hlm_covariance_summary summary = {.size = sizeof summary};
    hlm_covariance_get_summary(job->covariance, &summary);
    return summary;
}

static hlm_diagnosis diagnosis_of(const covariance_job *job, uint64_t id) {
    hlm_diagnosis diagnosis = {.size = sizeof diagnosis, .text = ""};
    hlm_covariance_diagnose(job->covariance, id, &diagnosis);
    return diagnosis;
}

static void warn_of(const covariance_job *job, int64_t count, const uint64_t *ids) {
    if (count == 0) return;
    (void)fprintf(stderr, "helmert: warning: %s", diagnosis_of(job, ids[0]).text);
    if (count > 1) (void)fprintf(stderr, "; --diagnose lists %" PRId64 " more such", count - 1);
    (void)fputc('\n', stderr);
}

hlm_status run_covariance(const invocation *call, const hlm_solver *solver, covariance_job *job) {
    if (!job->covariance) return HLM_OK;
    const char *path = call->flags[FLAG_COVARIANCE];
    hlm_status status = hlm_covariance_compute(job->covariance, solver, job->frame, call->options);
    if (status == HLM_OK && path)
        status = hlm_covariance_write(job->covariance, path, job->count, job->ids, job->other_ids);
    if (status != HLM_OK) return fail(status, "%s", hlm_covariance_message(job->covariance));
    const hlm_covariance_summary summary = summary_of(job);
    if (summary.rounding >= NOTABLE_ROUNDING)
        (void)fputs("helmert: warning: rounding has left too few digits to trust the covariance or "
                    "the diagnosis; fix or measure what is undetermined or weakly observed\n",
                    stderr);
    if (call->flags[FLAG_DIAGNOSE] && (call->flags[FLAG_JSON] || !call->flags[FLAG_QUIET]))
        return HLM_OK; /* the summary has them all */
    warn_of(job, summary.undetermined_count, summary.undetermined);
    warn_of(job, summary.weak_count, summary.weak);
    return HLM_OK;
}

static void json_diagnoses(const covariance_job *job, const char *key, int64_t count,
                           const uint64_t *ids, json_writer *json) {
    json_open_list(json, key);
    for (int64_t i = 0; i < count; i++) {
        const hlm_diagnosis diagnosis = diagnosis_of(job, ids[i]);
        const id_name name = name_of_id(ids[i], job->in_bundle);
        json_open(json, NULL);
        if (name.kind) json_text(json, "kind", name.kind);
        json_id(json, "id", name.number);
        json_text(json, "text", diagnosis.text);
        json_real(json, "dilution", diagnosis.dilution);
        json_open_list(json, "directions");
        const double *next = diagnosis.directions;
        for (int32_t d = 0; d < diagnosis.direction_count; d++) {
            json_open_list(json, NULL);
            for (int32_t c = 0; c < diagnosis.step_size; c++) json_real(json, NULL, *next++);
            json_close_list(json);
        }
        json_close_list(json);
        json_close(json);
    }
    json_close_list(json);
}

void json_covariance(const invocation *call, const covariance_job *job, json_writer *json) {
    if (!job->covariance) return;
    const hlm_covariance_summary summary = summary_of(job);
    json_open(json, "covariance");
    json_text(json, "output", call->flags[FLAG_COVARIANCE]);
    json_text(json, "frame", FRAMES[summary.frame]);
    json_text(json, "gauge", summary.gauge);
    json_text(json, "device", summary.device);
    json_real(json, "rounding", summary.rounding);
    json_real(json, "seconds", summary.seconds);
    json_diagnoses(job, "undetermined", summary.undetermined_count, summary.undetermined, json);
    json_diagnoses(job, "weak", summary.weak_count, summary.weak, json);
    json_close(json);
}

static void print_diagnoses(const covariance_job *job, int64_t count, const uint64_t *ids,
                            FILE *stream, int indent) {
    for (int64_t i = 0; i < count && i < MOST_LISTED; i++)
        (void)fprintf(stream, "%*s%s\n", indent, "", diagnosis_of(job, ids[i]).text);
    if (count > MOST_LISTED)
        (void)fprintf(stream, "%*sand %" PRId64 " more, which --json lists\n", indent, "",
                      count - MOST_LISTED);
}

void print_covariance(const invocation *call, const covariance_job *job, FILE *stream, int indent) {
    if (!job->covariance) return;
    const hlm_covariance_summary summary = summary_of(job);
    const char *path = call->flags[FLAG_COVARIANCE];
    (void)fprintf(stream, "%-*s%s%s in the %s frame, on the %s", indent, "trust",
                  path ? "covariance " : "diagnosis", path ? path : "", FRAMES[summary.frame],
                  summary.device);
    print_time(stream, " in", summary.seconds);
    (void)fprintf(stream,
                  "; %s\n%*s%" PRId64 " variable%s undetermined, %" PRId64 " weakly observed\n",
                  summary.gauge, indent, "", summary.undetermined_count,
                  plural(summary.undetermined_count), summary.weak_count);
    if (!call->flags[FLAG_DIAGNOSE]) return;
    print_diagnoses(job, summary.undetermined_count, summary.undetermined, stream, indent);
    print_diagnoses(job, summary.weak_count, summary.weak, stream, indent);
}
