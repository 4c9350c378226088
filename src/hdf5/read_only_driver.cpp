#include "hdf5/read_only_driver.hpp"

#include <algorithm>
#include <filesystem>
#include <limits>
#include <type_traits>

#include "hdf5/linked_files.hpp"
#include "hdf5/reading.hpp"
#include "hdf5/watchdog.hpp"
#include "platform/limits.hpp"

namespace ringfold::hdf5 {
namespace {

/// HDF5 takes the address of this for that of a descriptor.
struct Descriptor {
  int number;
  std::shared_ptr<const File>* file;
  Writer writer;
};
static_assert(std::is_standard_layout_v<Descriptor>);

struct OpenFile : H5FD_t {
  std::shared_ptr<const File> file;
  Descriptor descriptor{};
  FileStamp stamp;
  std::size_t read_bytes = 0;
  haddr_t end_of_allocation = 0;
  haddr_t end_of_file = 0;
};

/// What passes between our calls into HDF5 and its calls back into the driver.
struct Exchange {
  /// A read into this buffer is noted and not carried out.
  const void* probe_buffer = nullptr;
  std::optional<std::uint64_t> probed_offset;
  std::optional<std::string> open_failure;
};

Exchange& exchange() {
  thread_local Exchange state;
  return state;
}

OpenFile& self(H5FD_t* file) { return *static_cast<OpenFile*>(file); }
const OpenFile& self(const H5FD_t* file) { return *static_cast<const OpenFile*>(file); }

H5FD_t* open_file(const char* name, unsigned flags, hid_t /*access*/, haddr_t /*largest_address*/) {
  try {
    note_progress();
    const std::optional<FileStamp> stamp = *name == '/' ? stamp_of(name) : std::nullopt;
    if ((flags & H5F_ACC_RDWR) != 0 || !stamp) {
      push_failure(fmt::format("{} does not exist", name).c_str());
      return nullptr;
    }
    check_not_barred(name, *stamp);
    auto opened = std::make_unique<OpenFile>();
    opened->file = std::make_shared<const File>(File::open_input(name));
    const Writer writer = writer_of(*opened->file);
    if (writer == Writer::alive || (writer == Writer::swmr && (flags & H5F_ACC_SWMR_READ) == 0))
      fail("{}: is open for writing in another program", name);
    opened->descriptor = {opened->file->descriptor(), &opened->file, writer};
    opened->stamp = *stamp;
    opened->stamp.identity = opened->file->identity();
    opened->end_of_file = opened->file->size_bytes();
    return opened.release();
  } catch (const std::exception& error) {
    exchange().open_failure = error.what();
    push_failure(error.what());
    return nullptr;
  }
}

herr_t read_bytes(H5FD_t* file, H5FD_mem_t /*kind*/, hid_t /*transfer*/, haddr_t offset,
                  std::size_t size, void* buffer) {
  if (buffer == exchange().probe_buffer) {
    exchange().probed_offset = offset;
    return 0;
  }
  try {
    OpenFile& opened = self(file);
    note_reading(opened.stamp, opened.read_bytes += size);
    const ByteSpan bytes(static_cast<std::uint8_t*>(buffer), size);
    // HDF5 reads ahead, past the end of the file, and expects zeros there. A file that has shrunk
    // since it was opened must not get them.
    const std::size_t count = opened.file->read_until_end(offset, bytes);
    if (count < size && offset + count < opened.end_of_file) opened.file->read(offset, bytes);
    std::ranges::fill(bytes.subspan(count), 0);
    return 0;
  } catch (const std::exception& error) {
    push_failure(error.what());
    return -1;
  }
}

H5FD_class_t describe_driver() {
  H5FD_class_t driver{};
#if H5_VERSION_GE(1, 13, 2)
  driver.version = H5FD_CLASS_VERSION;
  driver.value = 465;  // 256 to 511 are free for private use.
#endif
  driver.name = "ringfold_read_only";
  driver.maxaddr = std::numeric_limits<std::int64_t>::max();
  driver.fc_degree = H5F_CLOSE_WEAK;
  driver.open = open_file;
  driver.read = read_bytes;
  driver.write = [](H5FD_t*, H5FD_mem_t, hid_t, haddr_t, std::size_t, const void*) { return -1; };
  driver.close = [](H5FD_t* file) {
    delete &self(file);
    return 0;
  };
  // A driver that cannot lock keeps HDF5 from judging the marks of writers, as open_file does.
  driver.cmp = [](const H5FD_t* left, const H5FD_t* right) {
    if (self(left).stamp.identity == self(right).stamp.identity) return 0;
    return self(left).stamp.identity < self(right).stamp.identity ? -1 : 1;
  };
  driver.query = [](const H5FD_t*, unsigned long* flags) {
    // With a POSIX handle, HDF5 also looks for linked files beside the target of a symbolic link.
    *flags = H5FD_FEAT_ACCUMULATE_METADATA | H5FD_FEAT_DATA_SIEVE | H5FD_FEAT_POSIX_COMPAT_HANDLE |
             H5FD_FEAT_SUPPORTS_SWMR_IO;
    return 0;
  };
  driver.get_eoa = [](const H5FD_t* file, H5FD_mem_t) { return self(file).end_of_allocation; };
  driver.set_eoa = [](H5FD_t* file, H5FD_mem_t, haddr_t end) {
    self(file).end_of_allocation = end;
    return 0;
  };
  driver.get_eof = [](const H5FD_t* file, H5FD_mem_t) { return self(file).end_of_file; };
  driver.get_handle = [](H5FD_t* file, hid_t, void** handle) {
    *handle = &self(file).descriptor;
    return 0;
  };
  return driver;
}

hid_t driver_id() {
  static const H5FD_class_t driver = describe_driver();
  static const hid_t id = check(H5FDregister(&driver), "cannot register the HDF5 file driver");
  return id;
}

unsigned flags_to_read(const File& file) {
  return H5F_ACC_RDONLY | (writer_of(file) == Writer::swmr ? H5F_ACC_SWMR_READ : 0);
}

/// By itself, HDF5 opens a linked file as it did the one that names it.
herr_t choose_link_flags(const char* parent, const char* /*group*/, const char* child,
                         const char* /*object*/, unsigned* flags, hid_t /*access*/,
                         void* /*data*/) {
  try {
    if (const auto path = find_linked_file(parent, child, "HDF5_EXT_PREFIX"))
      *flags = flags_to_read(File::open_input(*path));
    return 0;
  } catch (const std::exception& error) {
    exchange().open_failure = error.what();
    push_failure(error.what());
    return -1;
  }
}

const Descriptor& descriptor_of(hid_t object) {
  const Handle file = own(H5Iget_file_id(object), "cannot find an HDF5 object's file");
  void* handle = nullptr;
  check(H5Fget_vfd_handle(file, H5P_DEFAULT, &handle), "cannot find an HDF5 file's descriptor");
  return *static_cast<const Descriptor*>(handle);
}

}  // namespace

void follow_links_to_writers(hid_t access) { H5Pset_elink_cb(access, choose_link_flags, nullptr); }

hid_t link_access() {
  static const hid_t access = [] {
    const hid_t made = H5Pcreate(H5P_LINK_ACCESS);
    follow_links_to_writers(made);
    return made;
  }();
  return access;
}

Handle open_input(const std::string& path) {
  silence_errors();
  const unsigned flags = flags_to_read(File::open_input(path));
  const Handle access = own(H5Pcreate(H5P_FILE_ACCESS), path);
  check(H5Pset_driver(access, driver_id(), nullptr), path);
  take_open_failure();
  Handle file(H5Fopen(std::filesystem::absolute(path).c_str(), flags, access));
  if (file.valid()) return file;
  const std::string reason = last_failure().reason;
  if (const auto failure = take_open_failure()) throw Error(*failure);
  if (reason.find("signature") != std::string::npos) fail("{}: is not an HDF5 file", path);
  fail("{}: cannot be opened as HDF5: {}", path, reason);
}

std::shared_ptr<const File> file_of(hid_t object) { return *descriptor_of(object).file; }

Writer writer_of(hid_t object) { return descriptor_of(object).writer; }

ObjectIdentity identity_of(hid_t object) {
  return {file_of(object)->identity(), header_address(object)};
}

std::optional<ChunkAddress> locate_chunk(hid_t dataset, std::span<const hsize_t> origin) {
  constexpr std::string_view kWhat = "the index of chunks cannot be read";
  note_progress();
  hsize_t size_bytes = 0;
  if (H5Dget_chunk_storage_size(dataset, origin.data(), &size_bytes) < 0) {
    // An absent chunk is an error from the dataset layer; a damaged index, one from below it.
    const Failure failure = last_failure();
    if (failure.origin != H5E_DATASET) fail("{}: {}", kWhat, failure.reason);
    return std::nullopt;
  }
  if (size_bytes == 0) return std::nullopt;
  if (size_bytes > limits::kChunkBytes) {
    fail("the chunk claims {} bytes, and the limit is {}", size_bytes, limits::kChunkBytes);
  }

  // Nothing is written to it, so it takes addresses but no memory.
  thread_local Bytes buffer;
  if (buffer.size() < size_bytes) buffer = Bytes(size_bytes);
  Exchange& state = exchange();
  state.probe_buffer = buffer.data();
  state.probed_offset.reset();
  std::uint32_t skipped = 0;
  const herr_t status = read_stored_chunk(dataset, origin, skipped, buffer);
  state.probe_buffer = nullptr;
  check(status, kWhat);
  if (!state.probed_offset) fail("this HDF5 library does not reveal where chunks lie");
  return ChunkAddress{*state.probed_offset, size_bytes, skipped};
}

std::optional<std::string> take_open_failure() {
  return std::exchange(exchange().open_failure, {});
}

}  // namespace ringfold::hdf5
