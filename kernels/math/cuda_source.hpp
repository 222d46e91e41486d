// The CUDA text of a subject's kernels and of its screen's.
#pragma once

#include "kernels/device/compiler.hpp"
#include "kernels/math/engine.hpp"

namespace ulplab::math {

// Defines run_subject and time_subject.
gpu::Source subject_source(const GpuSubject& subject, int architecture);

// Defines screen_outputs.
gpu::Source screen_source(const GpuSubject& subject, int architecture);
gpu::Source search_source(const GpuSubject& subject, int architecture);

}  // namespace ulplab::math
