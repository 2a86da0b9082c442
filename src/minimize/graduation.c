/* The cost is truncated least squares. It is reached through Geman-McClure losses that narrow to
 * the threshold, as in Yang et al. (IEEE RA-L 5, 2020), but not from a convex one over all
 * closures. That folds a map for good once a third of them are false, and its factor is dense.
 *
 * So the first descent has the narrow loss at once. The closures that nearly fit pull their
 * neighbours in, like a zip. Loops that are too far open for that get the wide losses afterwards,
 * and the outcome stands only if its cost is lower. */
#include "minimize/graduation.h"

#include "minimize/witnesses.h"

static const double NARROWING = 3, LEAST_WEIGHT = 1e-4, STEADY_WEIGHT = 0.05;
/* A purge's loss is this many times the mean chi2 of the closures. */
static const double NOISE_MARGIN = 20;
enum { MOST_NARROW_ROUNDS = 100, MOST_VERDICTS = 20, MOST_RETRIALS = 8 };
/* So few closures cause little fill, and can all have a wide loss without witnesses. */
enum { FEW = 100 };

typedef struct {
    hlm_graduation *given;
    hlm_doubt *doubts;
    int64_t count;
    /* Only these get a wide loss, and only the others a narrower one than usual. */
    bool *is_favoured;
    hlm_score score;
    hlm_termination last_solve, interruption;
    double *best; /* the estimate with the given score */
} search;

static double *estimate_of(const search *s) {
    return s->given->weighed->problem.values;
}

static size_t bytes_of(const search *s) {
    return (size_t)s->given->weighed->problem.value_count * sizeof(double);
}

static bool is_rejected(const hlm_doubt *doubt) {
    return !(doubt->chi2 <= doubt->threshold);
}

/* From the weighed problem's score to the whole one's. */
static void score_and_report(search *s, hlm_score weighed) {
    hlm_weighed_score(s->given->weighed, estimate_of(s));
    s->score = weighed;
    for (const hlm_doubt *doubt = s->doubts; doubt < s->doubts + s->count; doubt++) {
        const double counted = doubt->weight > 0 ? doubt->weight * doubt->chi2 : 0;
        s->score.chi2 += doubt->chi2 - counted;
        s->score.cost += fmin(doubt->chi2, doubt->threshold) - counted;
    }
    s->interruption = s->given->report(s->given->context, s->score);
}

static hlm_status run_round(search *s, hlm_round_kind kind) {
    hlm_round_result result;
    hlm_weighed_update(s->given->weighed);
    HLM_TRY(s->given->solve(s->given->context, kind, &result));
    s->last_solve = result.termination;
    score_and_report(s, result.score);
    return HLM_OK;
}

/* For a loss of `width` thresholds. Returns the largest change of a weight. */
static double weigh(const search *s, double width) {
    double change = 0;
    for (int64_t d = 0; d < s->count; d++) {
        hlm_doubt *doubt = &s->doubts[d];
        const double own = s->is_favoured[d] ? fmax(width, 1) : width;
        const double root = 1 / (1 + doubt->chi2 / (own * doubt->threshold));
        const bool counts = root * root >= LEAST_WEIGHT && (width <= 1 || s->is_favoured[d]);
        const double weight = counts ? root * root : 0;
        change = fmax(change, fabs(weight - doubt->weight));
        doubt->weight = weight;
    }
    return change;
}

/* Returns whether any weight has changed. */
static bool pass_verdicts(const search *s) {
    bool changed = false;
    for (hlm_doubt *doubt = s->doubts; doubt < s->doubts + s->count; doubt++) {
        changed |= doubt->weight != !is_rejected(doubt);
        doubt->weight = !is_rejected(doubt);
    }
    return changed;
}

static hlm_status descend(search *s, double width) {
    const double narrow = fmin(width, 1);
    for (hlm_round_kind kind = HLM_ROUND_AFRESH; width > 1 && !s->interruption;
         kind = HLM_ROUND_ROUGH) {
        weigh(s, width);
        HLM_TRY(run_round(s, kind));
        width /= NARROWING;
    }
    for (int32_t i = 0; i < MOST_NARROW_ROUNDS && !s->interruption; i++) {
        if (weigh(s, narrow) < STEADY_WEIGHT && i > 0) break;
        HLM_TRY(run_round(s, HLM_ROUND_ROUGH));
    }
    for (int32_t i = 0; !s->interruption && (pass_verdicts(s) || i == 0); i++) {
        if (i == MOST_VERDICTS) {
            s->last_solve = HLM_STALLED;
            break;
        }
        HLM_TRY(run_round(s, HLM_ROUND_FULL));
    }
    return HLM_OK;
}

