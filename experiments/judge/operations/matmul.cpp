// numpy.matmul
#include "experiments/judge/builder.hpp"

namespace ulplab::judge {

Operation matmul_operation() {
  const auto problem_for = [](const Question& question) {
    const LabelledArray& a = question.inputs[0];
    const LabelledArray& b = question.inputs[1];
    View as(a.shape);
    View bs(b.shape);
    const View along_a = as.take(-1);
    const View rows = a.shape.size() > 1 ? as.take(-1) : View();
    const View columns = b.shape.size() > 1 ? bs.take(question.choices["transpose_b"] ? -2 : -1) : View();
    const View along_b = bs.take(-1);
    if (along_a.size() != along_b.size()) {
      refuse_shapes(a, b,
                    along_a.size() == columns.size()
                        ? "with B transposed they would, as `transpose_b` chooses"
                        : "A's rows must be as long as B's columns");
    }
    const View batch(common_shape(a, as, b, bs));
    const View lanes = batch.then(rows);
    Builder lane(question, lanes.shape());
    const Value row = lane.vector({&a, as.then(rows), along_a});
    return lane.finish(
        lane.times(row, lane.matrix({&b, bs.then(View(Extents(rows.shape().size(), 1))), along_b, columns})),
        lanes.then(columns).shape());
  };
  return {"matmul", {"A", "B"}, 2, {{"transpose_b", false}}, problem_for};
}

}  // namespace ulplab::judge
