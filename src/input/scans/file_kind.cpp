#include "input/scans/file_kind.hpp"

#include <algorithm>
#include <filesystem>

#include "codec/damaged_data.hpp"
#include "input/images/image_stack.hpp"
#include "input/stack.hpp"
#include "platform/file.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

FileKind kind_by_suffix(const std::string& path) {
  if (has_fabio_suffix(path)) return FileKind::fabio_image;
  const bool is_foreign = has_suffix(path, ".xz .zst")
                              ? has_image_suffix(std::filesystem::path(path).stem())
                              : has_suffix(without_packing(path), ".dm4 .raw");
  return is_foreign ? FileKind::foreign_image : FileKind::other;
}

FileKind read_kind(const std::string& path) {
  const auto file = std::make_shared<const File>(File::open_input(path));
  if (file->size_bytes() == 0) return FileKind::unknown;
  if (is_hdf5(*file)) return FileKind::hdf5;
  const bool is_npy = has_suffix(without_packing(path), ".npy");
  if (!is_npy) return is_image_file(*file) ? FileKind::image : kind_by_suffix(path);
  // NumPy's files hold curves and tables more often than frames.
  constexpr std::size_t kShortestSide = 7;
  try {
    const Shape shape = open_image_stack(file, {})->info().shape;
    return std::min(shape.rows, shape.columns) >= kShortestSide ? FileKind::image : FileKind::other;
  } catch (const DamagedData&) {
    return FileKind::other;
  }
}

}  // namespace

std::optional<FileKind> kind_by_name(const std::string& path) {
  if (has_hdf5_suffix(path)) return FileKind::hdf5;
  if (has_image_suffix(path)) return FileKind::image;
  if (has_suffix(path, ".mask .msk .partial .new .lock")) return FileKind::other;
  return std::nullopt;
}

FileKind kind_by_content(const std::string& path) {
  try {
    return read_kind(path);
  } catch (const Error&) {
    return FileKind::unknown;
  }
}

}  // namespace ringfold
