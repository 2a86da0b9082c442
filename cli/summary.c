#include "summary.h"

void json_summary(json_writer *json, const invocation *call, const hlm_summary *summary) {
    json_text(json, "file", call->operand);
    json_text(json, "output", call->flags[FLAG_OUTPUT]);
    json_text(json, "termination", summary->termination);
    json_integer(json, "iterations", summary->iterations);
    json_real(json, "initial_chi2", summary->initial_chi2);
    json_real(json, "final_chi2", summary->final_chi2);
    json_real(json, "final_cost", summary->final_cost);
    json_integer(json, "observations_behind", summary->observations_behind);
    json_text(json, "device", summary->device);
    json_text(json, "device_name", summary->device_name);
    json_integer(json, "threads", summary->threads);
    if (call->is_share) {
        json_integer(json, "ranks", summary->ranks);
        json_text(json, "reductions", summary->reductions);
    }
    json_text(json, "method", summary->method);
    json_text(json, "solver", summary->solver);
    json_text(json, "precision", summary->precision);
    json_boolean(json, "promoted", summary->promoted);
    json_text(json, "preconditioner", summary->preconditioner);
    json_text(json, "init", summary->init);
    json_text(json, "ordering", summary->ordering);
    json_text(json, "gauge", summary->gauge);
    json_boolean(json, "plan_reused", summary->plan_reused);
    json_integer(json, "unknowns", summary->unknowns);
    json_integer(json, "factorizations", summary->factorizations);
    json_integer(json, "linear_iterations", summary->linear_iterations);
    json_integer(json, "factor_nonzeros", summary->factor_nonzeros);
    json_real(json, "factor_flops", summary->factor_flops);
    json_integer(json, "device_bytes", summary->device_bytes);
}
