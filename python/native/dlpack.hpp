// Tensors in DLPack's capsules.
#pragma once

#include "lab/record.hpp"
#include "lab/tensor.hpp"
#include "python/native/interpreter.hpp"

namespace ulplab::python {

// Where a capsule's values lie: data, shape, strides and gpu. The capsule is not used up, and stays their
// owner.
Json layout_in(PyObject* capsule);

// From such a layout, with its `format`. Packed codes, which lie along its `packed_axis`, are copied.
Tensor tensor_of(const Json& layout);

// Of a list in f64, f32, f16 or bf16. It shares the tensor's owner.
Object capsule_of(const Tensor& tensor);

}  // namespace ulplab::python
