// Times Caspar on a plain BAL file under each of several settings, and prints one JSON object.
// A time runs from arrays on the host to the estimate on the host. Reading and sorting are left
// out.
#include "scene.h"

#include <solver.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <map>
#include <sstream>
#include <stdexcept>

namespace {

const char usage[] =
    "usage: caspar_time FILE TRIAL...\n"
    "  Each trial is one solve, with settings NAME=VALUE,NAME=VALUE...\n"
    "  pcg=N (iterations)  tolerance=T (PCG's)  damping=D  shrink=S (its least factor)\n"
    "  order=camera|point  max-iterations=N  target=CHI2 (stop at or below it)";

struct Settings {
    caspar::SolverParams<double> parameters;
    bool by_camera = true;
};

Settings parse_trial(const std::string &trial) {
    Settings settings;
    caspar::SolverParams<double> &parameters = settings.parameters;
    std::istringstream words(trial);
    for (std::string word; std::getline(words, word, ',');) {
        const size_t equals = word.find('=');
        const std::string name = word.substr(0, equals), value = word.substr(equals + 1);
        if (name == "pcg") {
            parameters.pcg_iter_max = std::stoi(value);
        } else if (name == "tolerance") {
            parameters.pcg_rel_error_exit = std::stod(value);
        } else if (name == "damping") {
            parameters.diag_init = std::stod(value);
        } else if (name == "shrink") {
            parameters.diag_scaling_down = std::stod(value);
        } else if (name == "order" && (value == "camera" || value == "point")) {
            settings.by_camera = value == "camera";
        } else if (name == "max-iterations") {
            parameters.solver_iter_max = std::stoi(value);
        } else if (name == "target") {
            parameters.score_exit_value = std::stod(value) / 2; // Caspar's score is half of chi2
        } else {
            throw std::runtime_error("bad option " + word + "\n" + usage);
        }
    }
    return settings;
}

// Caspar's speed depends on the order: neighbours in it share their loads and sums.
struct Factors {
    std::vector<unsigned> cameras, points;
    std::vector<float> pixels;

    Factors(std::vector<Observation> observations, bool by_camera) {
        const auto key = by_camera ? &Observation::camera : &Observation::point;
        std::stable_sort(observations.begin(), observations.end(),
                         [key](const auto &a, const auto &b) { return a.*key < b.*key; });
        for (const Observation &seen : observations) {
            cameras.push_back(seen.camera);
            points.push_back(seen.point);
            pixels.insert(pixels.end(), seen.pixel.begin(), seen.pixel.end());
        }
    }
};

// Caspar does not look at CUDA's errors.
void check_device() {
    for (const cudaError_t status : {cudaDeviceSynchronize(), cudaGetLastError()})
        if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

struct Outcome {
    caspar::SolveResult result;
    double seconds, chi2;
    size_t device_bytes;
};

Outcome solve(const Scene &scene, const Factors &factors, const Settings &settings) {
    Estimate estimate = scene.start;
    const size_t cameras = estimate.cameras.size() / camera_size;
    const size_t points = estimate.points.size() / 3, count = factors.cameras.size();
    check_device();
    const auto start = std::chrono::steady_clock::now();
    caspar::GraphSolver solver(settings.parameters, cameras, points, count);
    solver.SetCamNodesFromStackedHost(estimate.cameras.data(), 0, cameras);
    solver.SetPointNodesFromStackedHost(estimate.points.data(), 0, points);
    solver.SetFacReprojectionPixelDataFromStackedHost(factors.pixels.data(), 0, count);
    solver.SetFacReprojectionCamIndicesFromHost(factors.cameras.data(), count);
    solver.SetFacReprojectionPointIndicesFromHost(factors.points.data(), count);
    solver.finish_indices();
    const caspar::SolveResult result = solver.solve(false, true);
    solver.GetCamNodesToStackedHost(estimate.cameras.data(), 0, cameras);
    solver.GetPointNodesToStackedHost(estimate.points.data(), 0, points);
    check_device();
    const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
    return {result, spent.count(), scene.chi2(estimate), solver.get_allocation_size()};
}

// JSON has no NaN or infinity.
double for_json(double chi2) {
    return std::isfinite(chi2) ? chi2 : 1e300;
}

// The trace is Caspar's own sum, in single precision.
void print(const Outcome &outcome) {
    const caspar::SolveResult &result = outcome.result;
    std::printf("{\"seconds\": %.6g, \"loop_seconds\": %.6g, \"iterations\": %zu, "
                "\"final_chi2\": %.17g, \"device_bytes\": %zu, \"trace\": [%.9g",
                outcome.seconds, result.runtime, result.iterations.size(), for_json(outcome.chi2),
                outcome.device_bytes, for_json(2 * result.initial_score));
    for (const caspar::IterationData &step : result.iterations)
        std::printf(", %.9g", for_json(2 * step.score_best));
    std::printf("], \"trace_seconds\": [0");
    for (const caspar::IterationData &step : result.iterations) std::printf(", %.6g", step.dt_tot);
    std::printf("]}");
}

void run(const std::vector<std::string> &words) {
    if (words.size() < 2) throw std::runtime_error(usage);
    const Scene scene(words[0]);
    std::map<bool, Factors> orders;
    std::vector<Outcome> outcomes;
    for (size_t i = 1; i < words.size(); i++) {
        const Settings settings = parse_trial(words[i]);
        const bool order = settings.by_camera;
        const Factors &factors = orders.try_emplace(order, scene.observations, order).first->second;
        if (i == 1) solve(scene, factors, parse_trial("max-iterations=3")); // loads the kernels
        outcomes.push_back(solve(scene, factors, settings));
    }
    std::printf("{\"initial_chi2\": %.17g, \"trials\": [", for_json(scene.chi2(scene.start)));
    for (size_t i = 0; i < outcomes.size(); i++) {
        if (i) std::printf(", ");
        print(outcomes[i]);
    }
    std::printf("]}\n");
}

} // namespace

int main(int argc, char **argv) {
    try {
        run({argv + 1, argv + argc});
    } catch (const std::exception &error) {
        std::fprintf(stderr, "caspar_time: %s\n", error.what());
        return 1;
    }
    return 0;
}
