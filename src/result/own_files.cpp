#include "result/own_files.hpp"

#include <cerrno>
#include <vector>

#include "hdf5/read_only_driver.hpp"
#include "hdf5/reading.hpp"
#include "platform/file.hpp"
#include "platform/file_error.hpp"
#include "platform/file_stamp.hpp"

namespace ringfold {
namespace {

bool names_ringfold(const std::string& path, const char* field) {
  try {
    return hdf5::read_texts(hdf5::open_input(path), field) == std::vector<std::string>{"ringfold"};
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

bool is_result_file(const std::string& path) {
  // The root's attributes are written first, so their names lie near the start.
  constexpr std::size_t kHeadBytes = std::size_t{16} << 10;
  try {
    const std::string head = File::open_input(path).read_text(0, kHeadBytes);
    return head.starts_with("\x89HDF") && head.find("ringfold_format") != std::string::npos;
  } catch (const Error&) {
    return false;
  }
}

bool may_replace(const std::string& path, OutputKind kind) {
  if (!name_is_taken(path)) return true;
  const std::optional<FileStamp> stamp = stamp_of(path);
  if (!stamp) return false;
  if (stamp->size_bytes == 0 || is_result_file(path)) return true;
  if (kind == OutputKind::result) return false;
  return names_ringfold(path, kind == OutputKind::compressed_stack ? "/entry/compression/program"
                                                                   : "/entry/simulation/program");
}

void check_may_replace(const std::string& path, OutputKind kind) {
  if (may_replace(path, kind)) return;
  throw FileError(EEXIST, path +
                              ": exists already, and is no earlier output of this command, so "
                              "--overwrite does not replace it; choose another output");
}

}  // namespace ringfold
