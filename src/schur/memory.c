/* A Schur solver's arrays, and the observations' numbers on their way into them. */
#include "base/clock.h"
#include "math/terms.h"
#include "schur/work.h"

#define TABLE(field, count, on_host)                                                               \
    hlm_request_array(list, &d->field, count, sizeof *d->field, on_host, false)
#define NUMBERS(field, count, size, zeroed)                                                        \
    hlm_request_array(list, &d->field, count, size, NULL, zeroed)

enum { MOST_VARIABLES = HLM_VIEW_SLOTS + 1 };

static void list_tables(const hlm_schur_plan *plan, hlm_schur_data *d, hlm_request *list) {
    const hlm_views *views = &plan->views;
    const hlm_reduced *reduced = &plan->reduced;
    TABLE(views, views->count, views->views);
    TABLE(view_rows, (int64_t)views->count * d->columns, reduced->view_rows);
    TABLE(view_of, views->observation_count, views->view_of);
    TABLE(point_of, views->observation_count, views->point_of);
    TABLE(point_value, views->point_count, views->point_value);
    if (d->stripes > 0) TABLE(first_point, d->stripes + 1, plan->stripes.first_point);
    TABLE(track_start, views->point_count + 1, views->track_start);
    TABLE(tracks, views->observation_count, views->tracks);
    TABLE(segments, plan->segments.count, plan->segments.segments);
    TABLE(pairs, plan->segments.pair_count, plan->segments.pairs);
    TABLE(row_start, d->order + 1, reduced->row_start);
    TABLE(row_parts, reduced->row_start[d->order], reduced->row_parts);
    TABLE(rows, d->order, reduced->rows);
    TABLE(blocks, reduced->block_count, reduced->blocks);
    TABLE(block_parts, reduced->part_count, reduced->block_parts);
    TABLE(groups, reduced->pattern.columns, reduced->groups);
    TABLE(own_entries, reduced->own_entry_count, reduced->own_entries);
    TABLE(own_start, d->order + 1, reduced->own_start);
    TABLE(own_by_row, reduced->own_start[d->order], reduced->own_by_row);
}

static size_t stored_size(const hlm_schur *schur) {
    return schur->context->options->precision == HLM_PRECISION_DOUBLE ? sizeof(double)
                                                                      : sizeof(float);
}

static void list_work(const hlm_schur *schur, hlm_schur_data *d, hlm_request *list) {
    const hlm_schur_plan *plan = schur->plan;
    const hlm_precision precision = schur->context->options->precision;
    const size_t real = sizeof(double), stored = stored_size(schur);
    const int64_t observations = plan->views.observation_count, points = d->free_points;
    const int64_t columns = d->columns, most_items = HLM_MAX(observations, 3 * points + d->order);
    bool padded = false;
    for (int32_t v = 0; v < plan->views.count; v++)
        padded |= plan->views.origins[v].columns < columns;
    TABLE(measurements, observations * d->measurement_size, schur->measurements);
    TABLE(information, observations * d->information_size, schur->information);
    if (schur->losses) TABLE(losses.entry, observations, schur->losses);
    if (schur->value_at) TABLE(value_at, observations * MOST_VARIABLES, schur->value_at);
    NUMBERS(results, plan->views.result_count, real, false);
    TABLE(frames, plan->views.count, NULL);
    NUMBERS(f, 2 * columns * observations, stored, padded);
    NUMBERS(e, 6 * observations, stored, false);
    NUMBERS(residuals, 2 * observations, real, false);
    if (d->stripes > 0) {
        NUMBERS(view_vectors, columns * d->view_count, real, false);
        NUMBERS(stripe_sums, 2 * columns * d->view_count * d->stripes, real, false);
    } else {
        NUMBERS(point_shares, 3 * observations, precision == HLM_PRECISION_SINGLE ? stored : real,
                false);
    }
    NUMBERS(point_blocks, 6 * points, real, false);
    NUMBERS(point_inverses, 6 * points, real, false);
    NUMBERS(column_sums, d->own_segments * columns, real, false);
    NUMBERS(row_sums, d->order, real, false);
    NUMBERS(products, plan->segments.count * columns * columns, real, false);
    NUMBERS(reduced.matrix, hlm_pattern_values(&plan->reduced.pattern), real, true);
    NUMBERS(reduced.rhs, d->order, real, false);
    NUMBERS(reduced.scale, d->order, real, false);
    NUMBERS(direction, d->order, real, false);
    NUMBERS(product, d->order, real, false);
    NUMBERS(preconditioned, d->order, real, false);
    NUMBERS(partial_sums, (most_items / HLM_ITEMS_PER_PARTIAL_SUM + 1) * HLM_SUM_COUNT, real,
            false);
    NUMBERS(totals, HLM_TOTAL_SLOTS * HLM_SUM_COUNT, real, true);
}

enum { OBSERVATIONS_PER_TASK = 4096 };

static void gather_observation(const hlm_schur *schur, int64_t o) {
    const hlm_views *views = &schur->plan->views;
    const int32_t view = views->view_of[o];
    const hlm_batch *batch = &schur->plan->problem->batches[views->origins[view].batch];
    const int32_t size = batch->measurement_size, triangle = HLM_TRIANGLE(batch->residual_size);
    const int64_t f = views->factor_of[o], stride = schur->data.measurement_size,
                  information_stride = schur->data.information_size;
    for (int32_t i = 0; i < stride; i++)
        schur->measurements[o * stride + i] = i < size ? batch->measurements[f * size + i] : 0;
    for (int32_t i = 0; i < information_stride; i++)
        schur->information[o * information_stride + i] =
            i < triangle ? batch->information[f * triangle + i] : 0;
    if (schur->losses) schur->losses[o] = batch->losses ? batch->losses[f] : 0;
    if (!batch->program) return;
    const int64_t first = views->views[view].first_observation;
    int32_t *at = schur->value_at + first * MOST_VARIABLES + (o - first) * batch->arity;
    for (int32_t s = 0; s < batch->arity - 1; s++) at[s] = views->views[view].value[s];
    at[batch->arity - 1] = views->point_value[views->point_of[o]];
}

