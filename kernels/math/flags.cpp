// What NVRTC's options do to a function's documented behaviour.
#include <algorithm>

#include "kernels/math/catalogue.hpp"

namespace ulplab::math {
namespace {

struct Effects {
  bool fast_math = false;
  bool flush = false;
  bool fast_division = false;
  bool fast_root = false;
  bool fuses = true;
};

// An option that is given explicitly overrides what --use_fast_math implies, wherever it stands.
Effects effects_of(std::vector<std::string> flags) {
  for (std::string& flag : flags) flag.erase(0, flag.find_first_not_of('-'));
  const bool fast = std::ranges::find(flags, "use_fast_math") != flags.end();
  const auto setting = [&](const std::string& name, bool value) {
    for (const std::string& flag : flags) {
      if (flag.starts_with(name + "=")) value = flag == name + "=true";
    }
    return value;
  };
  return {fast, setting("ftz", fast), !setting("prec-div", !fast), !setting("prec-sqrt", !fast),
          setting("fmad", true)};
}

constexpr std::array cuda_settings{"ftz", "prec-div", "prec-sqrt", "fmad"};

std::string_view undashed(std::string_view flag) {
  return flag.substr(std::min(flag.size(), flag.find_first_not_of('-')));
}

const Function* named(const std::string& name) {
  const auto found = std::ranges::find(catalogue(), name, &Function::name);
  return found == catalogue().end() ? nullptr : &*found;
}

}  // namespace

bool fuses(const std::vector<std::string>& flags) { return effects_of(flags).fuses; }

bool is_cuda_flag(const std::string& flag) {
  return undashed(flag).starts_with("use_fast_math") ||
         std::ranges::any_of(cuda_settings,
                             [&](const char* known) { return undashed(flag).starts_with(known); });
}

bool is_known_cuda_flag(const std::string& flag) {
  const std::string_view name = undashed(flag);
  const auto is_setting = [&](const std::string& known) {
    return name == known + "=true" || name == known + "=false";
  };
  return name == "use_fast_math" || std::ranges::any_of(cuda_settings, is_setting);
}

Function under_flags(Function function, const std::vector<std::string>& flags) {
  const Effects effects = effects_of(flags);
  const std::string& name = function.name;
  if (function.truth) {
    // What is subnormal in f16 is normal in the float that holds it.
    function.flushes = effects.flush && (function.format == f32 || function.format == bf16);
    return function;
  }
  if (function.format == f32) {
    if (effects.fast_division && name == "x/y") function.bounds[0].limit = 2;
    if (effects.fast_division && name == "1/x") function.bounds[0].limit = 1;
    if (effects.fast_root && name == "sqrtf") function.bounds[0].limit = 1;
    const bool fast_quotient = name == "x/y" && effects.fast_division;
    const Function* intrinsic = named(fast_quotient ? "__fdividef" : "__" + name);
    if (effects.fast_math && intrinsic != nullptr) function.bounds = intrinsic->bounds;
    // The options do not rewrite inline PTX, and tanh keeps its subnormals.
    const bool immune = name.ends_with(".f32") || name == "__tanhf" || (name == "tanhf" && effects.fast_math);
    function.flushes |= effects.flush && !immune;
  }
  // These two call sinf and cosf.
  if (function.format == bf16 && effects.fast_math && (name == "hsin" || name == "hcos"))
    function.bounds.clear();

  for (Bound& bound : function.bounds) {
    if (!function.flushes) break;
    bound.domain.least_size = function.format.min_normal();
    bound.domain.text += ", except subnormal arguments";
  }
  return function;
}

}  // namespace ulplab::math
