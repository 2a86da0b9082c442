#include "bundle.h"

#include <ceres/rotation.h>

#include <cctype>
#include <charconv>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace {

using Eigen::Matrix3d;
using Eigen::Vector2d;
using Eigen::Vector3d;
template <int columns> using Jacobian = Eigen::Matrix<double, 2, columns, Eigen::RowMajor>;

struct Reprojection {
    double u, v;
    template <class T> bool operator()(const T *camera, const T *point, T *residual) const {
        T local[3];
        ceres::AngleAxisRotatePoint(camera, point, local);
        const T nearness = -1.0 / (local[2] + camera[5]);
        const T x = (local[0] + camera[3]) * nearness, y = (local[1] + camera[4]) * nearness;
        const T q = x * x + y * y, gain = camera[6] * (1.0 + q * (camera[7] + q * camera[8]));
        residual[0] = gain * x - u;
        residual[1] = gain * y - v;
        return true;
    }
};

using Automatic = ceres::AutoDiffCostFunction<Reprojection, 2, 9, 3>;

class Analytic final : public ceres::SizedCostFunction<2, 9, 3> {
  public:
    explicit Analytic(Reprojection seen) : pixel(seen) {}

    bool Evaluate(double const *const *values, double *residual, double **blocks) const override {
        if (!blocks) return pixel(values[0], values[1], residual);
        const double *camera = values[0], f = camera[6];
        Matrix3d skew;
        skew << 0, -camera[2], camera[1], camera[2], 0, -camera[0], -camera[1], camera[0], 0;
        const double square = Vector3d(camera).squaredNorm(), angle = std::sqrt(square);
        const bool tiny = square < 1e-10;
        const double a = tiny ? 1 : std::sin(angle) / angle;
        const double b = tiny ? 0.5 : (1 - std::cos(angle)) / square;
        const double c = tiny ? 1.0 / 6 : (1 - a) / square;
        const Matrix3d twice = skew * skew, rotation = Matrix3d::Identity() + a * skew + b * twice;
        const Vector3d turned = rotation * Vector3d(values[1]);
        const double nearness = -1 / (turned.z() + camera[5]);
        const Vector2d p = (turned.head<2>() + Vector2d(camera + 3)) * nearness;
        const double q = p.squaredNorm(), stretch = 1 + q * (camera[7] + q * camera[8]);
        residual[0] = f * stretch * p.x() - pixel.u;
        residual[1] = f * stretch * p.y() - pixel.v;

        Jacobian<3> by_local, by_turn;
        by_local.leftCols<2>() = nearness * f *
                                 (stretch * Eigen::Matrix2d::Identity() +
                                  2 * (camera[7] + 2 * q * camera[8]) * p * p.transpose());
        by_local.col(2) = by_local.leftCols<2>() * p;
        if (blocks[1]) Jacobian<3>::Map(blocks[1]) = by_local * rotation;
        if (!blocks[0]) return true;
        for (int r = 0; r < 2; r++) by_turn.row(r) = turned.cross(Vector3d(by_local.row(r)));
        Jacobian<9>::Map(blocks[0]) << by_turn * (Matrix3d::Identity() + b * skew + c * twice),
            by_local, stretch * p, f * q * p, f * q * q * p;
        return true;
    }

  private:
    Reprojection pixel;
};

void check_jacobians(Reprojection pixel, const double *camera, const double *point) {
    const double *values[2] = {camera, point};
    Eigen::Matrix<double, 26, 1> ours, theirs;
    double *our_blocks[2] = {&ours[2], &ours[20]}, *their_blocks[2] = {&theirs[2], &theirs[20]};
    Analytic(pixel).Evaluate(values, ours.data(), our_blocks);
    Automatic(new Reprojection(pixel)).Evaluate(values, theirs.data(), their_blocks);
    if (!ours.isApprox(theirs, 1e-7)) throw std::runtime_error("an analytic Jacobian is wrong");
}

class Numbers {
  public:
    explicit Numbers(const std::string &path)
        : text((std::stringstream() << std::ifstream(path).rdbuf()).str()) {}

    template <class T> T next() {
        while (std::isspace(static_cast<unsigned char>(text[at]))) at++;
        T value{};
        const auto result = std::from_chars(&text[at], text.data() + text.size(), value);
        if (result.ec != std::errc()) throw std::runtime_error("the file is not plain BAL");
        at = static_cast<size_t>(result.ptr - text.data());
        return value;
    }

  private:
    std::string text;
    size_t at = 0;
};

} // namespace

bool Bundle::is_bal(const std::string &path) {
    return std::isdigit(std::ifstream(path).peek());
}

Bundle::Bundle(const std::string &path, bool analytic) {
    struct Observation {
        size_t camera, point;
        Reprojection pixel;
    };
    Numbers file(path);
    cameras.resize(file.next<size_t>());
    points.resize(file.next<size_t>());
    std::vector<Observation> observations(file.next<size_t>());
    for (Observation &seen : observations)
        seen = {
            file.next<size_t>(), file.next<size_t>(), {file.next<double>(), file.next<double>()}};
    for (auto &camera : cameras)
        for (double &value : camera) value = file.next<double>();
    for (auto &point : points)
        for (double &value : point) value = file.next<double>();
    for (size_t i = 0; i < observations.size(); i++) {
        const Observation &seen = observations[i];
        double *camera = cameras.at(seen.camera).data(), *point = points.at(seen.point).data();
        if (analytic && i % 1000 == 0) check_jacobians(seen.pixel, camera, point);
        if (analytic)
            problem.AddResidualBlock(new Analytic(seen.pixel), nullptr, camera, point);
        else
            problem.AddResidualBlock(new Automatic(new Reprojection(seen.pixel)), nullptr, camera,
                                     point);
    }
}

std::shared_ptr<ceres::ParameterBlockOrdering> Bundle::ordering() {
    auto groups = std::make_shared<ceres::ParameterBlockOrdering>();
    for (auto &point : points)
        if (problem.HasParameterBlock(point.data())) groups->AddElementToGroup(point.data(), 0);
    for (auto &camera : cameras)
        if (problem.HasParameterBlock(camera.data())) groups->AddElementToGroup(camera.data(), 1);
    return groups;
}

void Bundle::write_estimate(const std::string &path) const {
    std::ofstream file(path);
    file.precision(17);
    file << cameras.size() << ' ' << points.size() << " 0\n";
    for (const auto &camera : cameras)
        for (const double value : camera) file << value << '\n';
    for (const auto &point : points)
        for (const double value : point) file << value << '\n';
    if (!file.flush()) throw std::runtime_error("cannot write " + path);
}
