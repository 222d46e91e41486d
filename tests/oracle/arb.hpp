// Arb (Johansson, 2017) evaluates functions by its own algorithms, in balls, and so is a second oracle.
#pragma once

#include <string>

#if __has_include(<flint/arb_hypgeom.h>)
#include <flint/arb_hypgeom.h>
#include <flint/arb_mat.h>
#else
#include <arb_hypgeom.h>
#include <arb_mat.h>
#endif

namespace ulplab {

class Arb {
 public:
  static constexpr slong bits = 512;

  explicit Arb(double value) {
    arb_init(&ball_);
    arb_set_d(&ball_, value);
  }
  explicit Arb(const std::string& decimal) : Arb(0.0) { arb_set_str(&ball_, decimal.c_str(), bits); }
  Arb(const Arb& other) : Arb(0.0) { arb_set(&ball_, other); }
  Arb& operator=(const Arb&) = delete;
  ~Arb() { arb_clear(&ball_); }

  template <class Function, class... Arguments>
  static Arb of(Function function, const Arguments&... arguments) {
    Arb result(0);
    function(result, arguments..., bits);
    return result;
  }

  operator arb_ptr() { return &ball_; }
  operator arb_srcptr() const { return &ball_; }

  [[nodiscard]] double toward_zero() const { return arf_get_d(arb_midref(&ball_), ARF_RND_DOWN); }
  [[nodiscard]] double nearest_integer() const {
    return static_cast<double>(arf_get_si(arb_midref(&ball_), ARF_RND_NEAR));
  }

 private:
  arb_struct ball_{};
};

}  // namespace ulplab
