// The groups and arrays of a result, so that reading one needs no h5py.
#include <sys/mman.h>
#include <unistd.h>

#include <functional>
#include <memory>

#include "binding.hpp"
#include "export/result_reader.hpp"
#include "hdf5/read_only_driver.hpp"
#include "hdf5/reading.hpp"
#include "hdf5/types.hpp"

namespace ringfold::python {
namespace {

/// A larger array is mapped, so that a result may exceed the memory.
constexpr std::size_t kMostCopiedBytes = std::size_t{16} << 20;

struct StoredArray {
  void* data = nullptr;
  std::vector<std::size_t> lengths;
  std::shared_ptr<void> owner;
};

/// Writing to the mapping does not reach the file. False if the array does not lie there as it is.
bool map_array(hid_t dataset, PixelType type, std::size_t bytes, StoredArray& array) {
  const haddr_t offset = H5Dget_offset(dataset);
  const std::shared_ptr<const File> file = hdf5::file_of(dataset);
  if (offset == HADDR_UNDEF || offset + bytes > file->size_bytes() ||
      H5Tequal(hdf5::Handle(H5Dget_type(dataset)), hdf5::native_type(type)) <= 0) {
    return false;
  }
  const std::size_t lead = offset % static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  void* start = ::mmap(nullptr, lead + bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE,
                       file->descriptor(), static_cast<off_t>(offset - lead));
  if (start == MAP_FAILED) return false;
  array.owner.reset(start, [size = lead + bytes](void* mapping) { ::munmap(mapping, size); });
  array.data = static_cast<std::uint8_t*>(start) + lead;
  return true;
}

class ResultFile {
 public:
  explicit ResultFile(std::string path) : path_(std::move(path)) {
    in_hdf5_turn([&] { result_ = std::make_unique<StoredResult>(open_result(path_, true)); });
  }

  void close() {
    in_hdf5_turn([&] { result_.reset(); });
  }

  [[nodiscard]] std::vector<std::string> output_names() const {
    std::vector<std::string> names;
    for (const StoredOutput& output : result_->outputs) names.push_back(output.name());
    return names;
  }

  /// Empty if there is no such group.
  [[nodiscard]] std::vector<std::string> members(const std::string& group) const {
    std::vector<std::string> names;
    in_hdf5_turn([&] {
      if (const auto opened = hdf5::try_open(result_->file, group); opened.valid())
        names = hdf5::link_names(opened);
    });
    return names;
  }

  [[nodiscard]] std::vector<std::string> attribute(const std::string& object,
                                                   const std::string& name) const {
    std::vector<std::string> texts;
    in_hdf5_turn([&] {
      texts = hdf5::read_text_attribute(hdf5::try_open(result_->file, object), name.c_str());
    });
    return texts;
  }

  [[nodiscard]] std::optional<double> number_attribute(const std::string& object,
                                                       const std::string& name) const {
    std::optional<double> number;
    in_hdf5_turn([&] {
      number = hdf5::read_number_attribute(hdf5::try_open(result_->file, object), name.c_str());
    });
    return number;
  }

  [[nodiscard]] std::vector<std::size_t> shape(const std::string& name) const {
    std::vector<std::size_t> lengths;
    in_hdf5_turn([&] { lengths = lengths_of(open(name)); });
    return lengths;
  }

  [[nodiscard]] nb::object array(const std::string& name, const std::string& type_name) const {
    const PixelType type = pixel_type_named(type_name);
    StoredArray array;
    in_hdf5_turn([&] {
      const hdf5::Handle dataset = open(name);
      array.lengths = lengths_of(dataset);
      std::size_t bytes = pixel_bytes(type);
      for (const std::size_t length : array.lengths) {
        if (__builtin_mul_overflow(bytes, length, &bytes))
          fail("{}: {} has been altered", path_, name);
      }
      if (bytes > kMostCopiedBytes && map_array(dataset, type, bytes, array)) return;
      const auto copy = std::make_shared<Bytes>(bytes);
      hdf5::check(
          H5Dread(dataset, hdf5::native_type(type), H5S_ALL, H5S_ALL, H5P_DEFAULT, copy->data()),
          fmt::format("{}: cannot read {}", path_, name));
      array.data = copy->data();
      array.owner = copy;
    });
    return numpy_array(array.data, type, array.lengths, array.owner);
  }

 private:
  static std::vector<std::size_t> lengths_of(hid_t dataset) {
    const hdf5::Extent extent = hdf5::extent_of(dataset);
    return {extent.begin(), extent.end()};
  }

  [[nodiscard]] hdf5::Handle open(const std::string& name) const {
    hdf5::Handle dataset = hdf5::try_open(result_->file, name);
    if (!dataset.valid() || H5Iget_type(dataset) != H5I_DATASET)
      fail("{}: is not a whole result of ringfold: its {} is absent", path_, name);
    return dataset;
  }

  std::string path_;
  std::unique_ptr<StoredResult> result_;
};

}  // namespace

void bind_result_file(nb::module_& module) {
  nb::class_<ResultFile>(module, "ResultFile")
      .def(nb::init<std::string>())
      .def("close", &ResultFile::close)
      .def("output_names", &ResultFile::output_names)
      .def("members", &ResultFile::members)
      .def("attribute", &ResultFile::attribute)
      .def("number_attribute", &ResultFile::number_attribute)
      .def("shape", &ResultFile::shape)
      .def("array", &ResultFile::array);
}

}  // namespace ringfold::python
