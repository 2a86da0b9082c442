// A plain BAL file as a Ceres problem, with BAL's own nine numbers a camera. Failures throw.
#ifndef HLM_BENCH_CERES_BUNDLE_H
#define HLM_BENCH_CERES_BUNDLE_H

#include <ceres/ceres.h>

#include <array>
#include <memory>
#include <string>
#include <vector>

class Bundle {
  public:
    static bool is_bal(const std::string &path);
    // Analytic Jacobians are compared with automatic ones on a sample of the observations.
    Bundle(const std::string &path, bool analytic);
    // Points first, which spares Ceres the search for them.
    std::shared_ptr<ceres::ParameterBlockOrdering> ordering();
    // The cameras and points, as a BAL file with no observations.
    void write_estimate(const std::string &path) const;

    ceres::Problem problem;

  private:
    std::vector<std::array<double, 9>> cameras;
    std::vector<std::array<double, 3>> points;
};

#endif
