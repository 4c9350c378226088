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

bool has_image_suffix(const std::string& path) { return has_suffix(path, ".tif .tiff .edf .cbf"); }

bool has_foreign_suffix(const std::string& path) {
  if (has_suffix(path, ".gz .bz2 .xz .zst"))
    return has_image_suffix(std::filesystem::path(path).stem());
  return has_suffix(
      path,
      ".img .smv .osc .sfrm .gfrm .ge .ge1 .ge2 .ge3 .ge4 .ge5 .mar1200 .mar1600 .mar1800 .mar2000 "
      ".mar2300 .mar2400 .mar3000 .mar3450 .mccd .kcd .spe .dm3 .dm4 .mrc .raw .rod_img "
      ".esperanto");
}

FileKind kind_by_content(const std::string& path) {
  const auto file = std::make_shared<const File>(File::open_input(path));
  if (file->size_bytes() == 0) return FileKind::unknown;
  if (is_hdf5(*file)) return FileKind::hdf5;
  if (!is_image_file(*file))
    return has_foreign_suffix(path) ? FileKind::foreign_image : FileKind::other;
  if (!has_suffix(path, ".npy")) return FileKind::image;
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

bool has_hdf5_suffix(const std::string& path) {
  return has_suffix(path, ".h5 .hdf5 .hdf .nxs .nx .cxi");
}

FileKind kind_of_file(const std::string& path) {
  if (has_hdf5_suffix(path)) return FileKind::hdf5;
  if (has_image_suffix(path)) return FileKind::image;
  if (has_suffix(path, ".mask .msk .partial .new .lock")) return FileKind::other;
  try {
    return kind_by_content(path);
  } catch (const Error&) {
    return FileKind::unknown;
  }
}

}  // namespace ringfold
