// SciPy's sparse matrices: the values in `data`, and arrays of indices that say where each belongs.
#include <algorithm>

#include "lab/read/binary.hpp"
#include "lab/text.hpp"
#include "ulplab/detail/exact_sum.hpp"

namespace ulplab::read {
namespace {

class SparseMatrix {
 public:
  SparseMatrix(const Archive& parts, std::string name, const Options& options)
      : parts_(&parts), name_(std::move(name)), data_(read_whole(parts.open("data"), options)) {
    const std::vector<i64> extents = integers("shape");
    require(!extents.empty() && std::ranges::min(extents) >= 0, "shape");
    shape_.assign(extents.begin(), extents.end());
    __uint128_t count = 1;
    for (const u64 extent : shape_) count = std::min<__uint128_t>(count * extent, ~0ULL);
    if (count > array_limit)
      throw InputError("{}: as a dense array it has more than the limit of 2^36 values", name_);
    if (options.check_shape) options.check_shape(shape_);
    count_ = static_cast<u64>(count);
  }

  // COO gives every coordinate, as `row` and `col` or as the rows of `coords`.
  void place_coordinates() {
    const bool apart = std::ranges::count(parts_->names, "coords") == 0;
    std::vector<i64> coordinates = integers(apart ? "row" : "coords");
    if (apart) std::ranges::copy(integers("col"), std::back_inserter(coordinates));
    const size_t size = data_.array.size();
    require(coordinates.size() == shape_.size() * size, "coordinates");
    for (size_t k = 0; k < size; ++k) {
      u64 place = 0;
      for (size_t axis = 0; axis < shape_.size(); ++axis) {
        const auto index = static_cast<u64>(coordinates[(axis * size) + k]);
        require(index < shape_[axis], "coordinates");
        place = (place * shape_[axis]) + index;
      }
      places_.emplace_back(place, k);
    }
  }

  // Entries indptr[i] to indptr[i + 1] lie in row i, or for CSC in column i. BSR's entries are blocks.
  void place_compressed(bool by_columns, bool blocks) {
    require(shape_.size() <= 2 && data_.shape.size() == (blocks ? 3 : 1), "shape");
    const u64 height = blocks ? data_.shape[1] : 1;
    const u64 width = blocks ? data_.shape[2] : 1;
    const std::vector<i64> starts = integers("indptr");
    const std::vector<i64> indices = integers("indices");
    require((starts.size() - 1) * height == (by_columns ? columns() : rows()) && !starts.empty() &&
                starts[0] == 0 && std::ranges::is_sorted(starts) && starts.back() <= std::ssize(indices) &&
                indices.size() == data_.shape[0],
            "indptr");
    for (u64 major = 0; major + 1 < starts.size(); ++major) {
      for (auto k = static_cast<u64>(starts[major]); std::cmp_less(k, starts[major + 1]); ++k) {
        const auto minor = static_cast<u64>(indices[k]);
        require(minor < count_, "indices");
        for (u64 e = 0; e < height * width; ++e) {
          place(((by_columns ? minor : major) * height) + (e / width),
                ((by_columns ? major : minor) * width) + (e % width), (k * height * width) + e);
        }
      }
    }
  }

  // data[d][j] lies in column j of the diagonal offsets[d]. What falls outside the matrix is padding.
  void place_diagonals() {
    const std::vector<i64> offsets = integers("offsets");
    require(shape_.size() == 2 && data_.shape.size() == 2 && data_.shape[0] == offsets.size(), "offsets");
    for (size_t d = 0; d < offsets.size(); ++d) {
      for (u64 j = 0; j < std::min(columns(), data_.shape[1]); ++j) {
        if (const u64 i = j - offsets[d]; i < rows()) place(i, j, (d * data_.shape[1]) + j);
      }
    }
  }

  // Entries at one position are summed exactly, as those of Matrix Market are.
  Loaded dense() && {
    const Array values = std::exchange(data_.array, Array(data_.array.format(), count_));
    std::ranges::fill(data_.array.bytes(), std::byte{0});
    std::ranges::sort(places_);
    for (size_t first = 0, last = 0; first < places_.size(); first = last) {
      while (last < places_.size() && places_[last].first == places_[first].first) ++last;
      double value = values[places_[first].second];
      if (last - first > 1) {
        ExactSum sum;
        for (size_t k = first; k < last; ++k) sum.add(values[places_[k].second]);
        value = sum.rounded(values.format());
      }
      data_.array.set(places_[first].first, value);
    }
    data_.shape = shape_;
    data_.notes = {"read as one of SciPy's sparse matrices, and made dense"};
    return std::move(data_);
  }

 private:
  [[nodiscard]] u64 rows() const { return shape_.size() == 1 ? 1 : shape_[0]; }
  [[nodiscard]] u64 columns() const { return shape_.back(); }

  void require(bool holds, const char* part) const {
    if (!holds) throw InputError("{}: its sparse matrix is damaged in its {}", name_, part);
  }

  void place(u64 row, u64 column, size_t value) {
    require(row < rows() && column < columns(), "indices");
    places_.emplace_back((row * columns()) + column, value);
  }

  [[nodiscard]] std::vector<i64> integers(const char* part) const {
    require(std::ranges::count(parts_->names, part) > 0, part);
    const Array array = read_whole(parts_->open(part), {.format = f64}).array;
    std::vector<i64> whole;
    for (const double x : array.values<double>()) {
      require(magnitude(x) < 0x1p53 && x == static_cast<double>(static_cast<i64>(x)), part);
      whole.push_back(static_cast<i64>(x));
    }
    return whole;
  }

  const Archive* parts_;
  std::string name_;
  Loaded data_;
  std::vector<u64> shape_;
  u64 count_ = 0;
  std::vector<std::pair<u64, size_t>> places_;  // An index of the dense array, and one of `data`.
};

}  // namespace

Loaded read_sparse(const Archive& parts, std::string_view kind, const std::string& name,
                   const Options& options) {
  SparseMatrix matrix(parts, name, options);
  if (kind == "coo") {
    matrix.place_coordinates();
  } else if (kind == "dia") {
    matrix.place_diagonals();
  } else if (kind == "csr" || kind == "csc" || kind == "bsr") {
    matrix.place_compressed(kind == "csc", kind == "bsr");
  } else {
    throw InputError("{}: its sparse layout {} is not one of SciPy's", name, in_quotes(kind));
  }
  return std::move(matrix).dense();
}

}  // namespace ulplab::read
