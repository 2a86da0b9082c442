// A plain g2o file as a Ceres problem. Edges go straight into the problem, so that no second copy
// counts against Ceres's memory. Vertices must come before their edges. Failures throw.
#ifndef HLM_BENCH_CERES_GRAPH_H
#define HLM_BENCH_CERES_GRAPH_H

#include <ceres/ceres.h>

#include <array>
#include <cstdint>
#include <istream>
#include <map>
#include <string>
#include <vector>

class Graph {
  public:
    explicit Graph(const std::string &path);
    // Compares a sample of the edges' Jacobians with central differences.
    void check_jacobians();
    // Holds the pose with the lowest id.
    void fix_gauge();
    // The parameter blocks, by rising id.
    std::vector<const double *> values() const;
    void write_vertices(const std::string &path) const;

    ceres::Problem problem;

  private:
    struct Vertex {
        int size;
        std::array<double, 7> value;
    };
    std::map<std::uint64_t, Vertex> vertices;
    ceres::Manifold *se3 = nullptr; // owned by `problem`

    void add_vertex(std::istream &fields, int size);
    template <class EdgeType> void add_edge(std::istream &fields);
    double *next_vertex(std::istream &fields, int size);
    double jacobian_error(ceres::ResidualBlockId edge, int side);
};

#endif
