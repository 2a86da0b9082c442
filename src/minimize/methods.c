/* With x solving (H + damping D) x = b, the model of the cost after a step p is
 * cost - 2 b^T p + p^T H p. All of its terms follow from the few sums that a back end returns. */
#include "minimize/methods.h"

#include <float.h>
#include <inttypes.h>

/* A singular system gets the least damping that lets it through, in steps of a hundred. Up to
 * NEGLIGIBLE_DAMPING that says nothing about the size of a step, so convergence can still be told.
 */
static const double FIRST_DAMPING = 1e-14, NEGLIGIBLE_DAMPING = 1e-9, HOPELESS_DAMPING = 1e2;

static hlm_status fail_at_row(const hlm_minimizer *run, int32_t row, const char *cause) {
    const hlm_problem *problem = run->context->problem;
    const hlm_layout *layout = run->context->layout;
    if (row == HLM_SOME_ROW)
        return HLM_FAIL(run->context->error, HLM_NUMERICAL_FAILURE,
                        "the linear solver found no step; solver cholesky in double precision may, "
                        "or can name the variable at fault");
    uint64_t id = 0;
    for (int32_t v = 0; v < problem->variable_count; v++) {
        if (layout->column_of[v] == HLM_NONE) continue;
        const int32_t *rows = layout->pattern.offset + layout->column_of[v];
        if (rows[0] <= row && row < rows[1]) id = problem->variables[v].id;
    }
    return HLM_FAIL(run->context->error, HLM_NUMERICAL_FAILURE,
                    "the normal equations are not positive definite at variable %" PRIu64 "; %s",
                    id, cause);
}

/* Solves, with more damping where the method allows it and the system needs it. */
static hlm_status solve(hlm_minimizer *run, hlm_method_state *method, double damping) {
    for (;;) {
        damping = HLM_MAX(damping, method->least_damping);
        const hlm_trial trial = {true,
                                 damping * method->unit,
                                 {1, 0},
                                 10 * run->context->options->tolerance * run->score.cost};
        hlm_outcome outcome;
        HLM_TRY(run->backend->try_step(run->work, &trial, &outcome));
        run->factorizations++;
        if (outcome.failed_row == HLM_NONE) {
            method->solved_damping = damping;
            method->unfinished = outcome.unfinished;
            memcpy(method->sums, outcome.sums, sizeof method->sums);
            method->sums[HLM_SUM_LENGTH] *= method->unit;
            method->sums[HLM_SUM_ROUNDING] *= method->unit;
            return HLM_OK;
        }
        if (run->context->options->method == HLM_METHOD_GN && !run->context->is_bundle)
            return fail_at_row(
                run, outcome.failed_row,
                run->context->options->precision == HLM_PRECISION_SINGLE
                    ? "single precision may not do, so use mixed, or method lm"
                    : "its factors do not determine it, so add one or use method lm");
        if (damping >= HOPELESS_DAMPING)
            return fail_at_row(run, outcome.failed_row,
                               "check that its factors' Jacobians and information are finite");
        method->least_damping = HLM_MAX(100 * damping, FIRST_DAMPING);
    }
}

static hlm_status measure_descent(hlm_minimizer *run, hlm_method_state *method) {
    HLM_TRY(run->backend->measure_descent(run->work, method->descent));
    method->descent[HLM_SUM_SLOPE] /= method->unit;
    method->descent[HLM_SUM_CURVATURE] /= method->unit * method->unit;
    return HLM_OK;
}

static hlm_score score_of(const double sums[HLM_SUM_COUNT]) {
    return (hlm_score){sums[HLM_SUM_COST], sums[HLM_SUM_CHI2]};
}

static double predicted_fall(const hlm_method_state *method, hlm_mix mix) {
    const double gain = method->sums[HLM_SUM_GAIN], damping = method->solved_damping;
    const double along_newton =
        mix.newton * (2 * gain - mix.newton * (gain - damping * method->sums[HLM_SUM_LENGTH]));
    if (mix.descent == 0) return along_newton;
    const double slope = method->descent[HLM_SUM_SLOPE];
    return along_newton + mix.descent * (2 * slope - 2 * mix.newton * (slope - damping * gain) -
                                         mix.descent * method->descent[HLM_SUM_CURVATURE]);
}

/* A change in the cost that rounding the values, or the sum itself, could make. Where the optimum
 * is at zero, so is that change, and a cost that is nothing beside both one and the start's has to
 * do. */
static double rounding_level(const hlm_minimizer *run, const hlm_method_state *method) {
    const double epsilon = 4 * DBL_EPSILON;
    const double unit = method->sums[HLM_SUM_ROUNDING] + fmin(method->first_cost, 1);
    return epsilon * (run->score.cost + epsilon * unit);
}

