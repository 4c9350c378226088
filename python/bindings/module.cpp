// The module, its exceptions, and its way of running without the GIL.
#include <hdf5.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "binding.hpp"
#include "input/images/fabio.hpp"
#include "platform/file_error.hpp"
#include "platform/interruption.hpp"
#include "platform/no_pixels.hpp"
#include "ringfold/version.hpp"

namespace ringfold::python {
namespace {

const char* class_name_of(const Error& error) {
  if (dynamic_cast<const UsageError*>(&error) != nullptr) return "UsageError";
  return dynamic_cast<const NoPixels*>(&error) != nullptr ? "NoPixelsError" : "Error";
}

/// The package makes the exception, so that its classes are plain Python.
void raise(const Error& error) {
  const auto* file_error = dynamic_cast<const FileError*>(&error);
  const nb::object exception =
      nb::module_::import_("ringfold._errors")
          .attr("from_native")(std::string(error.what()), class_name_of(error),
                               file_error != nullptr ? file_error->code() : 0);
  PyErr_SetObject(exception.type().ptr(), exception.ptr());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    raise(error);
  }
}

}  // namespace

void NativeCall::run(const std::function<void()>& work) {
  try {
    const nb::gil_scoped_release release;
    const InterruptionScope scope([this] { return should_stop(); });
    work();
  } catch (const Interrupted&) {
    if (!raised_) throw;
  }
  if (raised_) std::rethrow_exception(raised_);
}

bool NativeCall::should_stop() {
  hdf5::let_forks_pass();
  // Taking the GIL can mean a wait, and only the main thread runs signal handlers.
  constexpr double kIntervalSeconds = 0.05;
  if (since_asked_.seconds() >= kIntervalSeconds) {
    if (::syscall(SYS_gettid) == ::getpid()) {
      call_back([] {
        if (PyErr_CheckSignals() != 0) throw nb::python_error();
      });
    }
    since_asked_ = {};
  }
  return raised_ != nullptr;
}

void NativeCall::call_back(const std::function<void()>& function) {
  if (raised_) return;
  // The function may fork, or wait for a thread that does.
  const hdf5::OutsideLibrary outside;
  const nb::gil_scoped_acquire acquire;
  try {
    function();
  } catch (const nb::python_error&) {
    raised_ = std::current_exception();
  }
}

}  // namespace ringfold::python

NB_MODULE(_core, module) {
  using namespace ringfold::python;
  // HDF5's clean-up at exit crashes on a file that a full disk kept it from closing.
  H5dont_atexit();
  // Other libraries may hold our arrays until after the interpreter has gone.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  module.attr("version") = std::string(ringfold::version());
  module.def("begin_fork", ringfold::hdf5::begin_fork, nb::call_guard<nb::gil_scoped_release>());
  module.def("end_fork", ringfold::hdf5::end_fork);
  module.def("set_fabio_reader", ringfold::set_fabio_reader);
  bind_arrays(module);
  bind_geometry(module);
  bind_reports(module);
  bind_job(module);
  bind_dealer(module);
  bind_integrator(module);
  bind_stack(module);
  bind_result_file(module);
}
