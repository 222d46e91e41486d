// Holds a value or a range to a limit on one measure, and says where it is worst.
#pragma once

#include <array>
#include <charconv>
#include <iterator>
#include <limits>
#include <memory>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include <gtest/gtest.h>

#include "ulplab/ulp.hpp"

// Calls on a user's values are qualified, so that argument-dependent lookup cannot find the user's functions.
namespace ulplab::detail {

struct ErrorMeasure {
  static constexpr const char* name = "ULP error";
  template <class T, class Reference>
  static double of(T result, Reference reference) {
    return ulplab::ulp_error(result, reference);
  }
};

struct DistanceMeasure {
  static constexpr const char* name = "ULP distance";
  template <class T, class Reference>
  static u64 of(T result, Reference reference) {
    return ulplab::ulp_distance(result,
                                from_value<T>(nearest(format_for<T>(), detail::dyadic(reference)).value));
  }
};

template <class T, class = void>
inline constexpr bool is_range = false;
template <class T>
inline constexpr bool is_range<T, std::void_t<decltype(std::begin(std::declval<const T&>()))>> = true;

// A scalar is a range of one.
template <class T>
decltype(auto) as_range(const T& x) {
  if constexpr (is_range<T>) {
    return x;
  } else {
    return std::array<T, 1>{x};
  }
}

template <class T>
using ElementOf = typename std::iterator_traits<decltype(std::begin(
    detail::as_range(std::declval<const T&>())))>::value_type;

// One pass, so that a view which computes its elements does so once.
template <class T>
std::vector<ElementOf<T>> elements_of(const T& x) {
  std::vector<ElementOf<T>> elements;
  for (const ElementOf<T> element : detail::as_range(x)) elements.push_back(element);
  return elements;
}

// With the fewest digits that identify it.
template <class Number>
std::string figure_text(Number x) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), x).ptr};
}

// In decimal, with enough digits to tell it from its neighbours, and then in hexadecimal.
template <class T>
std::string value_text(T x) {
  std::ostringstream text;
  const auto write = [&](auto value, int bits) {
    text.precision(2 + (bits * 30103 / 100000));
    text << value;
    if (detail::dyadic(x).special == 0) text << " (" << std::hexfloat << value << ")";
  };
  if constexpr (std::is_same_v<T, long double>) {
    write(x, std::numeric_limits<T>::digits);
  } else {
    write(detail::value_of(x), format_for<T>().precision());
  }
  return text.str();
}

template <class Measure, class Reference, bool OfRange>
class Within {
  static_assert(is_value<Reference> || std::is_same_v<Reference, long double>,
                "ulplab: a reference must be float, double, long double, __half or __nv_bfloat16");

 public:
  using is_gtest_matcher = void;

  Within(std::vector<Reference> references, double limit)
      : references_(std::make_shared<std::vector<Reference>>(std::move(references))), limit_(limit) {}

  template <class Results>
  testing::AssertionResult operator()(const Results& results) const {
    std::ostringstream why;
    return testing::AssertionResult(MatchAndExplain(results, &why)) << why.str();
  }

  template <class Results>
  bool MatchAndExplain(const Results& results, std::ostream* why) const {
    static_assert(is_range<Results> == OfRange,
                  "ulplab: compare a scalar with a scalar, or a range with a range");
    const Verdict verdict = judge(detail::elements_of(results));
    if (why != nullptr) *why << verdict.explanation;
    return verdict.passes;
  }

  void DescribeTo(std::ostream* out) const { *out << "is " << claim(); }
  void DescribeNegationTo(std::ostream* out) const { *out << "is not " << claim(); }

 private:
  struct Verdict {
    bool passes;
    std::string explanation;
  };

  [[nodiscard]] std::string claim() const {
    return std::string("within a ") + Measure::name + " of " + figure_text(limit_) + " from " +
           (OfRange ? "a reference of size " + figure_text(references_->size())
                    : detail::value_text(references_->front()));
  }

  template <class T>
  [[nodiscard]] Verdict judge(const std::vector<T>& results) const {
    const std::vector<Reference>& references = *references_;
    const std::size_t size = results.size();
    if (!(limit_ >= 0)) return {false, "the limit " + figure_text(limit_) + " is not 0 or more"};
    if (size != references.size()) {
      return {false, "the size is " + figure_text(size) + ", and the reference's is " +
                         figure_text(references.size())};
    }
    if (size == 0) return {true, "there are no elements"};

    // A special mismatch is worse than any error, and breaks even an infinite limit.
    std::pair<bool, decltype(Measure::of(T{}, Reference{}))> worst{};
    std::size_t worst_index = 0;
    std::size_t failures = 0;
    for (std::size_t index = 0; index < size; ++index) {
      const T result = results[index];
      const Rounded truth = nearest(format_for<T>(), detail::dyadic(references[index]));
      const std::pair found(classify(format_for<T>(), detail::value_of(result), truth).special_mismatch,
                            Measure::of(result, references[index]));
      // A double would round a distance above 2^53, perhaps down to the limit.
      if (found.first || static_cast<long double>(found.second) > static_cast<long double>(limit_))
        ++failures;
      if (found > worst) {
        worst = found;
        worst_index = index;
      }
    }

    std::ostringstream text;
    if (OfRange)
      text << failures << " of " << size << " elements fail; the worst is at index " << worst_index << ": ";
    text << detail::value_text(results[worst_index]) << " against the reference "
         << detail::value_text(references[worst_index]);
    if (worst.first) {
      text << " is a mismatch of NaN or infinity";
    } else {
      text << " has a " << Measure::name << " of " << figure_text(worst.second) << ", with a limit of "
           << figure_text(limit_);
    }
    return {failures == 0, text.str()};
  }

  // Shared, because GoogleTest copies a matcher several times.
  std::shared_ptr<const std::vector<Reference>> references_;
  double limit_;
};

template <class Measure, class References>
auto within(const References& references, double limit) {
  return Within<Measure, ElementOf<References>, is_range<References>>(detail::elements_of(references), limit);
}

}  // namespace ulplab::detail
