// Times ceres::Covariance for all marginals of a solved g2o file, and prints one JSON object. Their
// entries go to OUT, one to a line, by rising id. Reading and building the problem are not timed.
#include "graph.h"

#include <chrono>
#include <cstdio>
#include <fstream>
#include <stdexcept>
#include <vector>

namespace {

void run(const std::vector<std::string> &words) {
    ceres::Covariance::Options options;
    if (words.size() != 4 || !ceres::StringToSparseLinearAlgebraLibraryType(
                                 words[3], &options.sparse_linear_algebra_library_type))
        throw std::runtime_error(
            "usage: ceres_covariance FILE OUT THREADS suite_sparse|eigen_sparse");
    options.num_threads = std::stoi(words[2]);
    Graph graph(words[0]);
    graph.check_jacobians();
    graph.fix_gauge();
    std::vector<std::pair<const double *, const double *>> blocks;
    for (const double *value : graph.values()) blocks.emplace_back(value, value);
    std::vector<double> entries;

    const auto start = std::chrono::steady_clock::now();
    ceres::Covariance covariance(options);
    if (!covariance.Compute(blocks, &graph.problem))
        throw std::runtime_error("Ceres found no covariance");
    for (const auto &[value, same] : blocks) {
        const size_t size = graph.problem.ParameterBlockTangentSize(value), at = entries.size();
        entries.resize(at + size * size);
        covariance.GetCovarianceBlockInTangentSpace(value, same, &entries[at]);
    }
    const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;

    std::ofstream file(words[1]);
    file.precision(17);
    for (const double entry : entries) file << entry << '\n';
    if (!file.flush()) throw std::runtime_error("cannot write " + words[1]);
    std::printf("{\"version\": \"%s\", \"solves\": [{\"seconds\": %.6g}]}\n", CERES_VERSION_STRING,
                spent.count());
}

} // namespace

int main(int argc, char **argv) {
    try {
        run({argv + 1, argv + argc});
    } catch (const std::exception &error) {
        std::fprintf(stderr, "ceres_covariance: %s\n", error.what());
        return 1;
    }
    return 0;
}
