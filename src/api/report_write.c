/* Gathers what a page shows, and writes it. Nothing here changes the problem. */
#include "api/covariance.h"
#include "api/report.h"
#include "problem/start.h"
#include "report/parts.h"

typedef struct {
    hlm_report *report;
    const hlm_solver *solver; /* NULL unless it has solved */
    hlm_options options;
    const char *unit; /* of the solve's iterations */
    hlm_subject subject;
    hlm_weighed kept;
    hlm_solver *holder; /* of `kept`, for its gauge; it never solves */
    hlm_arena arena;
    hlm_data data;
} page;

/* `view` is a copy of the problem, which shares its arrays. */
static hlm_status observe(page *p, hlm_problem *view, hlm_moment *moment, double *weights) {
    const int64_t count = hlm_problem_factor_count(view);
    double *state = HLM_NEW(&p->arena, double, view->value_count);
    double *chi2 = HLM_NEW(&p->arena, double, count);
    if (p->arena.failed) return HLM_FAIL_MEMORY(&p->report->error);
    *moment = (hlm_moment){state, chi2};
    HLM_TRY(hlm_start(view, HLM_INIT_FILE, state, &p->report->error));
    const hlm_status status = hlm_problem_score_factors(view, count, chi2, weights);
    if (status != HLM_OK) p->report->error = view->error;
    return status;
}

static hlm_status observe_both(page *p) {
    const hlm_report *report = p->report;
    hlm_problem view = *report->problem;
    double *weights = HLM_NEW(&p->arena, double, hlm_problem_factor_count(&view));
    p->subject.weights = weights;
    HLM_TRY(observe(p, &view, &p->subject.after, weights));
    if (view.value_count == 0 ||
        memcmp(view.values, report->values, view.value_count * sizeof(double)) == 0)
        return HLM_OK;
    view.variables = report->variables, view.values = report->values;
    return observe(p, &view, &p->subject.before, NULL);
}

/* As in a solve, what gnc rejects leaves the pattern, and the gauge is chosen without it. */
static hlm_status find_structure(page *p, hlm_structure *structure) {
    hlm_error *error = &p->report->error;
    hlm_weighed *kept = &p->kept;
    if (!hlm_weighed_create(p->subject.problem, &p->arena, kept) ||
        hlm_solver_create(&kept->problem, &p->holder) != HLM_OK)
        return HLM_FAIL_MEMORY(error);
    hlm_weighed_score(kept, p->subject.after.state);
    for (hlm_doubt *doubt = kept->doubts; doubt < kept->doubts + kept->count; doubt++)
        doubt->weight = doubt->chi2 <= doubt->threshold;
    hlm_weighed_update(kept);
    p->options.init = HLM_INIT_FILE, p->options.loss.kind = HLM_LOSS_NONE;
    const hlm_status status = hlm_solver_find_start(p->holder, &p->options);
    if (status != HLM_OK) *error = p->holder->error;
    *structure =
        (hlm_structure){&kept->problem, p->holder->holds, .ordering = p->options.linear.ordering};
    if (!p->solver) return status;
    structure->first = p->solver->engine.order;
    structure->first_count = p->solver->engine.order_count;
    /* A Schur solver's ordering is that of the cameras alone. */
    structure->ordering = HLM_ORDERING_AUTO;
    for (int32_t i = 0; HLM_ORDERING_NAMES[i] && !hlm_is_schur(p->solver->engine.solver); i++)
        if (strcmp(HLM_ORDERING_NAMES[i], p->solver->summary.ordering) == 0)
            structure->ordering = i;
    return status;
}

static void put_note(hlm_data *data, hlm_note note) {
    hlm_data_open(data, NULL, '[');
    hlm_data_text(data, NULL, note.name);
    hlm_data_text(data, NULL, note.text);
    if (note.kind == HLM_CURVES) hlm_data_number(data, NULL, note.step);
    if (note.kind != HLM_FACTS) hlm_data_number(data, NULL, note.value);
    hlm_data_close(data, ']');
}

static void put_iterations(page *p) {
    const hlm_noted_iteration *steps = p->report->iterations;
    const int64_t count = p->report->iteration_count;
    bool has_loss = false;
    for (int64_t i = 0; i < count; i++) has_loss |= steps[i].cost != steps[i].chi2;
    for (int64_t i = 0; i < count; i++) {
        hlm_note note = {HLM_CURVES, "chi2", p->unit, steps[i].number, steps[i].chi2};
        put_note(&p->data, note);
        note.name = "cost, with the loss", note.value = steps[i].cost;
        if (has_loss) put_note(&p->data, note);
    }
}

static void put_notes(page *p) {
    static const char *const KEYS[HLM_NOTE_KINDS] = {"facts", "curves", "times"};
    for (hlm_note_kind kind = 0; kind < HLM_NOTE_KINDS; kind++) {
        hlm_data_open(&p->data, KEYS[kind], '[');
        if (kind == HLM_CURVES) put_iterations(p);
        for (int64_t i = 0; i < p->report->note_count; i++)
            if (p->report->notes[i].kind == kind) put_note(&p->data, p->report->notes[i]);
        hlm_note stage = {.kind = HLM_TIMES, .name = ""};
        for (int32_t i = 0; kind == HLM_TIMES &&
                            hlm_solver_get_stage(p->solver, i, &stage.text, &stage.value) == HLM_OK;
             i++)
            put_note(&p->data, stage);
        hlm_data_close(&p->data, ']');
    }
}

