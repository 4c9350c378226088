// Frames from files into arrays.
#include <memory>
#include <mutex>

#include "binding.hpp"
#include "hdf5/handle.hpp"
#include "platform/machine/topology.hpp"
#include "source/rehearsals.hpp"
#include "source/stack_reader.hpp"

namespace ringfold::python {
namespace {

/// Gives the threads their turns at a reader.
class SharedReader {
 public:
  SharedReader(const std::vector<std::string>& inputs, std::optional<std::size_t> channel,
               std::optional<std::size_t> threads) {
    in_turn([&] {
      rehearse_inputs(inputs, channel);
      reader_ = std::make_unique<StackReader>(
          inputs, channel, threads ? *threads : detect_topology().default_workers());
    });
  }
  SharedReader(const SharedReader&) = delete;
  SharedReader& operator=(const SharedReader&) = delete;
  ~SharedReader() {
    const nb::gil_scoped_release release;
    hdf5::discard(std::move(reader_));
  }

  [[nodiscard]] Facts describe() const {
    const FrameSet& frames = reader_->frames();
    const auto [rows, columns] = frames.shape();
    nb::dict facts;
    facts["name"] = frames.inputs().front().title();
    facts["shape"] = nb::make_tuple(frames.size(), rows, columns);
    facts["type"] = std::string(name_of(reader_->type()));
    facts["warnings"] = frames.warnings();
    facts["mask"] = frames.mask().empty()
                        ? nb::object(nb::none())
                        : numpy_array(frames.mask(), PixelType::uint8, {rows, columns});
    return facts;
  }

  /// `device` is null for the host's memory.
  void read(const std::vector<std::size_t>& indices, std::uintptr_t address,
            gpu::ArrayDevice* device) {
    auto* target = pointer_at<std::uint8_t>(address);
    in_turn([&] {
      device != nullptr ? reader_->read_on_gpu(indices, target, *device)
                        : reader_->read(indices, target);
    });
  }

 private:
  void in_turn(const std::function<void()>& work) {
    without_gil([&] {
      const std::scoped_lock lock(mutex_);
      const hdf5::Turn turn;
      hdf5::silence_errors();
      work();
    });
  }

  std::mutex mutex_;
  std::unique_ptr<StackReader> reader_;
};

}  // namespace

void bind_stack(nb::module_& module) {
  nb::class_<SharedReader>(module, "Reader")
      .def(nb::init<const std::vector<std::string>&, std::optional<std::size_t>,
                    std::optional<std::size_t>>())
      .def("describe", &SharedReader::describe)
      .def("read", &SharedReader::read, nb::arg(), nb::arg(), nb::arg().none());
}

}  // namespace ringfold::python
