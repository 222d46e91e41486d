// Random expressions in x and y.
#pragma once

#include <string>
#include <vector>

#include <fmt/format.h>

#include "lab/random.hpp"
#include "ulplab/detail/format.hpp"

namespace ulplab::bits {

// Text such as people write: mostly arithmetic, with round constants, and with terms that come twice.
class Writer {
 public:
  Writer(u64 key, Format format) : draws_{key}, format_(format) {}

  std::string term(int depth) {
    const u64 choice = draws_.below(100);
    if (depth == 0 || (choice < 8 && depth < 3)) return leaf();
    if (choice < 14 && !written_.empty() && depth < 3) return written_[draws_.below(written_.size())];
    const std::string a = term(depth - 1);
    if (choice >= 70) return written_.emplace_back(fmt::format("{}({})", unary(), a));
    const std::string b = term(depth - 1);
    if (choice < 62)
      return written_.emplace_back(
          fmt::format("({} {} {})", a, draws_.among({'+', '+', '-', '-', '*', '*', '*', '/', '/'}), b));
    if (choice < 67) return fmt::format("{}({}, {})", binary(), a, b);
    return fmt::format("(x < {} ? {} : -({}))", leaf(), a, b);
  }

 private:
  std::string leaf() {
    if (draws_.below(10) < 7) return draws_.among<const char*>({"x", "x", "y"});
    const char* const number = draws_.among<const char*>(
        {"1.0", "1.0", "2.0", "0.5", "3.0", "0.1", "6.0", "0.044715", "1.702", "1e-3", "0.25", "7.3"});
    if (format_.bits() == 16)
      return fmt::format("{}({}f)", format_ == f16 ? "__half" : "__nv_bfloat16", number);
    return fmt::format("{}{}", number, format_ == f32 && draws_.below(16) > 0 ? "f" : "");
  }

  std::string unary() {
    if (format_.bits() == 16)
      return draws_.among<const char*>({"hexp", "hexp2", "hlog", "hlog2", "hsqrt", "hrsqrt", "hrcp", "hsin",
                                        "hcos", "htanh", "__habs", "-"});
    if (format_ == f32 && draws_.below(5) == 0)
      return draws_.among<const char*>(
          {"__expf", "__logf", "__log2f", "__sinf", "__cosf", "__tanf", "__frcp_rn", "__saturatef"});
    return named(draws_.among<const char*>({"exp",   "exp",   "log",  "log",   "sqrt",  "sqrt",  "rsqrt",
                                            "sin",   "cos",   "tan",  "tanh",  "erf",   "erfc",  "log1p",
                                            "expm1", "exp2",  "log2", "log10", "atan",  "asin",  "sinh",
                                            "cosh",  "asinh", "cbrt", "fabs",  "floor", "sinpi", "lgamma"}));
  }

  std::string binary() {
    if (format_.bits() == 16) return draws_.among<const char*>({"__hmax", "__hmin", "__hmul_rn"});
    if (format_ == f32 && draws_.below(5) == 0)
      return draws_.among<const char*>({"__fdividef", "__powf", "__fmul_rn", "__fadd_rz"});
    return named(
        draws_.among<const char*>({"pow", "pow", "fmax", "fmin", "hypot", "atan2", "copysign", "fmod"}));
  }

  [[nodiscard]] std::string named(const char* stem) const {
    return fmt::format("{}{}", stem, format_ == f32 ? "f" : "");
  }

  Draws draws_;
  Format format_;
  std::vector<std::string> written_;
};

}  // namespace ulplab::bits