static void gather_task(void *context, int32_t index, int32_t thread) {
    (void)thread;
    const hlm_schur *schur = context;
    const int32_t first = index * OBSERVATIONS_PER_TASK;
    const int32_t end = HLM_MIN(first + OBSERVATIONS_PER_TASK, schur->data.observation_count);
    for (int32_t o = first; o < end; o++) gather_observation(schur, o);
}

static void gather_numbers(hlm_schur *schur) {
    double mark = hlm_now();
    hlm_pool_run(schur->context->pool,
                 HLM_CEIL_DIV(schur->data.observation_count, OBSERVATIONS_PER_TASK), gather_task,
                 schur);
    schur->context->stage_seconds[HLM_STAGE_TRANSFER] += hlm_lap(&mark);
}

static void touch_jacobians(const hlm_schur *schur) {
    const hlm_schur_data *d = &schur->data;
    const size_t rows = 2 * (size_t)d->observation_count, stored = stored_size(schur);
    double mark = hlm_now();
    hlm_pool_touch(schur->context->pool, d->f, rows * (size_t)d->columns * stored);
    hlm_pool_touch(schur->context->pool, d->e, rows * 3 * stored);
    hlm_pool_touch(schur->context->pool, d->residuals, rows * sizeof(double));
    schur->context->stage_seconds[HLM_STAGE_ALLOCATION] += hlm_lap(&mark);
}

hlm_status hlm_schur_allocate(hlm_schur *schur) {
    const hlm_schur_plan *plan = schur->plan;
    hlm_schur_data *d = &schur->data;
    *d = (hlm_schur_data){.columns = plan->views.columns,
                          .order = hlm_pattern_order(&plan->reduced.pattern),
                          .free_points = plan->views.free_points,
                          .own_segments = plan->segments.own_count,
                          .stripes = plan->stripes.count,
                          .view_count = plan->views.count,
                          .observation_count = plan->views.observation_count,
                          .pair_count = plan->segments.pair_count,
                          .largest_block = plan->reduced.largest_block};
    bool weighted = false, own_losses = false;
    for (int32_t v = 0; v < plan->views.count; v++) {
        const hlm_batch *batch = &plan->problem->batches[plan->views.origins[v].batch];
        d->measurement_size = HLM_MAX(d->measurement_size, batch->measurement_size);
        d->information_size = HLM_MAX(d->information_size, HLM_TRIANGLE(batch->residual_size));
        weighted |= batch->weighted;
        own_losses |= batch->losses != NULL;
    }
    if (!weighted) d->information_size = 0;
    const int64_t observations = plan->views.observation_count;
    schur->measurements = HLM_NEW(&schur->arena, double, (observations * d->measurement_size));
    schur->information = HLM_NEW(&schur->arena, double, (observations * d->information_size));
    schur->camera_step = HLM_NEW(&schur->arena, double, d->order);
    if (own_losses) schur->losses = HLM_NEW(&schur->arena, uint8_t, observations);
    if (plan->views.result_count > 0)
        schur->value_at = HLM_NEW(&schur->arena, int32_t, (observations * MOST_VARIABLES));
    if (schur->arena.failed) return HLM_FAIL_MEMORY(schur->context->error);
    const size_t each = (size_t)observations * sizeof(double);
    hlm_pool_touch(schur->context->pool, schur->measurements, each * (size_t)d->measurement_size);
    hlm_pool_touch(schur->context->pool, schur->information, each * (size_t)d->information_size);
    gather_numbers(schur);

    hlm_request list = {0};
    list_tables(plan, d, &list);
    list_work(schur, d, &list);
    HLM_TRY(schur->executor->allocate(schur->inner, list.arrays, list.count));
    if (schur->context->device->style == HLM_FOR_PANELS) touch_jacobians(schur);
    d->system = schur->executor->resident(schur->inner).system;
    d->reduced.newton = d->system.newton;
    return HLM_OK;
}

void hlm_schur_evaluate(hlm_schur *schur, bool with_jacobians) {
    const hlm_views *views = &schur->plan->views;
    const hlm_schur_data *d = &schur->data;
    for (int32_t v = 0, end = 0; v < views->count && views->result_count > 0; v = end) {
        end = hlm_end_of_batch(views, v);
        if (views->views[v].residual_size == 0) continue;
        const int64_t first = views->start[v];
        const hlm_factor_run run = {d->value_at + first * MOST_VARIABLES,
                                    d->state,
                                    d->measurements + first * d->measurement_size,
                                    d->results + views->views[v].first_result,
                                    views->start[end] - views->start[v],
                                    d->measurement_size};
        hlm_schur_data part = *d;
        part.first_item = (int32_t)first, part.results = run.results;
        schur->executor->evaluate(schur->inner, views->origins[v].batch, run,
                                  with_jacobians ? &part : NULL);
    }
}

void hlm_schur_load_factors(hlm_schur *schur) {
    const hlm_schur_data *d = &schur->data;
    const size_t each = (size_t)schur->plan->views.observation_count * sizeof(double);
    gather_numbers(schur);
    schur->executor->upload(schur->inner, (double *)d->measurements, schur->measurements,
                            each * (size_t)d->measurement_size);
    schur->executor->upload(schur->inner, (double *)d->information, schur->information,
                            each * (size_t)d->information_size);
}
