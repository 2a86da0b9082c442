// Times ceres::Solve on one thread, on a freshly read problem each time, and prints one JSON
// object. Reading, whitening the information matrices and building the problem are not timed.
#include "graph.h"

#include <dlfcn.h>

#include <chrono>
#include <cstdio>
#include <stdexcept>
#include <vector>

namespace {

const char usage[] =
    "usage: ceres_time FILE OUT REPEATS [NAME=VALUE...]\n"
    "  solver=sparse_normal_cholesky|sparse_schur  library=suite_sparse|eigen_sparse\n"
    "  ordering=amd|nesdis  radius=R  nonmonotonic=false|true  max-iterations=N\n"
    "  target=CHI2 (stop at the first iterate at or below it, and not before)";

struct StopAtTarget final : ceres::IterationCallback {
    double chi2 = 0;
    ceres::CallbackReturnType operator()(const ceres::IterationSummary &iteration) override {
        const bool reached = iteration.step_is_successful && 2 * iteration.cost <= chi2;
        return reached ? ceres::SOLVER_TERMINATE_SUCCESSFULLY : ceres::SOLVER_CONTINUE;
    }
};

bool set_option(ceres::Solver::Options &options, StopAtTarget &target, const std::string &word) {
    const size_t equals = word.find('=');
    const std::string name = word.substr(0, equals), value = word.substr(equals + 1);
    if (name == "solver")
        return ceres::StringToLinearSolverType(value, &options.linear_solver_type);
    if (name == "library")
        return ceres::StringToSparseLinearAlgebraLibraryType(
            value, &options.sparse_linear_algebra_library_type);
    if (name == "ordering")
        return ceres::StringToLinearSolverOrderingType(value, &options.linear_solver_ordering_type);
    if (name == "radius") {
        options.initial_trust_region_radius = std::stod(value);
    } else if (name == "nonmonotonic" && (value == "true" || value == "false")) {
        options.use_nonmonotonic_steps = value == "true";
    } else if (name == "max-iterations") {
        options.max_num_iterations = std::stoi(value);
    } else if (name == "target") {
        target.chi2 = std::stod(value);
        options.callbacks = {&target};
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

void run(const std::vector<std::string> &words) {
    if (words.size() < 3 || std::stoi(words[2]) < 1) throw std::runtime_error(usage);
    ceres::Solver::Options options;
    options.linear_solver_type = ceres::SPARSE_NORMAL_CHOLESKY;
    options.logging_type = ceres::SILENT;
    // The damping is relative to the diagonal already, so scaling the columns only costs time.
    options.jacobi_scaling = false;
    StopAtTarget target;
    for (size_t i = 3; i < words.size(); i++)
        if (!set_option(options, target, words[i]))
            throw std::runtime_error("bad option " + words[i] + "\n" + usage);

    ceres::Solver::Summary summary;
    std::vector<double> seconds;
    for (int left = std::stoi(words[2]); left > 0; left--) {
        Graph graph(words[0]);
        graph.check_jacobians();
        graph.fix_gauge();
        const auto start = std::chrono::steady_clock::now();
        ceres::Solve(options, &graph.problem, &summary);
        const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
        seconds.push_back(spent.count());
        if (!summary.IsSolutionUsable()) throw std::runtime_error(summary.message);
        if (left == 1) graph.write_vertices(words[1]);
    }

    std::printf("{\"version\": \"%s\", \"blas_kernel\": \"%s\", \"iterations\": %d, "
                "\"initial_chi2\": %.17g, \"final_chi2\": %.17g, \"solves\": [",
                CERES_VERSION_STRING, blas_kernel(), summary.iterations.back().iteration,
                2 * summary.initial_cost, 2 * summary.final_cost);
    for (size_t i = 0; i < seconds.size(); i++)
        std::printf("%s{\"seconds\": %.6g}", i ? ", " : "", seconds[i]);
    std::printf("]}\n");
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