static bool is_within_tolerance(const hlm_minimizer *run, const hlm_method_state *method,
                                double fall) {
    const double enough =
        run->context->options->tolerance * run->score.cost + rounding_level(run, method);
    return fall <= enough && isfinite(enough);
}

/* Fills in the step, and returns how much of the predicted fall came true. */
static double judge(const hlm_minimizer *run, const hlm_method_state *method, hlm_mix mix,
                    hlm_score score, hlm_step *step) {
    const double predicted = predicted_fall(method, mix), fall = run->score.cost - score.cost;
    const bool whole = mix.newton == 1 && !method->unfinished &&
                       method->solved_damping <= method->least_damping &&
                       method->solved_damping <= NEGLIGIBLE_DAMPING;
    *step = (hlm_step){score, method->solved_damping, fall > 0, HLM_STEP_ORDINARY};
    if (whole && is_within_tolerance(run, method, fall > predicted ? fall : predicted))
        step->kind = HLM_STEP_LAST;
    else if (!step->accept && !(predicted > rounding_level(run, method)))
        step->kind = HLM_STEP_FUTILE;
    return step->accept ? fall / predicted : 0;
}

static double judge_solution(const hlm_minimizer *run, const hlm_method_state *method,
                             hlm_step *step) {
    return judge(run, method, (hlm_mix){1, 0}, score_of(method->sums), step);
}

static hlm_status gauss_newton(hlm_minimizer *run, hlm_method_state *method, hlm_step *step) {
    HLM_TRY(solve(run, method, 0));
    judge_solution(run, method, step);
    if (step->kind != HLM_STEP_ORDINARY) return HLM_OK;
    step->accept = isfinite(step->score.cost);
    if (!step->accept) step->kind = HLM_STEP_FUTILE;
    return HLM_OK;
}

/* The damping that about halves the last solution: the curvature along it. Pose graphs have
 * directions ten orders of magnitude softer than their diagonal, so no fixed value would do. */
static double halving_damping(const hlm_method_state *method) {
    return method->sums[HLM_SUM_GAIN] / method->sums[HLM_SUM_LENGTH];
}

/* Closing a long loop swings a trajectory along a tangent. That stretches it, and raises chi2, and
 * the next step or two mend it, where damped steps would take dozens. So undamped steps may go
 * uphill for a while: the watchdog of Chamberlain et al., Math. Program. Study 16, 1982. */
static void look_ahead(const hlm_minimizer *run, hlm_method_state *method, hlm_step *step) {
    enum { PATIENCE = 6 };
    if (method->steps_ahead == 0) {
        if (step->accept || step->kind != HLM_STEP_ORDINARY) return;
        method->best_cost = run->score.cost;
        if (method->damping == 0) method->damping = halving_damping(method) / 2;
    }
    step->accept = true;
    if (step->score.cost < method->best_cost) {
        method->steps_ahead = 0;
        method->damping = 0;
    } else if (++method->steps_ahead > PATIENCE || !isfinite(step->score.cost) ||
               step->kind != HLM_STEP_ORDINARY) {
        *step = (hlm_step){.damping = step->damping, .kind = HLM_STEP_RETREAT};
        method->steps_ahead = 0;
        method->next_look = 3 * (int64_t)run->iterations + PATIENCE;
    }
}

static hlm_status try_mix(hlm_minimizer *run, const hlm_method_state *method, hlm_mix mix,
                          hlm_score *score) {
    const hlm_trial trial = {.mix = {mix.newton, mix.descent / method->unit}};
    hlm_outcome outcome;
    HLM_TRY(run->backend->try_step(run->work, &trial, &outcome));
    *score = score_of(outcome.sums);
    return HLM_OK;
}

/* Near an optimum with large residuals, the model's curvature is off by a steady factor and the
 * solve crawls. A parabola along the step corrects that, at the price of evaluating chi2 alone. */
static hlm_status rescale_step(hlm_minimizer *run, const hlm_method_state *method, double quality,
                               hlm_step *step) {
    const bool crawls = step->accept && step->kind == HLM_STEP_ORDINARY &&
                        step->score.cost > 0.99 * run->score.cost && fabs(quality - 1) > 0.3;
    if (!crawls) return HLM_OK;
    const double whole = step->score.cost;
    HLM_TRY(try_mix(run, method, (hlm_mix){1 / fmax(2 - quality, 0.1), 0}, &step->score));
    return step->score.cost < whole ? HLM_OK : try_mix(run, method, (hlm_mix){1, 0}, &step->score);
}

