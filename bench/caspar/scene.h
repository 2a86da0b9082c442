// A plain BAL file in the layout of Caspar's example, and its chi2 in double precision.
#pragma once

#include <array>
#include <string>
#include <vector>

constexpr size_t camera_size = 10; // quaternion x y z w, translation, focal length, k1, k2

struct Estimate {
    std::vector<float> cameras, points;
};

struct Observation {
    unsigned camera, point;
    std::array<double, 2> pixel;
};

struct Scene {
    std::vector<Observation> observations;
    Estimate start;

    explicit Scene(const std::string &path);
    double chi2(const Estimate &estimate) const;
};
