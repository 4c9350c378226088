#include "export/binary_formats.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "hdf5/read_only_driver.hpp"
#include "hdf5/reading.hpp"
#include "input/images/formats.hpp"
#include "input/stack.hpp"

namespace ringfold {
namespace {

bool ascends_evenly(const std::vector<double>& x) {
  if (x.size() == 1) return std::isfinite(x.front());
  const double step = (x.back() - x.front()) / static_cast<double>(x.size() - 1);
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (!(std::abs(x[i] - x.front() - step * static_cast<double>(i)) < 1e-3 * step)) return false;
  }
  return true;
}

}  // namespace

std::span<const BinaryFormat> binary_formats() {
  constexpr std::string_view kHdf5 = ".h5 .hdf5 .hdf .nxs";
  static constexpr auto kFormats = std::to_array<BinaryFormat>({
      {"cansas", kHdf5, false, "q_A^-1", "q_nm^-1", false, false, write_cansas},
      {"dioptas", ".nxs", false, "2th_deg", "", true, false, write_dioptas_batch},
      {"diffmap", kHdf5, false, "", "", false, true, write_diffraction_map},
      {"tiff", ".tif .tiff", true, "", "", true, false, write_cake_tiff},
      {"edf", ".edf", true, "", "", true, false, write_cake_edf},
  });
  return kFormats;
}

std::optional<std::string> obstacle_to(const BinaryFormat& format, const ExportedOutput& output,
                                       const Unit& unit, const std::vector<double>& x) {
  if (format.holds_cake && output.azimuthal() == nullptr)
    return fmt::format("{} is for cakes, and these are curves; integrate with --npt-azim",
                       format.name);
  if (!format.holds_cake && output.azimuthal() != nullptr)
    return fmt::format("{} is for curves, and these are cakes; write tiff or edf", format.name);
  if (!format.unit.empty() && unit.name != format.unit && unit.name != format.also_unit)
    return fmt::format("{} needs {} as its unit, and not {}", format.name, format.unit, unit.name);
  if (format.needs_even_steps && !ascends_evenly(x)) {
    return fmt::format(
        "{} needs bins of equal width in {}; integrate with --unit {}, and without "
        "--log-bins or --edges",
        format.name, unit.name, unit.name);
  }
  if (!format.needs_map) return std::nullopt;
  if (output.scan().shape.size() != 2)
    return fmt::format("{} needs a scan of two axes; integrate with --map", format.name);
  if (!std::ranges::is_sorted(x) ||
      !std::ranges::all_of(x, [](double own) { return std::isfinite(own); }))
    return fmt::format("{} needs an axis that ascends; integrate with --unit {}", format.name,
                       unit.name);
  return std::nullopt;
}

bool is_exported_binary(const std::string& path) {
  try {
    const File file = File::open_input(path);
    if (is_hdf5(file)) {
      return hdf5::read_text_attribute(hdf5::open_input(path), "creator") ==
             std::vector<std::string>{kExportCreator};
    }
    return format_of(file) != nullptr &&
           open_stack({path, std::nullopt}, {})->header(0).text_of("creator") == kExportCreator;
  } catch (const Error&) {
    return false;
  }
}

hdf5::Node create_exported_file(const std::string& path) {
  hdf5::Node file = hdf5::Node::create_file(path);
  file.attribute("NX_class", "NXroot").attribute("creator", kExportCreator);
  return file;
}

void write_curve(const hdf5::Node& array, std::vector<hsize_t> before,
                 std::span<const double> values) {
  hdf5::Extent count(before.size(), 1);
  count.push_back(values.size());
  before.push_back(0);
  const hdf5::Handle space(H5Dget_space(array.id()));
  H5Sselect_hyperslab(space, H5S_SELECT_SET, before.data(), nullptr, count.data(), nullptr);
  const std::vector<float> narrow(values.begin(), values.end());
  hdf5::check(H5Dwrite(array.id(), H5T_NATIVE_FLOAT, hdf5::make_space(count), space, H5P_DEFAULT,
                       narrow.data()),
              array.failure_prefix());
}

}  // namespace ringfold
