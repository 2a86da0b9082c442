// Times Eigen's refactorization of a symmetric Matrix Market file.
//
// Usage: eigen_time A. Times are the least of many.
#include <helmert/linear.h>

#include <Eigen/SparseCholesky>
#include <cstdio>

#include "base/clock.h"

namespace {

using Matrix = Eigen::SparseMatrix<double>;

// Eigen is spared its permutation of A at each factorization, by being given A in order.
bool time_factorization(const hlm_matrix &read) {
    // The lower triangle by rows is the upper one by columns.
    const Eigen::Map<const Matrix> a(read.rows, read.columns, read.entries, read.starts,
                                     read.column_indices, static_cast<const double *>(read.values));
    double mark = hlm_now();
    Eigen::PermutationMatrix<Eigen::Dynamic> order;
    Eigen::AMDOrdering<int>()(Matrix(a).selfadjointView<Eigen::Upper>(), order);
    Matrix ordered(read.rows, read.columns);
    ordered.selfadjointView<Eigen::Upper>() =
        Matrix(a).selfadjointView<Eigen::Upper>().twistedBy(order.inverse());
    Eigen::SimplicialLDLT<Matrix, Eigen::Upper, Eigen::NaturalOrdering<int>> solver;
    solver.analyzePattern(ordered);
    const double analysis = hlm_lap(&mark), until = hlm_now() + 0.2;
    double least = HUGE_VAL;
    for (int i = 0; i < 3 || hlm_now() < until; i++) {
        mark = hlm_now();
        solver.factorize(ordered);
        least = std::min(least, hlm_lap(&mark));
    }
    if (solver.info() != Eigen::Success) return false;
    (void)std::printf(
        "{\"version\": \"Eigen %d.%d\", \"analyse_seconds\": %.4g, \"factor_seconds\": %.4g}\n",
        EIGEN_WORLD_VERSION, EIGEN_MAJOR_VERSION, analysis, least);
    return true;
}

} // namespace

int main(int argc, char **argv) { // NOLINT(bugprone-exception-escape): only for want of memory
    hlm_matrices *owner = nullptr;
    hlm_matrix a = {};
    a.size = sizeof a;
    const bool timed = argc == 2 && hlm_matrices_create(&owner) == HLM_OK &&
                       hlm_matrices_read(owner, argv[1], &a) == HLM_OK && time_factorization(a);
    if (!timed)
        (void)std::fputs("usage: eigen_time A, for a positive definite Matrix Market file\n",
                         stderr);
    hlm_matrices_destroy(owner);
    return timed ? 0 : 1;
}
