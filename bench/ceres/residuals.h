// g2o's residuals for Ceres, with analytic Jacobians. With W = U^T U, each returns U e.
#ifndef HLM_BENCH_CERES_RESIDUALS_H
#define HLM_BENCH_CERES_RESIDUALS_H

#include <Eigen/Geometry>
#include <ceres/ceres.h>

#include <cmath>

template <int Rows, int Columns>
using Matrix = Eigen::Matrix<double, Rows, Columns, Eigen::RowMajor | Eigen::DontAlign>;
template <int Rows> using Vector = Eigen::Matrix<double, Rows, 1, Eigen::DontAlign>;

// Error: the residual's size. First and Second: the sizes of the two vertices' values. The
// measurement has the form of the second vertex.
template <int Error, int First, int Second>
struct Edge : ceres::SizedCostFunction<Error, First, Second> {
    static constexpr int error_size = Error, first_size = First, second_size = Second;
    Vector<Second> measurement;
    Matrix<Error, Error> root;
};

struct Se2Edge final : Edge<3, 3, 3> {
    bool Evaluate(const double *const *values, double *residual,
                  double **jacobians) const override {
        const double *a = values[0], *b = values[1];
        const double c = std::cos(a[2] + measurement[2]), s = std::sin(a[2] + measurement[2]);
        const double dx = b[0] - a[0], dy = b[1] - a[1];
        const double x = c * dx + s * dy, y = c * dy - s * dx;
        const double angle = b[2] - a[2] - measurement[2];
        const Vector<3> error(x - measurement[0], y - measurement[1],
                              angle - 2 * M_PI * std::nearbyint(angle / (2 * M_PI)));
        Vector<3>::Map(residual).noalias() = root * error;
        if (!jacobians) return true;
        const Matrix<3, 3> by_a{{-c, -s, y}, {s, -c, -x}, {0, 0, -1}};
        const Matrix<3, 3> by_b{{c, s, 0}, {-s, c, 0}, {0, 0, 1}};
        if (jacobians[0]) Matrix<3, 3>::Map(jacobians[0]).noalias() = root * by_a;
        if (jacobians[1]) Matrix<3, 3>::Map(jacobians[1]).noalias() = root * by_b;
        return true;
    }

    // Turns the measured offset into Z's own frame, which saves a sine and cosine per evaluation.
    void prepare() {
        measurement.head<2>() = Eigen::Rotation2Dd(-measurement[2]) * measurement.head<2>().eval();
    }
};

struct Se2PointEdge final : Edge<2, 3, 2> {
    bool Evaluate(const double *const *values, double *residual,
                  double **jacobians) const override {
        const double *a = values[0], *p = values[1];
        const double c = std::cos(a[2]), s = std::sin(a[2]);
        const double dx = p[0] - a[0], dy = p[1] - a[1];
        const Vector<2> local(c * dx + s * dy, c * dy - s * dx);
        Vector<2>::Map(residual).noalias() = root * (local - measurement);
        if (!jacobians) return true;
        const Matrix<2, 3> by_a{{-c, -s, local[1]}, {s, -c, -local[0]}};
        const Matrix<2, 2> by_p{{c, s}, {-s, c}};
        if (jacobians[0]) Matrix<2, 3>::Map(jacobians[0]).noalias() = root * by_a;
        if (jacobians[1]) Matrix<2, 2>::Map(jacobians[1]).noalias() = root * by_p;
        return true;
    }

    void prepare() {}
};

inline Matrix<3, 3> skew(const Eigen::Vector3d &v) {
    return Matrix<3, 3>{{0, -v.z(), v.y()}, {v.z(), 0, -v.x()}, {-v.y(), v.x(), 0}};
}

// Its Jacobians are by the step of Se3Manifold, padded with a seventh column of zeros.
struct Se3Edge final : Edge<6, 7, 7> {
    bool Evaluate(const double *const *values, double *residual,
                  double **jacobians) const override {
        using Eigen::Quaterniond, Eigen::Vector3d;
        const double *a = values[0], *b = values[1];
        const Quaterniond to_z = (Quaterniond(a + 3) * Quaterniond(&measurement[3])).conjugate();
        const Matrix<3, 3> rotation = to_z.toRotationMatrix();
        const Vector3d offset = Vector3d(b) - Vector3d(a);
        Quaterniond q = to_z * Quaterniond(b + 3);
        if (q.w() < 0) q.coeffs() = -q.coeffs();
        Vector<6> error;
        error.head<3>() = rotation * offset - measurement.head<3>();
        error.tail<3>() = q.vec();
        Vector<6>::Map(residual).noalias() = root * error;
        if (!jacobians) return true;

        const Matrix<3, 3> turn =
            0.5 * (q.w() * Matrix<3, 3>::Identity() - skew(q.vec())) * rotation;
        Matrix<6, 7> by_b;
        by_b.leftCols<3>().noalias() = root.leftCols<3>() * rotation;
        by_b.middleCols<3>(3).noalias() = root.rightCols<3>() * turn;
        by_b.col(6).setZero();
        if (jacobians[1]) Matrix<6, 7>::Map(jacobians[1]) = by_b;
        if (jacobians[0]) {
            auto by_a = Matrix<6, 7>::Map(jacobians[0]);
            by_a = -by_b;
            by_a.middleCols<3>(3).noalias() += by_b.leftCols<3>() * skew(offset);
        }
        return true;
    }

    // As for Se2Edge.
    void prepare() {
        measurement.tail<4>().normalize();
        measurement.head<3>() =
            Eigen::Quaterniond(&measurement[3]).conjugate() * measurement.head<3>().eval();
    }
};

// A step (t, r) adds t to the position and makes the rotation exp(r) q. Se3Edge differentiates by
// that step already, so the Jacobian of Plus only drops the padding.
struct Se3Manifold final : ceres::Manifold {
    int AmbientSize() const override {
        return 7;
    }
    int TangentSize() const override {
        return 6;
    }
    bool Plus(const double *x, const double *step, double *moved) const override {
        const Eigen::Vector3d r(step + 3);
        const Eigen::Quaterniond turn(Eigen::AngleAxisd(r.norm(), r.normalized()));
        Vector<3>::Map(moved) = Vector<3>::Map(x) + Vector<3>::Map(step);
        Vector<4>::Map(moved + 3) = (turn * Eigen::Quaterniond(x + 3)).normalized().coeffs();
        return true;
    }
    bool PlusJacobian(const double *, double *jacobian) const override {
        Matrix<7, 6>::Map(jacobian).setIdentity();
        return true;
    }
    // Solving never calls these two.
    bool Minus(const double *, const double *, double *) const override {
        return false;
    }
    bool MinusJacobian(const double *, double *) const override {
        return false;
    }
};

#endif
