#include "kernels/math/host_subjects.hpp"

#include <bit>
#include <cmath>
#include <map>
#include <type_traits>

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <gnu/libc-version.h>

namespace ulplab::math {
namespace {

template <class T, class Function>
HostSubject over_points(Function function) {
  using Word = std::conditional_t<sizeof(T) == 8, u64, u32>;
  return [function](std::span<const Point> points, std::span<u64> results) {
    for (size_t i = 0; i < points.size(); ++i) {
      const T x = std::bit_cast<T>(static_cast<Word>(points[i].x));
      const T y = std::bit_cast<T>(static_cast<Word>(points[i].y));
      results[i] = std::bit_cast<Word>(static_cast<T>(function(x, y)));
    }
  };
}

// Looked up by name, so that the compiler cannot put its own version in the library's place.
template <class Signature>
Signature* from_libm(const std::string& name) {
  static void* const libm = dlopen(LIBM_SO, RTLD_NOW);
  return reinterpret_cast<Signature*>(dlsym(libm, name.c_str()));
}

// The operators, and the functions that also return something through a pointer.
template <class T>
std::map<std::string, HostSubject> irregular_subjects() {
  const std::string f = sizeof(T) == 4 ? "f" : "";
  const auto part_of_sincos = [sincos = from_libm<void(T, T*, T*)>("sincos" + f)](bool sine) {
    return over_points<T>([=](T x, T) {
      T s = 0;
      T c = 0;
      sincos(x, &s, &c);
      return sine ? s : c;
    });
  };
  const auto without_second_result = [](auto* function, auto second) {
    return over_points<T>([=](T x, T) {
      auto ignored = second;
      return function(x, &ignored);
    });
  };
  return {{"x+y", over_points<T>(std::plus<T>())},
          {"x*y", over_points<T>(std::multiplies<T>())},
          {"x/y", over_points<T>(std::divides<T>())},
          {"1/x", over_points<T>([](T x, T) { return 1 / x; })},
          {"sincos" + f + ".sin", part_of_sincos(true)},
          {"sincos" + f + ".cos", part_of_sincos(false)},
          {"modf" + f, without_second_result(from_libm<T(T, T*)>("modf" + f), T{})},
          {"frexp" + f, without_second_result(from_libm<T(T, int*)>("frexp" + f), 0)},
          // lgamma itself writes a global, which threads would share.
          {"lgamma" + f, without_second_result(from_libm<T(T, int*)>("lgamma" + f + "_r"), 0)},
          {"remquo" + f, over_points<T>([remquo = from_libm<T(T, T, int*)>("remquo" + f)](T x, T y) {
             int quotient = 0;
             return remquo(x, y, &quotient);
           })}};
}

template <class T>
std::optional<HostSubject> subject_in(const std::string& name, int arguments) {
  static const auto irregular = irregular_subjects<T>();
  if (const auto found = irregular.find(name); found != irregular.end()) return found->second;
  if (name.starts_with("__") || from_libm<void()>(name) == nullptr) return std::nullopt;
  if (arguments == 2) return over_points<T>(from_libm<T(T, T)>(name));
  return over_points<T>([function = from_libm<T(T)>(name)](T x, T) { return function(x); });
}

}  // namespace

std::optional<HostSubject> host_subject(const std::string& name, Format format, int arguments) {
  if (format == f64) return subject_in<double>(name, arguments);
  if (format == f32) return subject_in<float>(name, arguments);
  return std::nullopt;
}

std::string host_libm() { return std::string("glibc ") + gnu_get_libc_version(); }

}  // namespace ulplab::math
