// The problem of a graph: what is affordable, on which device, and in what parts.
#pragma once

#include "experiments/judge/operation.hpp"
#include "experiments/judge/recipes.hpp"

namespace ulplab::judge {

inline constexpr u64 default_memory = u64{4} << 30;

// In multiply-adds of one evaluation: some minutes in all on a few cores, and on a GPU.
inline constexpr u64 host_work_limit = u64{1} << 37;
inline constexpr u64 gpu_work_limit = u64{1} << 44;

// The caller sets its shapes, and it sets the sources and labels of `written`. The question must outlive it.
std::unique_ptr<Problem> graph_problem(graph::Graph graph, Written written, const Question& question);

}  // namespace ulplab::judge