/* A step that falls short of its promise is levelled, until that has once won back little. */
static hlm_status level_step(hlm_minimizer *run, hlm_method_state *method, double *quality,
                             hlm_step *step, bool *is_levelled) {
    const hlm_mix whole = {1, 0};
    const double shortfall = step->score.cost - (run->score.cost - predicted_fall(method, whole));
    if (!run->backend->amend || method->levelling_failed || step->kind != HLM_STEP_ORDINARY ||
        is_within_tolerance(run, method, shortfall))
        return HLM_OK;
    HLM_TRY(hlm_prepare_levelling(run->levelling));
    method->levelling_failed = !run->levelling->is_usable;
    if (method->levelling_failed) return HLM_OK;
    hlm_score score;
    HLM_TRY(run->backend->amend(run->work, hlm_level_step, run->levelling, &score));
    method->levelling_failed = !(step->score.cost - score.cost > shortfall / 4);
    *is_levelled = score.cost < step->score.cost;
    if (!*is_levelled) return try_mix(run, method, whole, &score);
    *quality = judge(run, method, whole, score, step);
    return HLM_OK;
}

static void adapt_damping(const hlm_minimizer *run, hlm_method_state *method, double quality,
                          hlm_step *step) {
    const bool small = is_within_tolerance(run, method, predicted_fall(method, (hlm_mix){1, 0}));
    const double lifted = method->lifted_damping;
    method->lifted_damping = 0;
    method->undamped_tried |= method->damping == 0;
    if (small && !method->undamped_tried) { /* converged, or only held back? */
        method->lifted_damping = method->damping;
        method->damping = 0;
        if (step->kind == HLM_STEP_FUTILE) step->kind = HLM_STEP_ORDINARY;
    } else if (!step->accept) {
        method->damping =
            fmax(fmax(2 * method->solved_damping, halving_damping(method) / 2), lifted);
    } else if (quality < 0.25) {
        method->damping *= 2;
    } else if (quality > 0.6) {
        method->damping /= quality > 0.9 ? 10 : 3;
        if (method->damping < 1e-3 * halving_damping(method)) method->damping = 0;
    }
}

/* Damping that rises from nothing ends at the longest step that gains at all, which may land on a
 * plateau. So unless a fit's first step shows it to be nearly linear, the damping comes from above.
 */
static const double GENTLE_DAMPING = 1e4;

static bool starts_gently(const hlm_minimizer *run, double quality, const hlm_step *step) {
    return run->context->is_fit && run->iterations == 0 && step->kind == HLM_STEP_ORDINARY &&
           fabs(quality - 1) > 0.1;
}

static hlm_status levenberg_marquardt(hlm_minimizer *run, hlm_method_state *method,
                                      hlm_step *step) {
    const bool looks_ahead = run->iterations >= method->next_look;
    HLM_TRY(solve(run, method, looks_ahead ? 0 : method->damping));
    double quality = judge_solution(run, method, step);
    if (starts_gently(run, quality, step)) {
        step->accept = false;
        method->damping = GENTLE_DAMPING;
        return HLM_OK;
    }
    bool is_levelled = false;
    HLM_TRY(level_step(run, method, &quality, step, &is_levelled));
    if (!is_levelled && step->damping <= method->least_damping)
        HLM_TRY(rescale_step(run, method, quality, step));
    if (looks_ahead)
        look_ahead(run, method, step);
    else
        adapt_damping(run, method, quality, step);
    return HLM_OK;
}

static const double BUNDLE_FIRST_DAMPING = 1e-5, BUNDLE_LEAST_DAMPING = 1e-11;

/* A bundle is never solved undamped, since its gauge is free. The rule is Nielsen's
 * (IMM-REP-1999-05, Technical University of Denmark), with a faster fall after good steps. Once
 * steps gain nothing, the damping is lifted a hundredfold at a time, and the solve ends only if
 * that frees nothing either. */
static hlm_status bundle_levenberg_marquardt(hlm_minimizer *run, hlm_method_state *method,
                                             hlm_step *step) {
    if (method->damping == 0) method->damping = BUNDLE_FIRST_DAMPING;
    HLM_TRY(solve(run, method, method->damping));
    const double quality = judge_solution(run, method, step), swing = 2 * quality - 1;
    /* A lifted step promises gains beyond infinity that no point can take, so it gets slack. */
    const bool was_settled = method->settled;
    const double promise = predicted_fall(method, (hlm_mix){1, 0}) / (was_settled ? 100 : 1);
    method->settled =
        !method->unfinished &&
        is_within_tolerance(run, method, fmax(promise, run->score.cost - step->score.cost));
    if (method->settled) {
        const bool lifted = step->damping <= fmax(2 * NEGLIGIBLE_DAMPING, method->least_damping);
        step->kind = lifted || (was_settled && !step->accept) ? HLM_STEP_LAST : HLM_STEP_ORDINARY;
        method->damping = step->damping / 100;
        return HLM_OK;
    }
    method->growth = step->accept ? 1 : 2 * fmax(method->growth, 1);
    const double after_success = quality > 0.75 ? 0.1 : 1 - swing * swing * swing;
    method->damping = step->damping * (step->accept ? after_success : method->growth);
    return HLM_OK;
}

