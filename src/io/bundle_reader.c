#include "io/bundle_reader.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/arena.h"
#include "io/extrinsics.h"

static hlm_status refuse_end(const hlm_bundle_reader *reader) {
    hlm_scanner *scanner = reader->scanner;
    HLM_TRY(scanner->status);
    scanner->line = HLM_MAX(scanner->line - 1, 1);
    if (!reader->item)
        return hlm_scan_refuse(scanner, "the file ends before its counts; copy it again");
    return hlm_scan_refuse(scanner,
                           "the file ends early, at %s %" PRId64
                           "; copy it again, or correct the counts at its top",
                           reader->item, reader->index);
}

hlm_status hlm_read_wholes(hlm_bundle_reader *reader, int32_t count, uint64_t *values) {
    hlm_scanner *scanner = reader->scanner;
    for (int32_t done = 0; done < count;) {
        if (!hlm_seek_field(scanner)) return refuse_end(reader);
        const int32_t more = hlm_scan_unsigned(scanner, count - done, values + done);
        done += more;
        if (more > 0) continue;
        const hlm_quote quote = hlm_quote_word(hlm_scan_word(scanner));
        if (!reader->item)
            return hlm_scan_refuse(scanner, "\"%s\" is not a count; correct it, or pass --format",
                                   quote.text);
        return hlm_scan_refuse(scanner,
                               "\"%s\" in %s %" PRId64 " is not a whole number from 0; correct "
                               "it, or the counts at the top",
                               quote.text, reader->item, reader->index);
    }
    return HLM_OK;
}

hlm_status hlm_read_reals(hlm_bundle_reader *reader, int32_t count, double *values) {
    hlm_scanner *scanner = reader->scanner;
    for (int32_t done = 0; done < count;) {
        if (!hlm_seek_field(scanner)) return refuse_end(reader);
        const int32_t more = hlm_scan_reals(scanner, count - done, values + done);
        if (more == 0) return hlm_scan_refuse_real(scanner);
        done += more;
    }
    return HLM_OK;
}

/* Where the text's size is not known, arrays grow only as their numbers arrive. */
hlm_status hlm_read_counts(hlm_bundle_reader *reader, int32_t count, const int32_t *fields) {
    const uint64_t *counts = reader->counts;
    HLM_TRY(hlm_read_wholes(reader, count, reader->counts));
    double least_bytes = 0;
    for (int32_t i = 0; i < count; i++) least_bytes += 2.0 * fields[i] * (double)counts[i];
    const int64_t bytes = reader->source->text_bytes;
    if (bytes > 0 && least_bytes > (double)bytes)
        return hlm_scan_refuse(reader->scanner,
                               "the counts need at least %.0f bytes, but the file has %" PRId64
                               "; copy it again, or correct them",
                               least_bytes, bytes);
    const hlm_company *company = reader->problem->company;
    const uint64_t ranks = company ? (uint64_t)company->ranks.count : 1;
    if (10 * (double)counts[0] + 3 * (double)counts[1] > HLM_BAL_MAX_VALUES ||
        counts[2] / ranks > HLM_BAL_MAX_OBSERVATIONS)
        return hlm_scan_refuse(reader->scanner,
                               "the counts pass the limits of 2^31 values and 2^30 observations; "
                               "correct them, or split the problem");
    if (counts[0] + counts[1] == 0)
        return hlm_scan_refuse(reader->scanner,
                               "there are no cameras or points; name another file");
    HLM_TRY(hlm_bal_begin(&reader->bundle, reader->problem, (int32_t)counts[0]));
    if (company && !hlm_dealer_create(&reader->dealer, company, (int32_t)counts[1]))
        return HLM_FAIL_MEMORY(&reader->problem->error);
    if (bytes == 0) return HLM_OK;
    const double share = ranks == 1 ? 1 : 1.02 / (double)ranks;
    return hlm_bal_reserve(&reader->bundle,
                           (int64_t)(2 * (double)counts[0] + share * (double)counts[1]),
                           (int64_t)(share * (double)counts[2]));
}

hlm_status hlm_keep_camera(hlm_bundle_reader *reader, const hlm_bal_camera *camera) {
    if (hlm_all_finite(camera->pose, 7)) return hlm_bal_add_camera(&reader->bundle, camera);
    return hlm_scan_refuse(
        reader->scanner,
        "camera %" PRId64
        "'s rotation or translation is so large that its pose overflows; correct those numbers",
        reader->index);
}

hlm_status hlm_note_fault(hlm_bundle_reader *reader, hlm_bundle_fault kind, const char *format,
                          ...) {
    if (reader->faults[kind].count++ > 0) return HLM_OK;
    char cause[200];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    const hlm_scanner *scanner = reader->scanner;
    if (!reader->lenient)
        return hlm_scan_refuse(scanner, "%s; correct it, or pass --lenient to skip it", cause);
    hlm_error_set(&reader->faults[kind].first, "%s:%" PRId64 ": %s", scanner->name, scanner->line,
                  cause);
    return HLM_OK;
}

