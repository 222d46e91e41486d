#include "experiments/judge/builder.hpp"

#include <mutex>

#include "experiments/judge/program_problem.hpp"
#include "lab/memory.hpp"

namespace ulplab::judge {
namespace {

// The value of the lowest bit that is set.
double quantum_of(double x) {
  const u64 fraction = bits_of(x) & f64.fraction_mask();
  return fraction == 0 ? magnitude(x) : magnitude(x - double_of(bits_of(x) & (bits_of(x) - 1)));
}

void describe_values(Program::Table& table) {
  const std::span<const double> values = table.values.values<double>();
  table.quantum = 0x1p400;
  table.largest = 0;
  std::mutex guard;
  parallel_chunks(values.size(), [&](size_t begin, size_t end) {
    double quantum = 0x1p400;
    double largest = 0;
    for (const double x : values.subspan(begin, end - begin)) {
      if (x == 0 || !is_finite(x)) continue;
      quantum = smaller(quantum, quantum_of(x));
      largest = larger(largest, magnitude(x));
    }
    const std::scoped_lock lock(guard);
    table.quantum = smaller(table.quantum, quantum);
    table.largest = larger(table.largest, largest);
  });
}

template <class Start>
std::vector<u64> starts_of(u64 lanes, const Start& start) {
  std::vector<u64> starts(lanes);
  parallel_chunks(lanes, [&](size_t begin, size_t end) {
    for (size_t lane = begin; lane < end; ++lane) starts[lane] = start(lane);
  });
  return starts;
}

}  // namespace

Value operator+(Value a, Value b) { return a.builder->step(Program::Step::add, a, b); }
Value operator-(Value a, Value b) { return a.builder->step(Program::Step::subtract, a, b); }
Value operator*(Value a, Value b) { return a.builder->step(Program::Step::multiply, a, b); }
Value operator/(Value a, Value b) { return a.builder->step(Program::Step::divide, a, b); }
Value exp(Value a) { return a.builder->step(Program::Step::exp, a); }
Value log(Value a) { return a.builder->step(Program::Step::log, a); }
Value sqrt(Value a) { return a.builder->step(Program::Step::sqrt, a); }
Value sum(Value a) { return a.builder->step(Program::Step::sum, a); }
Value prefix_sums(Value a) { return a.builder->step(Program::Step::scan, a); }
Value shift(Value a) { return a.builder->step(Program::Step::shift, a); }
Value finite_shift(Value a) { return a.builder->step(Program::Step::finite_shift, a); }

Builder::Builder(const Question& question, Extents lanes) : question_(&question) {
  set_lanes(std::move(lanes));
}

void Builder::set_lanes(Extents lanes) {
  require_memory(count_of(lanes) * sizeof(Known), "the truth of " + shape_text(lanes));
  lanes_ = std::move(lanes);
}

Value Builder::add(Program::Node node) {
  program_.nodes.push_back(node);
  return {this, static_cast<int>(program_.nodes.size()) - 1};
}

Value Builder::constant(double value) {
  return add({.step = Program::Step::constant, .width = 1, .constant = value});
}

Value Builder::step(Program::Step step, Value a, std::optional<Value> b) {
  const bool reduces = step >= Program::Step::shift && step != Program::Step::scan;
  const size_t width = std::max(program_.nodes[a.node].width, program_.nodes[b.value_or(a).node].width);
  return add({step, reduces ? 1 : width, a.node, b ? b->node : -1});
}

int Builder::matrix(const Slice& slice) {
  const auto [blocks, places] = slice.lanes.broadcast(lanes_).value().distinct();
  const View along = slice.along.merged();
  const View across = slice.across.merged();
  const size_t length = along.size();
  const size_t columns = across.size();
  const size_t block = length * padded_columns(columns);
  Program::Table table{slice.input->array.format(), Array(f64, blocks.size() * block),
                       starts_of(count_of(lanes_), [&](u64 lane) { return places.offset(lane) * block; }),
                       length, columns};
  const std::span<double> to = table.values.values<double>();
  const size_t strip = strip_of(columns);
  const size_t strips = padded_columns(columns) / strip;
  slice.input->array.visit([&](auto from) {
    parallel_chunks(to.size() / strip, [&](size_t row, size_t end) {
      while (row < end) {
        const size_t run = row / length;
        const u64 start = blocks.offset(run / strips);
        for (size_t i = row % length; i < length && row < end; ++i, ++row) {
          for (size_t w = 0, j = run % strips * strip; w < strip; ++w, ++j)
            to[(row * strip) + w] =
                j < columns ? widened(from[start + along.offset(i) + across.offset(j)]) : 0;
        }
      }
    });
  });
  describe_values(table);
  program_.tables.push_back(std::move(table));
  return static_cast<int>(program_.tables.size()) - 1;
}

Value Builder::vector(const Slice& slice) {
  return add({.step = Program::Step::input, .width = slice.along.size(), .table = matrix(slice)});
}

// Every row is a window on one list.
Value Builder::causal_mask(size_t length) {
  const u64 rows = lanes_.back();
  std::vector<double> values(rows + length, -infinity());
  std::fill_n(values.begin(), rows, 0);
  describe_values(program_.tables.emplace_back(Program::Table{
      f64, Array::of(f64, values),
      starts_of(count_of(lanes_), [&](u64 lane) { return rows - 1 - (lane % rows); }), length, 1}));
  return add(
      {.step = Program::Step::input, .width = length, .table = static_cast<int>(program_.tables.size()) - 1});
}

Value Builder::times(Value a, int matrix, bool inner) {
  return add({.step = Program::Step::times,
              .width = program_.tables[matrix].columns,
              .a = a.node,
              .table = matrix,
              .inner = inner});
}

void Builder::allow_running_mean(Value input) {
  program_.tables[program_.nodes[input.node].table].quantum = 0;
}

void Builder::mistake(std::string name, Value root, bool systematic) {
  mistakes_.push_back({std::move(name), systematic});
  roots_.push_back(root.node);
}

void Builder::alternative(std::string name, Value root) {
  mistake(std::move(name), root, false);
  mistakes_.back().honest = true;
}

std::unique_ptr<Problem> Builder::finish(Value root, Extents shape, u64 inner) {
  roots_[0] = root.node;
  Placement placement{std::move(shape), program_.nodes[root.node].width, inner};
  return program_problem(std::move(program_), std::move(roots_), std::move(mistakes_), std::move(placement),
                         *question_);
}

Along::Along(const Question& question)
    : Builder(question, {}), input_(question.inputs.data()), kept_(input_->shape) {
  const auto rank = static_cast<i64>(input_->shape.size());
  const Json& chosen = question.choices.at("axis");
  axes_.resize(rank);
  std::iota(axes_.begin(), axes_.end(), 0);
  if (!chosen.is_null()) axes_ = chosen.get<std::vector<i64>>();
  for (i64& axis : axes_) {
    if (axis < -rank || axis >= rank)
      throw InputError("there is no axis {}: {} is {}", axis, input_->label, shape_text(input_->shape));
    if (axis < 0) axis += rank;
  }
  std::ranges::sort(axes_);
  if (std::ranges::adjacent_find(axes_) != axes_.end()) throw InputError("`axis` names an axis twice");
  for (i64 taken = 0; const i64 axis : axes_) along_ = along_.then(kept_.take(axis - taken++));
  set_lanes(kept_.shape());
  x_ = vector({input_, kept_, along_});
}

Value Along::beside(const LabelledArray& input) {
  const View flat({input.array.size()});
  if (input.array.size() != 1 && !same_places(input.shape, along_.shape()))
    refuse_shapes(*input_, input, "the second should be " + shape_text(along_.shape()));
  return vector({&input, {}, flat});
}

std::unique_ptr<Problem> Along::reduced(Value root) { return finish(root, kept_.shape()); }

std::unique_ptr<Problem> Along::mapped(Value root) {
  if (axes_.back() - axes_.front() >= std::ssize(axes_))
    throw InputError("the axes of this operation must lie next to each other");
  const Extents& shape = input_->shape;
  return finish(root, shape, count_of({shape.begin() + axes_.back() + 1, shape.end()}));
}

}  // namespace ulplab::judge