/* Where the way from the estimate, over the model's least along the descent, to the solution
 * leaves the trust region. */
static hlm_mix dogleg_mix(const hlm_method_state *method) {
    const double slope = method->descent[HLM_SUM_SLOPE], gain = method->sums[HLM_SUM_GAIN];
    const double cauchy = slope / method->descent[HLM_SUM_CURVATURE];
    const double corner = cauchy * cauchy * slope, limit = method->radius * method->radius;
    if (!(corner < limit)) return (hlm_mix){0, method->radius / sqrt(slope)};
    const double leg = method->sums[HLM_SUM_LENGTH] - 2 * cauchy * gain + corner;
    const double bend = cauchy * gain - corner, room = limit - corner;
    const double part = room / (bend + sqrt(bend * bend + leg * room));
    return (hlm_mix){part, (1 - part) * cauchy};
}

static hlm_status dogleg(hlm_minimizer *run, hlm_method_state *method, hlm_step *step) {
    double quality = 0;
    if (!method->undamped_tried) {
        HLM_TRY(solve(run, method, 0));
        quality = judge_solution(run, method, step);
        method->undamped_tried = true;
        method->has_descent = false;
        if (step->kind == HLM_STEP_LAST) return HLM_OK;
    }
    double length = sqrt(method->sums[HLM_SUM_LENGTH]);
    if (method->radius > 0 && length > method->radius) {
        if (!method->has_descent) HLM_TRY(measure_descent(run, method));
        method->has_descent = true;
        const hlm_mix mix = dogleg_mix(method);
        hlm_score score;
        HLM_TRY(try_mix(run, method, mix, &score));
        quality = judge(run, method, mix, score, step);
        length = method->radius;
    }
    if (quality < 0.25) method->radius = length / (step->accept ? 2 : 4);
    if (quality > 0.75 && method->radius > 0) method->radius = fmax(method->radius, 3 * length);
    if (!step->accept && !isnormal(method->radius)) step->kind = HLM_STEP_FUTILE;
    return HLM_OK;
}

/* At a minimum where J is singular, the model goes on promising a fall that no step delivers. So
 * once steps are futile, the gradient tells a minimum from a wrong Jacobian. */
static hlm_status test_gradient(hlm_minimizer *run, hlm_method_state *method, hlm_step *step) {
    if (step->kind != HLM_STEP_FUTILE) return HLM_OK;
    HLM_TRY(measure_descent(run, method));
    if (is_within_tolerance(run, method, method->descent[HLM_SUM_SLOPE]))
        step->kind = HLM_STEP_LAST;
    return HLM_OK;
}

/* The identity is scaled so that dampings mean about the same with it as with the diagonal.
 * Curvature along the gradient is that of the stiffest variables, and others are many orders
 * softer. */
static hlm_status find_unit(hlm_minimizer *run, hlm_method_state *method) {
    method->unit = 1;
    if (run->context->options->damping != HLM_DAMPING_IDENTITY) return HLM_OK;
    HLM_TRY(measure_descent(run, method));
    const double curvature = method->descent[HLM_SUM_CURVATURE] / method->descent[HLM_SUM_SLOPE];
    if (isnormal(curvature)) method->unit = 1e-6 * curvature;
    return HLM_OK;
}

/* Rounded Jacobians give the gradient a part along the free gauge, which only damping curbs. */
static double least_bundle_damping(const hlm_context *context) {
    const bool is_rounded = context->schur && context->options->precision != HLM_PRECISION_DOUBLE;
    return is_rounded ? NEGLIGIBLE_DAMPING : BUNDLE_LEAST_DAMPING;
}

hlm_status hlm_propose_step(hlm_minimizer *run, hlm_method_state *method, hlm_step *step) {
    if (method->unit == 0) HLM_TRY(find_unit(run, method));
    if (run->context->is_bundle)
        method->least_damping = fmax(method->least_damping, least_bundle_damping(run->context));
    if (method->moved) {
        method->moved = method->undamped_tried = false;
        if (method->least_damping > NEGLIGIBLE_DAMPING) method->least_damping /= 100;
    }
    switch ((hlm_method)run->context->options->method) {
    case HLM_METHOD_GN: return gauss_newton(run, method, step);
    case HLM_METHOD_DOGLEG: HLM_TRY(dogleg(run, method, step)); break;
    default:
        HLM_TRY((run->context->is_bundle ? bundle_levenberg_marquardt
                                         : levenberg_marquardt)(run, method, step));
    }
    return test_gradient(run, method, step);
}
