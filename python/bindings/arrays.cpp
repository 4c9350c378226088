// Arrays on their way in and out, on the host and on a GPU.
#include <nanobind/ndarray.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>

#include "binding.hpp"
#include "engine/cuda/cuda_backend.hpp"
#include "platform/fail.hpp"
#include "run/device.hpp"

namespace ringfold::python {
namespace {

using gpu::ArrayDevice;
using gpu::StreamHandle;
using Lengths = std::vector<std::size_t>;

constexpr int kPixelTypes = static_cast<int>(PixelType::float64) + 1;

nb::dlpack::dtype dlpack_type(PixelType type) {
  return visit_pixel_type(type, []<class T>(T) { return nb::dtype<T>(); });
}

/// The keys are those of the array interfaces, but for the type's name.
Facts describe_tensor(const nb::ndarray<nb::ro>& tensor) {
  nb::dict facts;
  for (int number = 0; number < kPixelTypes; ++number) {
    const auto type = static_cast<PixelType>(number);
    if (dlpack_type(type) == tensor.dtype()) facts["type"] = std::string(name_of(type));
  }
  Lengths lengths;
  std::vector<std::int64_t> strides_bytes;
  for (std::size_t axis = 0; axis < tensor.ndim(); ++axis) {
    lengths.push_back(tensor.shape(axis));
    strides_bytes.push_back(tensor.stride(axis) * static_cast<std::int64_t>(tensor.itemsize()));
  }
  facts["address"] = reinterpret_cast<std::uintptr_t>(tensor.data());
  facts["shape"] = lengths;
  facts["strides"] = strides_bytes;
  facts["owner"] = nb::capsule(new nb::ndarray<nb::ro>(tensor), [](void* held) noexcept {
    delete static_cast<nb::ndarray<nb::ro>*>(held);
  });
  return facts;
}

bool same_bytes(std::uintptr_t first, std::uintptr_t second, std::size_t count) {
  return std::memcmp(pointer_at<void>(first), pointer_at<void>(second), count) == 0;
}

void bind_gpu(nb::module_& module) {
  const nb::call_guard<nb::gil_scoped_release> no_gil;
  nb::class_<ArrayDevice>(module, "Gpu")
      .def(
          "allocate",
          [](ArrayDevice& device, std::size_t bytes, std::optional<StreamHandle> stream) {
            return reinterpret_cast<std::uintptr_t>(device.allocate(bytes, stream));
          },
          no_gil)
      .def(
          "release",
          [](ArrayDevice& device, std::uintptr_t address,
             const std::optional<std::vector<StreamHandle>>& users) {
            device.release(pointer_at<void>(address),
                           users ? std::optional(std::span(*users)) : std::nullopt);
          },
          no_gil)
      .def("order", &ArrayDevice::order, no_gil)
      .def("wait_for", &ArrayDevice::wait_for, no_gil)
      .def(
          "fetch",
          [](ArrayDevice& device, std::uintptr_t from, std::uintptr_t to, std::size_t bytes,
             std::optional<StreamHandle> stream) {
            device.fetch(pointer_at<void>(from), {pointer_at<std::uint8_t>(to), bytes}, stream);
          },
          no_gil);
  module.def(
      "open_gpu",
      [](int number) -> ArrayDevice& {
        const std::string name = describe_gpu(number);
        try {
          return cuda::array_device(number);
        } catch (const Error& error) {
          fail("{} cannot be used: {}", name, error.what());
        }
      },
      nb::rv_policy::reference, no_gil);
  module.def("gpu_holding", [](std::uintptr_t address) {
    return cuda::device_holding(pointer_at<void>(address));
  });
  module.def(
      "gpu_tensor",
      [](std::uintptr_t address, const std::string& type, const Lengths& lengths, int device,
         nb::handle owner) {
        return nb::ndarray<nb::array_api>(pointer_at<void>(address), lengths.size(), lengths.data(),
                                          owner, nullptr, dlpack_type(pixel_type_named(type)),
                                          nb::device::cuda::value, device);
      },
      nb::sig("def gpu_tensor(address: int, type: str, lengths: collections.abc.Sequence[int], "
              "device: int, owner: object, /) -> typing.Any"));
}

}  // namespace

PixelType pixel_type_named(const std::string& name) {
  for (int number = 0; number < kPixelTypes; ++number) {
    if (name_of(static_cast<PixelType>(number)) == name) return static_cast<PixelType>(number);
  }
  fail<UsageError>("arrays of {} are not supported", name);
}

Image copy_image(const FrameArray& array) {
  Image image{array.shape(), array.type, {}};
  const std::uint8_t* pixels = array.plain_frame(0, image.pixels);
  if (array.plain())
    image.pixels.assign(pixels, pixels + image.shape.pixels() * pixel_bytes(image.type));
  return image;
}

NumpyArray numpy_array(void* data, PixelType type, const Lengths& lengths,
                       std::shared_ptr<void> owner) {
  const nb::capsule keeper(new std::shared_ptr<void>(std::move(owner)), [](void* held) noexcept {
    delete static_cast<std::shared_ptr<void>*>(held);
  });
  return nb::borrow<NumpyArray>(nb::cast(nb::ndarray<nb::numpy>(
      data, lengths.size(), lengths.data(), keeper, nullptr, dlpack_type(type))));
}

NumpyArray numpy_array(Image image) {
  const auto owner = std::make_shared<Image>(std::move(image));
  return numpy_array(owner->pixels.data(), owner->type, {owner->shape.rows, owner->shape.columns},
                     owner);
}

void bind_arrays(nb::module_& module) {
  nb::class_<FrameArray>(module, "Frames")
      .def("__init__", [](FrameArray* self, std::uintptr_t address, const std::string& type,
                          bool big_endian, Lengths lengths, std::vector<std::ptrdiff_t> strides) {
        if (lengths.size() < 2 || lengths.size() != strides.size())
          fail<UsageError>("a frame has two axes, but the array has {}", lengths.size());
        new (self) FrameArray{pointer_at<std::uint8_t>(address), pixel_type_named(type), big_endian,
                              std::move(lengths), std::move(strides)};
      });
  module.def("describe_tensor", describe_tensor, nb::arg().noconvert(),
             nb::sig("def describe_tensor(capsule: object, /) -> dict[str, typing.Any]"));
  module.def("same_bytes", same_bytes, nb::call_guard<nb::gil_scoped_release>());
  bind_gpu(module);
}

}  // namespace ringfold::python
