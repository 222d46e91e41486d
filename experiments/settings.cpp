#include "experiments/settings.hpp"

#include <omp.h>

#include "kernels/device/compiler.hpp"
#include "kernels/math/host_subjects.hpp"
#include "lab/failure.hpp"
#include "reference/decision.hpp"

namespace ulplab {

Settings Settings::for_part(size_t index, size_t count) const {
  Settings part = *this;
  part.progress = [this, index, count](std::string_view activity, double fraction) {
    progress(activity, (static_cast<double>(index) + fraction) / static_cast<double>(count));
  };
  return part;
}

std::vector<BoundCheck> Settings::user_bounds() const {
  std::vector<BoundCheck> bounds;
  if (max_ulp) bounds.push_back({.measure = Measure::ulp, .limit = *max_ulp, .source = "--max-ulp"});
  if (max_abs) bounds.push_back({.measure = Measure::absolute, .limit = *max_abs, .source = "--max-abs"});
  return bounds;
}

Record new_record(std::string experiment, const Settings& settings, const Json& options,
                  std::span<const NamedFormat> accepted) {
  if (!(settings.max_ulp.value_or(0) >= 0 && settings.max_abs.value_or(0) >= 0))
    throw InputError("`max_ulp` and `max_abs` cannot be negative or NaN");
  if (settings.format) choose_from("format", name_of(*settings.format), accepted);
  if (settings.device.emulated && experiment != "math" && experiment != "ieee")
    throw InputError(
        "{} serves math and ieee, and {} needs a GPU or the CPU; for an H100's tensor cores, see matmul's "
        "`mode`",
        emulated_h100, experiment);
  const std::optional<Gpu>& gpu = settings.device.gpu;
  Record record{
      .experiment = std::move(experiment),
      .environment = {{"device", settings.device.name()},
                      {"cuda", gpu ? Json(gpu->runtime) : Json()},
                      {"driver", gpu ? Json(gpu->driver) : Json()},
                      {"nvrtc", settings.device.runs_cuda() ? Json(gpu::compiler_version()) : Json()},
                      {"libm", settings.device.runs_cuda() ? Json() : Json(math::host_libm())},
                      {"mpfr", reference::mpfr_release()},
                      {"commit", source_commit()},
                      {"seed", settings.seed},
                      {"threads", omp_get_max_threads()}}};
  if (settings.device.emulated) record.environment["emulated"] = true;
  if (settings.ranks->count() > 1) record.environment["ranks"] = settings.ranks->count();
  if (!settings.device.gpu_unused.empty()) record.environment["gpu_unused"] = settings.device.gpu_unused;
  record.options = {{"format", settings.format ? Json(name_of(*settings.format)) : Json()},
                    {"max_ulp", figure(settings.max_ulp)},
                    {"max_abs", figure(settings.max_abs)}};
  record.options.update(options);
  return record;
}

}  // namespace ulplab
