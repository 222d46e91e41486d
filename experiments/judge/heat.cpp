#include "experiments/judge/heat.hpp"

#include "lab/number_text.hpp"

namespace ulplab::judge {

void Heat::add(u64 first, u64 rows, u64 columns, double share) {
  cells_.resize(lines() * across());
  const u64 top = first / width_;
  const u64 left = first - (top * width_);
  const u64 last_line = (std::min(height_, top + rows) - 1) * lines() / height_;
  const u64 last_cell = (std::min(width_, left + columns) - 1) * across() / width_;
  for (u64 line = top * lines() / height_; line <= last_line; ++line) {
    for (u64 cell = left * across() / width_; cell <= last_cell; ++cell)
      cells_[(line * across()) + cell] = larger(cells_[(line * across()) + cell], share);
  }
}

void Heat::merge(const Heat& other) {
  cells_.resize(std::max(cells_.size(), other.cells_.size()));
  for (size_t k = 0; k < other.cells_.size(); ++k) cells_[k] = larger(cells_[k], other.cells_[k]);
}

Json Heat::json() const {
  Json all = Json::array();
  for (size_t k = 0; k < cells_.size(); ++k) {
    if (k % across() == 0) all.push_back(Json::array());
    all.back().push_back(cells_[k] == 0 ? Json(0) : figure(to_digits(cells_[k], 3)));
  }
  return all;
}

}  // namespace ulplab::judge
