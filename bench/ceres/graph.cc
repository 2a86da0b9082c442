#include "graph.h"

#include "residuals.h"

#include <Eigen/Cholesky>

#include <algorithm>
#include <fstream>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <vector>

namespace {

const char *vertex_tag(int size) {
    return size == 2 ? "VERTEX_XY" : size == 3 ? "VERTEX_SE2" : "VERTEX_SE3:QUAT";
}

} // namespace

Graph::Graph(const std::string &path) {
    std::ifstream file(path);
    if (!file) throw std::runtime_error("cannot open " + path);
    std::string line, tag;
    for (long number = 1; std::getline(file, line); number++) {
        std::istringstream fields(line);
        if (!(fields >> tag) || tag[0] == '#') continue;
        try {
            if (tag == "VERTEX_XY") {
                add_vertex(fields, 2);
            } else if (tag == "VERTEX_SE2") {
                add_vertex(fields, 3);
            } else if (tag == "VERTEX_SE3:QUAT") {
                add_vertex(fields, 7);
            } else if (tag == "EDGE_SE2") {
                add_edge<Se2Edge>(fields);
            } else if (tag == "EDGE_SE2_XY") {
                add_edge<Se2PointEdge>(fields);
            } else if (tag == "EDGE_SE3:QUAT") {
                add_edge<Se3Edge>(fields);
            } else {
                throw std::runtime_error("this runner does not read " + tag);
            }
        } catch (const std::runtime_error &error) {
            throw std::runtime_error(path + ":" + std::to_string(number) + ": " + error.what());
        }
    }
}

void Graph::add_vertex(std::istream &fields, int size) {
    std::uint64_t id = 0;
    fields >> id;
    Vertex &vertex = vertices[id];
    vertex.size = size;
    for (int i = 0; i < size; i++) fields >> vertex.value[i];
    if (!fields) throw std::runtime_error("a number is missing");
    if (size == 7) {
        Vector<4>::Map(&vertex.value[3]).normalize();
        if (!se3) se3 = new Se3Manifold;
    }
    problem.AddParameterBlock(vertex.value.data(), size, size == 7 ? se3 : nullptr);
}

double *Graph::next_vertex(std::istream &fields, int size) {
    std::uint64_t id = 0;
    fields >> id;
    const auto found = vertices.find(id);
    if (found == vertices.end() || found->second.size != size)
        throw std::runtime_error(std::string("no earlier line gives ") + vertex_tag(size) + " " +
                                 std::to_string(id));
    return found->second.value.data();
}

template <class EdgeType> void Graph::add_edge(std::istream &fields) {
    constexpr int n = EdgeType::error_size;
    double *first = next_vertex(fields, EdgeType::first_size);
    double *second = next_vertex(fields, EdgeType::second_size);
    auto edge = std::make_unique<EdgeType>();
    for (double &number : edge->measurement) fields >> number;
    Matrix<n, n> information = Matrix<n, n>::Zero();
    for (int i = 0; i < n; i++)
        for (int j = i; j < n; j++) fields >> information(i, j);
    if (!fields) throw std::runtime_error("a number is missing");
    const Eigen::LLT<Matrix<n, n>, Eigen::Upper> cholesky(information);
    if (cholesky.info() != Eigen::Success)
        throw std::runtime_error("the information matrix is not positive definite");
    edge->root = cholesky.matrixU();
    edge->prepare();
    problem.AddResidualBlock(edge.release(), nullptr, first, second);
}

// The largest difference in the Jacobian by one of the edge's vertices, over its largest entry.
double Graph::jacobian_error(ceres::ResidualBlockId edge, int side) {
    std::vector<double *> ends;
    problem.GetParameterBlocksForResidualBlock(edge, &ends);
    double *value = ends[side];
    const int rows = problem.GetCostFunctionForResidualBlock(edge)->num_residuals();
    const int size = problem.ParameterBlockSize(value);
    const int columns = problem.ParameterBlockTangentSize(value);
    const std::vector<double> saved(value, value + size);

    const auto residual_after = [&](int column, double length) {
        double step[6] = {};
        step[column] = length;
        if (problem.HasManifold(value)) {
            se3->Plus(saved.data(), step, value);
        } else {
            value[column] += length;
        }
        Vector<6> residual = Vector<6>::Zero();
        problem.EvaluateResidualBlock(edge, false, nullptr, residual.data(), nullptr);
        std::copy(saved.begin(), saved.end(), value);
        return residual;
    };

    double analytic[36], residual[6], *jacobians[2] = {};
    jacobians[side] = analytic;
    problem.EvaluateResidualBlock(edge, false, nullptr, residual, jacobians);
    const double h = 1e-6;
    double difference = 0, largest = 0;
    for (int j = 0; j < columns; j++) {
        const Vector<6> slope = (residual_after(j, h) - residual_after(j, -h)) / (2 * h);
        for (int i = 0; i < rows; i++) {
            difference = std::max(difference, std::abs(slope[i] - analytic[i * columns + j]));
            largest = std::max(largest, std::abs(slope[i]));
        }
    }
    return difference / largest;
}

void Graph::check_jacobians() {
    std::vector<ceres::ResidualBlockId> edges;
    problem.GetResidualBlocks(&edges);
    for (size_t k = 0; k < edges.size(); k += 1 + edges.size() / 200)
        for (int side = 0; side < 2; side++)
            if (!(jacobian_error(edges[k], side) < 1e-5))
                throw std::runtime_error("a Jacobian of edge " + std::to_string(k) +
                                         " disagrees with central differences");
}

void Graph::fix_gauge() {
    const auto pose = std::find_if(vertices.begin(), vertices.end(),
                                   [](const auto &entry) { return entry.second.size != 2; });
    if (pose == vertices.end()) throw std::runtime_error("the file has no pose");
    problem.SetParameterBlockConstant(pose->second.value.data());
}

std::vector<const double *> Graph::values() const {
    std::vector<const double *> blocks;
    blocks.reserve(vertices.size());
    for (const auto &entry : vertices) blocks.push_back(entry.second.value.data());
    return blocks;
}

void Graph::write_vertices(const std::string &path) const {
    std::ofstream file(path);
    file.precision(17);
    for (const auto &[id, vertex] : vertices) {
        file << vertex_tag(vertex.size) << ' ' << id;
        for (int i = 0; i < vertex.size; i++) file << ' ' << vertex.value[i];
        file << '\n';
    }
    if (!file.flush()) throw std::runtime_error("cannot write " + path);
}
