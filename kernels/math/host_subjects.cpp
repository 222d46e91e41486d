#include "kernels/math/host_subjects.hpp"

#include <bit>
#include <cmath>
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

// Functions are looked up by name, so that the compiler cannot put its own version in the library's place.
using Lookup = std::function<void*(const std::string& name)>;

template <class T>
std::optional<HostSubject> operator_in(const std::string& name) {
  if (name == "x+y") return over_points<T>(std::plus<T>());
  if (name == "x*y") return over_points<T>(std::multiplies<T>());
  if (name == "x/y") return over_points<T>(std::divides<T>());
  if (name == "1/x") return over_points<T>([](T x, T) { return 1 / x; });
  return std::nullopt;
}

// Some also return something through a pointer.
template <class T>
std::optional<HostSubject> subject_in(const std::string& name, int arguments, const Lookup& lookup) {
  const auto is = [&](const std::string& stem) { return name == stem + (sizeof(T) == 4 ? "f" : ""); };
  // lgamma itself writes a global, which threads would share.
  const bool reentrant = is("lgamma") && lookup(name + "_r") != nullptr;
  const bool pair = name.starts_with("sincos") && name.find('.') != std::string::npos;
  void* const address =
      reentrant ? lookup(name + "_r") : lookup(pair ? name.substr(0, name.find('.')) : name);
  if (address == nullptr) return std::nullopt;
  const auto with_second_result = [address]<class Second>(Second second) {
    return over_points<T>([=](T x, T) {
      Second ignored = second;
      return reinterpret_cast<T (*)(T, Second*)>(address)(x, &ignored);
    });
  };
  if (is("modf")) return with_second_result(T{});
  if (is("frexp") || reentrant) return with_second_result(0);
  if (is("remquo")) {
    return over_points<T>([=](T x, T y) {
      int quotient = 0;
      return reinterpret_cast<T (*)(T, T, int*)>(address)(x, y, &quotient);
    });
  }
  if (pair) {
    return over_points<T>([=, sine = name.ends_with(".sin")](T x, T) {
      T s = 0;
      T c = 0;
      reinterpret_cast<void (*)(T, T*, T*)>(address)(x, &s, &c);
      return sine ? s : c;
    });
  }
  if (arguments == 2) return over_points<T>(reinterpret_cast<T (*)(T, T)>(address));
  return over_points<T>([=](T x, T) { return reinterpret_cast<T (*)(T)>(address)(x); });
}

std::optional<HostSubject> subject_from(const Lookup& lookup, const std::string& name, Format format,
                                        int arguments) {
  if (format == f64) return subject_in<double>(name, arguments, lookup);
  return format == f32 ? subject_in<float>(name, arguments, lookup) : std::nullopt;
}

}  // namespace

std::optional<HostSubject> host_subject(const std::string& name, Format format, int arguments) {
  static void* const libm = dlopen(LIBM_SO, RTLD_NOW);
  if (auto found = format == f64 ? operator_in<double>(name) : operator_in<float>(name)) return found;
  if (name.starts_with("__")) return std::nullopt;
  return subject_from([](const std::string& symbol) { return dlsym(libm, symbol.c_str()); }, name, format,
                      arguments);
}

std::optional<HostSubject> library_subject(const user::Library& library, const std::string& name,
                                           Format format, int arguments) {
  const auto found = subject_from([&](const std::string& symbol) { return library.symbol(symbol); }, name,
                                  format, arguments);
  if (!found) return std::nullopt;
  return [library, subject = *found](std::span<const Point> points, std::span<u64> results) {
    library.guarded([&] { subject(points, results); });
  };
}

std::string host_libm() { return std::string("glibc ") + gnu_get_libc_version(); }

}  // namespace ulplab::math
