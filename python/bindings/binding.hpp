// What the bindings of every topic share. `ringfold._core` is private: it trusts the addresses that
// the package gives it, and the package keeps their owners alive.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>
#include <nanobind/typing.h>

#include <cstdint>
#include <exception>
#include <functional>
#include <string>
#include <type_traits>
#include <vector>

#include "hdf5/turns.hpp"
#include "input/frame_array.hpp"
#include "input/image.hpp"
#include "platform/stopwatch.hpp"

/// File names need not be UTF-8, and they turn up in every message.
template <>
struct nanobind::detail::type_caster<std::string> {
  NB_TYPE_CASTER(std::string, const_name("str"))

  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    const object encoded = steal(PyUnicode_EncodeFSDefault(source.ptr()));
    if (!encoded.is_valid()) {
      PyErr_Clear();
      return false;
    }
    const auto text = borrow<bytes>(encoded);
    value.assign(text.c_str(), text.size());
    return true;
  }

  static handle from_cpp(const std::string& text, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    return PyUnicode_DecodeFSDefaultAndSize(text.data(), static_cast<Py_ssize_t>(text.size()));
  }
};

namespace ringfold::python {

namespace nb = nanobind;

/// These two give the generated stubs the types that the package's type checker needs.
class NumpyArray : public nb::object {
  static bool is_any(nb::handle /*value*/) { return true; }
  NB_OBJECT_DEFAULT(NumpyArray, object, "numpy.typing.NDArray[typing.Any]", is_any)
};
using Facts = nb::typed<nb::dict, nb::str, nb::any>;

void bind_arrays(nb::module_& module);
void bind_geometry(nb::module_& module);
void bind_reports(nb::module_& module);
void bind_job(nb::module_& module);
void bind_dealer(nb::module_& module);
void bind_integrator(nb::module_& module);
void bind_stack(nb::module_& module);
void bind_result_file(nb::module_& module);

/// Runs work without the GIL, and lets Ctrl-C end it.
class NativeCall {
 public:
  /// Raises what a signal handler or a callback raised meanwhile, once `work` has returned.
  void run(const std::function<void()>& work);

  // The work calls the following on its own thread.

  [[nodiscard]] bool should_stop();
  /// Calls the function with the GIL held. If it raises, the work should stop.
  void call_back(const std::function<void()>& function);

 private:
  Stopwatch since_asked_;
  std::exception_ptr raised_;
};

inline void without_gil(const std::function<void()>& work) { NativeCall().run(work); }

/// Runs work that uses HDF5, without the GIL, and returns what it does.
template <class Work>
auto in_hdf5_turn(Work work) {
  if constexpr (std::is_void_v<decltype(work())>) {
    without_gil([&] {
      const hdf5::Turn turn;
      work();
    });
  } else {
    decltype(work()) result{};
    in_hdf5_turn([&] { result = work(); });
    return result;
  }
}

template <class T>
T* pointer_at(std::uintptr_t address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): that is how Python's array protocols give it.
  return reinterpret_cast<T*>(address);
}

/// Lets dask send an object, as the message that `encode` makes of it.
template <class T>
void make_picklable(nb::class_<T>& bound) {
  bound
      .def("__getstate__",
           [](const T& own) {
             const std::string message = encode(own);
             return nb::bytes(message.data(), message.size());
           })
      .def("__setstate__", [](T* own, const nb::bytes& message) {
        decode(std::string_view(message.c_str(), message.size()), *new (own) T());
      });
}

PixelType pixel_type_named(const std::string& name);

/// Copies the first frame of an array on the host.
Image copy_image(const FrameArray& array);

/// Returns a NumPy array over memory that lives as long as `owner`.
NumpyArray numpy_array(void* data, PixelType type, const std::vector<std::size_t>& lengths,
                       std::shared_ptr<void> owner);
NumpyArray numpy_array(Image image);

template <class T>
NumpyArray numpy_array(std::vector<T> values, PixelType type,
                       const std::vector<std::size_t>& lengths) {
  const auto owner = std::make_shared<std::vector<T>>(std::move(values));
  return numpy_array(owner->data(), type, lengths, owner);
}

inline NumpyArray numpy_array(const std::vector<double>& values) {
  return numpy_array(values, PixelType::float64, {values.size()});
}

}  // namespace ringfold::python
