#include "python/native/dlpack.hpp"

#include "kernels/device/device.hpp"
#include "lab/failure.hpp"
#include "lab/names.hpp"

namespace ulplab::python {
namespace {

constexpr auto unused_capsule = "dltensor";

// DLDeviceType and DLDataTypeCode.
constexpr int on_cpu = 1;
constexpr int on_cuda = 2;
constexpr int in_pinned_memory = 3;
constexpr int in_managed_memory = 13;
constexpr unsigned char ieee_float = 2;
constexpr unsigned char brain_float = 4;

// The layout of DLManagedTensor.
struct Managed {
  void* data;
  int device_type;
  int device_index;
  int rank;
  unsigned char code;
  unsigned char bits;
  u16 lanes;
  i64* shape;
  i64* strides;
  u64 byte_offset;
  void* context;
  void (*deleter)(Managed*);
};

struct Exported {
  Managed managed{};
  i64 extent = 0;
  i64 stride = 1;
  std::shared_ptr<const void> owner;
};

// Whoever takes the tensor renames the capsule, and calls the deleter itself.
void drop_if_unused(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, unused_capsule) == 0) return;
  auto* const managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule, unused_capsule));
  managed->deleter(managed);
}

}  // namespace

Json layout_in(PyObject* capsule) {
  const auto* const managed = static_cast<const Managed*>(PyCapsule_GetPointer(capsule, unused_capsule));
  if (managed == nullptr) throw Raised();
  const int type = managed->device_type;
  const bool gpu = type == on_cuda || type == in_managed_memory;
  if (!gpu && type != on_cpu && type != in_pinned_memory)
    throw InputError("it is neither in the host's memory nor on an NVIDIA GPU");
  const auto list = [&](const i64* values) {
    return values == nullptr ? std::vector<i64>() : std::vector(values, values + managed->rank);
  };
  return {{"data", reinterpret_cast<uintptr_t>(managed->data) + managed->byte_offset},
          {"shape", list(managed->shape)},
          {"strides", list(managed->strides)},
          {"gpu", gpu ? Json(managed->device_index) : Json()}};
}

Tensor tensor_of(const Json& layout) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it is how NumPy gives an address.
  const void* const data = reinterpret_cast<const void*>(layout.at("data").get<uintptr_t>());
  const Stored stored = stored_named(layout.at("format").get<std::string>());
  Tensor tensor{.data = data,
                .format = stored.format,
                .shape = layout.at("shape"),
                .strides = layout.at("strides"),
                .gpu = layout.at("gpu").is_null() ? std::nullopt : std::optional<int>(layout["gpu"])};
  if (stored.format.bits() >= 8) return tensor;
  try {
    tensor = on_host(tensor);
    if (!stored.packed) check_codes(tensor);
    return stored.packed ? unpacked(tensor, layout.at("packed_axis")) : tensor;
  } catch (const InputError& error) {
    throw InputError("{} cannot be read: {}", layout.value("name", ""), error.what());
  }
}

Object capsule_of(const Tensor& tensor) {
  auto exported =
      std::make_unique<Exported>(Exported{.extent = static_cast<i64>(tensor.size()), .owner = tensor.owner});
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): a sweep's inputs are the callable's to change.
  exported->managed = {.data = const_cast<void*>(tensor.data),
                       .device_type = tensor.gpu ? on_cuda : on_cpu,
                       .device_index = tensor.gpu.value_or(0),
                       .rank = 1,
                       .code = tensor.format == bf16 ? brain_float : ieee_float,
                       .bits = static_cast<unsigned char>(tensor.format.bits()),
                       .lanes = 1,
                       .shape = &exported->extent,
                       .strides = &exported->stride,
                       .context = exported.get(),
                       .deleter = [](Managed* self) { delete static_cast<Exported*>(self->context); }};
  return owned(PyCapsule_New(&exported.release()->managed, unused_capsule, drop_if_unused));
}

}  // namespace ulplab::python