hlm_status hlm_keep_observation(hlm_bundle_reader *reader, uint64_t camera, uint64_t point,
                                const double pixel[2]) {
    const uint64_t *counts = reader->counts;
    if (camera >= counts[0] || point >= counts[1]) {
        const bool of_point = camera < counts[0];
        return hlm_note_fault(
            reader, HLM_OUT_OF_RANGE,
            "%s %" PRIu64 " is out of range: there are %" PRIu64 ", counted from 0",
            of_point ? "point" : "camera", of_point ? point : camera, counts[of_point]);
    }
    if (reader->problem->company && !hlm_deal(&reader->dealer, (int32_t)point)) return HLM_OK;
    const int64_t line = reader->scanner->line, factor = reader->bundle.batch->count;
    if (factor == HLM_BAL_MAX_OBSERVATIONS)
        return hlm_scan_refuse(reader->scanner, "there are 2^30 observations; split the problem");
    if (line != reader->expected_line) {
        if (!hlm_reserve(&reader->runs, &reader->runs_capacity, reader->run_count + 1,
                         sizeof(hlm_line_run)))
            return HLM_FAIL_MEMORY(&reader->problem->error);
        reader->runs[reader->run_count++] = (hlm_line_run){factor, line};
    }
    reader->expected_line = line + reader->lines_per_observation;
    return hlm_bal_observe(&reader->bundle, (int32_t)camera, (int32_t)point, pixel);
}

static int64_t line_of(const hlm_bundle_reader *reader, int64_t factor) {
    const hlm_line_run *run = reader->runs;
    while (run + 1 < reader->runs + reader->run_count && run[1].factor <= factor) run++;
    return run->line + (factor - run->factor) * reader->lines_per_observation;
}

static hlm_status drop_zero_depths(hlm_bundle_reader *reader) {
    hlm_batch *batch = reader->bundle.batch;
    const int64_t cameras = reader->bundle.camera_count;
    const double *values = reader->problem->values, *points = values + 10 * cameras;
    int64_t kept = 0;
    for (int64_t f = 0; f < batch->count; f++) {
        const int32_t *variables = batch->variables + 3 * f;
        const int64_t camera = variables[0] / 2, point = variables[2] - 2 * cameras;
        hlm_camera_frame frame;
        hlm_place_camera(values + 10 * camera, NULL, &frame);
        if (hlm_has_zero_depth(&frame, points + 3 * point)) {
            if (kept == f) reader->scanner->line = line_of(reader, f);
            HLM_TRY(hlm_note_fault(reader, HLM_ZERO_DEPTH,
                                   "point %" PRId64 " is at zero depth in camera %" PRId64
                                   ", so it has no projection",
                                   (int64_t)reader->problem->variables[variables[2]].id, camera));
        } else if (kept++ < f) {
            memcpy(batch->variables + 3 * (kept - 1), variables, 3 * sizeof *variables);
            memcpy(batch->measurements + 2 * (kept - 1), batch->measurements + 2 * f,
                   2 * sizeof(double));
        }
    }
    batch->count = (int32_t)kept;
    return HLM_OK;
}

static hlm_status leave_notes(const hlm_bundle_reader *reader) {
    const hlm_problem *problem = reader->problem;
    hlm_bundle_notes *notes = malloc(sizeof *notes + reader->counts[0] * sizeof notes->poses[0]);
    if (!notes) return HLM_FAIL_MEMORY(reader->scanner->error);
    *notes = (hlm_bundle_notes){.camera_count = (int32_t)reader->counts[0],
                                .point_count = (int32_t)reader->counts[1],
                                .observation_count = (int64_t)reader->counts[2],
                                .variable_count = problem->variable_count,
                                .factor_count = reader->bundle.batch->count,
                                .factors_revision = problem->factors_revision,
                                .decimal_mark = reader->scanner->decimal_mark == ',' ? ',' : '.'};
    for (int64_t c = 0; c < notes->camera_count; c++)
        memcpy(notes->poses[c], problem->values + 10 * c, sizeof notes->poses[c]);
    reader->source->notes = notes;
    return HLM_OK;
}

/* Only a point's own rank sees its depth. */
static hlm_status share_zero_depths(hlm_bundle_reader *reader) {
    hlm_company *company = reader->problem->company;
    hlm_error *error = &reader->problem->error, *first = &reader->faults[HLM_ZERO_DEPTH].first;
    double count = (double)reader->faults[HLM_ZERO_DEPTH].count;
    double witness = count > 0 ? company->ranks.rank : 0;
    HLM_TRY(hlm_combine(company, HLM_RANKS_SUM, &count, 1, error));
    HLM_TRY(hlm_combine(company, HLM_RANKS_MAX, &witness, 1, error));
    reader->faults[HLM_ZERO_DEPTH].count = (int64_t)count;
    return hlm_broadcast(company, (int32_t)witness, first, sizeof *first, error);
}

static hlm_status finish(hlm_bundle_reader *reader) {
    hlm_scanner *scanner = reader->scanner;
    if (hlm_seek_field(scanner)) {
        HLM_TRY(hlm_note_fault(reader, HLM_EXCESS_TEXT,
                               "there is more text than the counts at the top call for"));
        while (hlm_scan_line(scanner)) continue; /* so that it is written back */
    }
    HLM_TRY(scanner->status);
    HLM_TRY(drop_zero_depths(reader));
    if (reader->problem->company) HLM_TRY(share_zero_depths(reader));
    for (int32_t kind = 0; kind < HLM_BUNDLE_FAULT_KINDS; kind++)
        if (reader->faults[kind].count > 0)
            hlm_problem_warn(reader->problem, "%s; skipped it (%" PRId64 " in all)",
                             reader->faults[kind].first.text, reader->faults[kind].count);
    return leave_notes(reader);
}

hlm_status hlm_finish_bundle(hlm_bundle_reader *reader, hlm_status status) {
    if (status == HLM_OK) status = finish(reader);
    hlm_dealer_release(&reader->dealer);
    free(reader->runs);
    return status;
}