static void keep_estimate(const search *s) {
    memcpy(s->best, estimate_of(s), bytes_of(s));
    s->given->score = s->score;
    s->given->termination = s->last_solve;
}

static bool is_better(const search *s) {
    return s->score.cost < (1 - 1e-6) * s->given->score.cost;
}

/* Or else goes back to the best estimate, and returns false. */
static bool keep_if_better(const search *s) {
    if (is_better(s)) {
        keep_estimate(s);
        return true;
    }
    memcpy(estimate_of(s), s->best, bytes_of(s));
    hlm_weighed_score(s->given->weighed, s->best);
    return false;
}

/* Priors, fixed poses and landmarks close loops among the trusted factors, which a poor start winds
 * wrongly. No choice of closures mends that, but a start from the factors that were kept does. */
static hlm_status start_afresh(search *s) {
    if (s->interruption) return HLM_OK;
    HLM_TRY(run_round(s, HLM_ROUND_AFRESH));
    if (is_better(s)) HLM_TRY(descend(s, 1));
    keep_if_better(s);
    return HLM_OK;
}

/* Gives the wide loss to what is kept and to what is marked. Returns its width, or 0 if none is. */
static double width_for_retrial(const search *s) {
    double width = 0;
    for (int64_t d = 0; d < s->count; d++) {
        const hlm_doubt *doubt = &s->doubts[d];
        if (s->is_favoured[d] && is_rejected(doubt) && isfinite(doubt->chi2 / doubt->threshold))
            width = fmax(width, doubt->chi2 / doubt->threshold);
        s->is_favoured[d] |= !is_rejected(doubt);
    }
    return width;
}

static hlm_status mark_for_retrial(const search *s, bool needs_witness) {
    if (needs_witness)
        return hlm_find_witnesses(s->given->weighed, estimate_of(s), false, s->is_favoured)
                   ? HLM_OK
                   : HLM_FAIL_MEMORY(s->given->error);
    int64_t rejected = 0;
    for (int64_t d = 0; d < s->count; d++) rejected += is_rejected(&s->doubts[d]);
    memset(s->is_favoured, rejected <= FEW, (size_t)s->count);
    return HLM_OK;
}

/* For as long as that lowers the cost. It ends at the best estimate. */
static hlm_status try_again(search *s, bool needs_witness) {
    for (int32_t i = 0; i < MOST_RETRIALS && !s->interruption; i++) {
        HLM_TRY(mark_for_retrial(s, needs_witness));
        const double width = width_for_retrial(s);
        if (width == 0) break;
        HLM_TRY(descend(s, width));
        if (!keep_if_better(s)) break;
    }
    return HLM_OK;
}

/* Where the information understates the precision, the map is soft enough to bend to a false
 * closure at less than the threshold's cost. A loss as narrow as the true noise lets it go.
 * Closures that have witnesses are spared, since true ones have outliers of their own. */
static hlm_status purge(search *s) {
    double sum = 0, kept = 0;
    for (const hlm_doubt *doubt = s->doubts; doubt < s->doubts + s->count; doubt++)
        if (!is_rejected(doubt)) sum += doubt->chi2 / doubt->threshold, kept++;
    const double width = NOISE_MARGIN * sum / kept;
    if (s->interruption || kept <= FEW || kept == (double)s->count || !(width > 0 && width < 0.25))
        return HLM_OK;
    if (!hlm_find_witnesses(s->given->weighed, estimate_of(s), true, s->is_favoured))
        return HLM_FAIL_MEMORY(s->given->error);
    HLM_TRY(descend(s, width));
    if (!s->interruption) keep_estimate(s);
    return HLM_OK;
}

static hlm_status run_search(search *s) {
    score_and_report(s, s->given->score);
    keep_estimate(s);
    HLM_TRY(descend(s, 1));
    if (!s->interruption || s->score.cost < s->given->score.cost) keep_estimate(s);
    HLM_TRY(start_afresh(s));
    HLM_TRY(try_again(s, true));
    HLM_TRY(try_again(s, false));
    HLM_TRY(purge(s));
    memcpy(estimate_of(s), s->best, bytes_of(s));
    if (s->interruption) s->given->termination = s->interruption;
    return HLM_OK;
}

hlm_status hlm_graduate(hlm_graduation *graduation) {
    const hlm_weighed *weighed = graduation->weighed;
    hlm_arena scratch = {0};
    search s = {graduation, weighed->doubts, weighed->count,
                .is_favoured = HLM_NEW_ZEROED(&scratch, bool, weighed->count),
                .best = HLM_NEW(&scratch, double, weighed->problem.value_count)};
    const hlm_status status = scratch.failed ? HLM_FAIL_MEMORY(graduation->error) : run_search(&s);
    hlm_arena_release(&scratch);
    return status;
}