static void put_summary(hlm_data *data, const hlm_summary *summary) {
    hlm_data_open(data, "summary", '{');
    hlm_data_text(data, "termination", summary->termination);
    hlm_data_number(data, "iterations", summary->iterations);
    hlm_data_number(data, "seconds", summary->seconds);
    hlm_data_text(data, "device", summary->device);
    hlm_data_text(data, "deviceName", summary->device_name);
    hlm_data_number(data, "threads", summary->threads);
    hlm_data_text(data, "method", summary->method);
    hlm_data_text(data, "solver", summary->solver);
    hlm_data_text(data, "precision", summary->precision);
    hlm_data_text(data, "init", summary->init);
    hlm_data_text(data, "gauge", summary->gauge);
    hlm_data_close(data, '}');
}

static void put_chi2(page *p, const char *key, const double *chi2, const double *weights) {
    double sum = 0;
    for (int64_t f = 0, count = hlm_problem_factor_count(p->subject.problem); f < count; f++)
        if (!weights || weights[f] != 0) sum += chi2[f];
    hlm_data_number(&p->data, key, sum);
}

static hlm_status put_page(page *p, const char *title) {
    const hlm_subject *subject = &p->subject;
    hlm_data *data = &p->data;
    hlm_structure structure;
    HLM_TRY(observe_both(p));
    HLM_TRY(find_structure(p, &structure));
    hlm_put_text(&data->output, hlm_page_head);
    hlm_put_text(&data->output, "<script id=\"data\" type=\"application/json\">");
    hlm_data_open(data, NULL, '{');
    hlm_data_text(data, "title", title);
    hlm_data_text(data, "version", hlm_version());
    hlm_data_number(data, "factors", (double)hlm_problem_factor_count(subject->problem));
    hlm_data_number(data, "variables", subject->problem->variable_count);
    if (subject->before.chi2) put_chi2(p, "chi2Before", subject->before.chi2, NULL);
    put_chi2(p, "chi2", subject->after.chi2, NULL);
    put_chi2(p, "keptChi2", subject->after.chi2, subject->weights);
    if (p->solver) put_summary(data, &p->solver->summary);
    put_notes(p);
    hlm_put_spread(data, subject);
    HLM_TRY(hlm_put_scene(data, subject, &p->report->error));
    structure.pool = hlm_pool_create(hlm_solver_threads(p->holder));
    const hlm_status status = hlm_put_sparsity(data, &structure, &p->report->error);
    hlm_pool_destroy(structure.pool);
    HLM_TRY(status);
    hlm_data_close(data, '}');
    hlm_put_text(&data->output, "</script>\n");
    return HLM_OK;
}

static hlm_status check_sources(hlm_report *report, const hlm_solver *solver,
                                hlm_covariance *covariance) {
    const hlm_problem *problem = report->problem;
    const char *fault = NULL;
    if (problem->solving)
        fault = "the problem is being solved; write the report once that has returned";
    else if (problem->company)
        fault = "the problem is one rank's share; write the estimate, and draw that";
    else if (problem->variable_count != report->variable_count)
        fault = "the problem has gained variables; create the report once it has them all";
    else if ((solver && solver->problem != problem) ||
             (covariance && covariance->problem != problem))
        fault = "the solver or the covariance is another problem's; pass the report's, or NULL";
    else if (covariance && hlm_check_computed(covariance) != HLM_OK)
        fault = covariance->error.text;
    return fault ? HLM_FAIL(&report->error, HLM_BAD_INPUT, "%s", fault) : HLM_OK;
}

hlm_status hlm_report_write(hlm_report *report, const char *path, const char *title,
                            const hlm_solver *solver, hlm_covariance *covariance,
                            const hlm_options *options) {
    if (!report) return HLM_BAD_INPUT;
    if (!path || !*path)
        return HLM_FAIL(&report->error, HLM_BAD_INPUT, "there is no path; name a file");
    HLM_TRY(check_sources(report, solver, covariance));
    page p = {report, solver && solver->solved ? solver : NULL, .subject.problem = report->problem};
    hlm_options defaults;
    p.options =
        !options && p.solver ? solver->options : *hlm_options_or_defaults(options, &defaults);
    p.unit = p.options.loss.kind == HLM_LOSS_GNC ? "round" : "iteration";
    if (covariance) {
        p.subject.posterior = &covariance->result->posterior;
        p.subject.finding = &covariance->result->finding;
        p.subject.posterior_gauge = covariance->result->summary.gauge;
    }
    hlm_status status = hlm_output_open(&p.data.output, path, &report->error);
    report->problem->solving = true; /* callbacks must leave it alone */
    if (status == HLM_OK) status = put_page(&p, title);
    report->problem->solving = false;
    hlm_solver_destroy(p.holder);
    hlm_arena_release(&p.arena);
    return hlm_output_close(&p.data.output, status);
}
