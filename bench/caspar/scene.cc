#include "scene.h"

#include <cctype>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <stdexcept>

namespace {

using Vector = std::array<double, 3>;

// Several times faster than a stream, and the files run to hundreds of megabytes.
class Numbers {
  public:
    explicit Numbers(const std::string &file)
        : path(file), text(std::filesystem::file_size(file), ' ') {
        if (!std::ifstream(path).read(text.data(), static_cast<std::streamsize>(text.size())))
            throw std::runtime_error("cannot read " + path);
    }

    template <typename Number> Number next() {
        while (at < text.size() && std::isspace(static_cast<unsigned char>(text[at]))) at++;
        Number value{};
        const auto parsed = std::from_chars(text.data() + at, text.data() + text.size(), value);
        if (parsed.ec != std::errc())
            throw std::runtime_error(path + " is not plain BAL at byte " + std::to_string(at));
        at = parsed.ptr - text.data();
        return value;
    }

  private:
    std::string path, text;
    size_t at = 0;
};

void read_camera(Numbers &numbers, std::vector<float> &cameras) {
    const Vector turn{numbers.next<double>(), numbers.next<double>(), numbers.next<double>()};
    const double angle = std::hypot(turn[0], turn[1], turn[2]);
    const double scale = angle > 0 ? std::sin(angle / 2) / angle : 0;
    for (const double component : turn) cameras.push_back(scale * component);
    cameras.push_back(std::cos(angle / 2));
    for (size_t i = 4; i < camera_size; i++) cameras.push_back(numbers.next<double>());
}

Vector cross(const Vector &a, const Vector &b) {
    return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

// The quaternion need not have unit length.
Vector in_camera(const float *camera, const float *point) {
    const Vector axis{camera[0], camera[1], camera[2]};
    const double w = camera[3];
    const double scale = 2 / (axis[0] * axis[0] + axis[1] * axis[1] + axis[2] * axis[2] + w * w);
    Vector moved{point[0], point[1], point[2]};
    const Vector once = cross(axis, moved), twice = cross(axis, once);
    for (int i = 0; i < 3; i++) moved[i] += scale * (w * once[i] + twice[i]) + camera[4 + i];
    return moved;
}

} // namespace

Scene::Scene(const std::string &path) {
    Numbers numbers(path);
    const size_t cameras = numbers.next<unsigned>(), points = numbers.next<unsigned>();
    for (unsigned left = numbers.next<unsigned>(); left > 0; left--) {
        const Observation seen{numbers.next<unsigned>(),
                               numbers.next<unsigned>(),
                               {numbers.next<double>(), numbers.next<double>()}};
        if (seen.camera >= cameras || seen.point >= points)
            throw std::runtime_error(path + " observes a camera or point that it lacks");
        observations.push_back(seen);
    }
    for (size_t i = 0; i < cameras; i++) read_camera(numbers, start.cameras);
    for (size_t i = 0; i < 3 * points; i++) start.points.push_back(numbers.next<double>());
}

double Scene::chi2(const Estimate &estimate) const {
    double sum = 0;
    for (const Observation &seen : observations) {
        const float *camera = &estimate.cameras[camera_size * seen.camera];
        const Vector point = in_camera(camera, &estimate.points[size_t{3} * seen.point]);
        const double x = -point[0] / point[2], y = -point[1] / point[2], r2 = x * x + y * y;
        const double zoom = camera[7] * (1 + r2 * (camera[8] + r2 * camera[9]));
        const double dx = zoom * x - seen.pixel[0], dy = zoom * y - seen.pixel[1];
        sum += dx * dx + dy * dy;
    }
    return sum;
}
