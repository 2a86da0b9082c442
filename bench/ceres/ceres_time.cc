// Times ceres::Solve on a g2o or BAL file, freshly read each time, and prints one JSON object.
// Reading, whitening the information matrices and building the problem are not timed.
#include "bundle.h"
#include "graph.h"

#include <dlfcn.h>

#include <chrono>
#include <cstdio>
#include <stdexcept>
#include <vector>

namespace {

const char usage[] =
    "usage: ceres_time FILE OUT REPEATS [NAME=VALUE...]\n"
    "  solver=sparse_normal_cholesky|sparse_schur|dense_schur|iterative_schur  threads=N\n"
    "  library=suite_sparse|eigen_sparse  dense=eigen|lapack  scaling=false|true\n"
    "  preconditioner=jacobi|schur_jacobi  jacobians=analytic|automatic (BAL)\n"
    "  ordering=amd|nesdis  radius=R  nonmonotonic=false|true  max-iterations=N  seconds=S\n"
    "  target=CHI2 (stop at the first iterate at or below it, and not before)";

struct StopAtTarget final : ceres::IterationCallback {
    double chi2 = 0;
    ceres::CallbackReturnType operator()(const ceres::IterationSummary &iteration) override {
        const bool reached = iteration.step_is_successful && 2 * iteration.cost <= chi2;
        return reached ? ceres::SOLVER_TERMINATE_SUCCESSFULLY : ceres::SOLVER_CONTINUE;
    }
};

struct Settings {
    ceres::Solver::Options options;
    StopAtTarget target;
    bool analytic = true;
};

bool set_option(Settings &settings, const std::string &word) {
    ceres::Solver::Options &options = settings.options;
    const size_t equals = word.find('=');
    const std::string name = word.substr(0, equals), value = word.substr(equals + 1);
    if (name == "solver")
        return ceres::StringToLinearSolverType(value, &options.linear_solver_type);
    if (name == "library")
        return ceres::StringToSparseLinearAlgebraLibraryType(
            value, &options.sparse_linear_algebra_library_type);
    if (name == "ordering")
        return ceres::StringToLinearSolverOrderingType(value, &options.linear_solver_ordering_type);
    if (name == "dense")
        return ceres::StringToDenseLinearAlgebraLibraryType(
            value, &options.dense_linear_algebra_library_type);
    if (name == "preconditioner")
        return ceres::StringToPreconditionerType(value, &options.preconditioner_type);
    if (name == "threads") {
        options.num_threads = std::stoi(value);
    } else if (name == "jacobians" && (value == "analytic" || value == "automatic")) {
        settings.analytic = value == "analytic";
    } else if (name == "scaling" && (value == "true" || value == "false")) {
        options.jacobi_scaling = value == "true";
    } else if (name == "radius") {
        options.initial_trust_region_radius = std::stod(value);
    } else if (name == "nonmonotonic" && (value == "true" || value == "false")) {
        options.use_nonmonotonic_steps = value == "true";
    } else if (name == "seconds") {
        options.max_solver_time_in_seconds = std::stod(value);
    } else if (name == "max-iterations") {
        options.max_num_iterations = std::stoi(value);
    } else if (name == "target") {
        settings.target.chi2 = std::stod(value);
        options.callbacks = {&settings.target};
        options.function_tolerance = options.gradient_tolerance = options.parameter_tolerance = 0;
    } else {
        return false;
    }
    return true;
}

const char *blas_kernel() {
    const auto name = reinterpret_cast<char *(*)()>(dlsym(RTLD_DEFAULT, "openblas_get_corename"));
    return name ? name() : "not OpenBLAS";
}

double timed_solve(const ceres::Solver::Options &options, ceres::Problem &problem,
                   ceres::Solver::Summary &summary) {
    const auto start = std::chrono::steady_clock::now();
    ceres::Solve(options, &problem, &summary);
    const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
    if (!summary.IsSolutionUsable()) throw std::runtime_error(summary.message);
    return spent.count();
}

// `output` may be empty.
double solve_file(const std::string &path, const std::string &output, const Settings &settings,
                  ceres::Solver::Summary &summary) {
    ceres::Solver::Options options = settings.options;
    if (Bundle::is_bal(path)) {
        Bundle bundle(path, settings.analytic);
        options.linear_solver_ordering = bundle.ordering();
        const double seconds = timed_solve(options, bundle.problem, summary);
        if (!output.empty()) bundle.write_estimate(output);
        return seconds;
    }
    Graph graph(path);
    graph.check_jacobians();
    graph.fix_gauge();
    const double seconds = timed_solve(options, graph.problem, summary);
    if (!output.empty()) graph.write_vertices(output);
    return seconds;
}

// The best chi2 so far after each iteration, and the seconds since the solve began.
void print_trace(const ceres::Solver::Summary &summary) {
    double cost = summary.initial_cost;
    std::printf("\"trace\": [");
    for (const ceres::IterationSummary &step : summary.iterations) {
        if (step.step_is_successful) cost = std::min(cost, step.cost);
        std::printf("%s%.17g", step.iteration ? ", " : "", 2 * cost);
    }
    std::printf("], \"trace_seconds\": [");
    for (const ceres::IterationSummary &step : summary.iterations)
        std::printf("%s%.6g", step.iteration ? ", " : "", step.cumulative_time_in_seconds);
    std::printf("]");
}

void run(const std::vector<std::string> &words) {
    if (words.size() < 3 || std::stoi(words[2]) < 1) throw std::runtime_error(usage);
    Settings settings;
    ceres::Solver::Options &options = settings.options;
    options.linear_solver_type = ceres::SPARSE_NORMAL_CHOLESKY;
    options.logging_type = ceres::SILENT;
    // The damping is relative to the diagonal already, so scaling the columns only costs time.
    options.jacobi_scaling = false;
    for (size_t i = 3; i < words.size(); i++)
        if (!set_option(settings, words[i]))
            throw std::runtime_error("bad option " + words[i] + "\n" + usage);

    ceres::Solver::Summary summary;
    std::vector<double> seconds;
    for (int left = std::stoi(words[2]); left > 0; left--)
        seconds.push_back(solve_file(words[0], left == 1 ? words[1] : "", settings, summary));

    std::printf("{\"version\": \"%s\", \"blas_kernel\": \"%s\", \"iterations\": %d, "
                "\"initial_chi2\": %.17g, \"final_chi2\": %.17g, \"solves\": [",
                CERES_VERSION_STRING, blas_kernel(), summary.iterations.back().iteration,
                2 * summary.initial_cost, 2 * summary.final_cost);
    for (size_t i = 0; i < seconds.size(); i++)
        std::printf("%s{\"seconds\": %.6g}", i ? ", " : "", seconds[i]);
    std::printf("], ");
    print_trace(summary);
    std::printf("}\n");
}

} // namespace

int main(int argc, char **argv) {
    try {
        run({argv + 1, argv + argc});
    } catch (const std::exception &error) {
        std::fprintf(stderr, "ceres_time: %s\n", error.what());
        return 1;
    }
    return 0;
}
