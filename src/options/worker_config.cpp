#include "options/worker_config.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <limits>

#include "base/file.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "engine/error_model.hpp"
#include "geometry/unit.hpp"
#include "options/config_items.hpp"
#include "plan/splitting.hpp"

namespace ringfold {
namespace {

using nlohmann::json;

constexpr int kNewestVersion = 5;
constexpr std::string_view kUnsupported = "is not supported";

/// The items that describe a geometry, as the text of a PONI file. Empty if they place no detector.
std::string geometry_text(ConfigItems& items) {
  std::string lines;
  for (const char* key :
       {"poni_version", "dist", "poni1", "poni2", "rot1", "rot2", "rot3", "wavelength"}) {
    if (const auto value = items.number(key)) lines += fmt::format("{}: {}\n", key, *value);
  }
  if (const auto value = items.number("pixel1")) lines += fmt::format("pixelsize1: {}\n", *value);
  if (const auto value = items.number("pixel2")) lines += fmt::format("pixelsize2: {}\n", *value);
  if (const auto value = items.boolean("parallax")) lines += fmt::format("parallax: {}\n", *value);
  for (const char* key : {"detector", "splinefile", "detector_config"}) {
    const json* value = items.find(key);
    if (value == nullptr) continue;
    std::string text = value->is_string() ? value->get<std::string>() : value->dump();
    std::ranges::replace_if(
        text, [](char letter) { return letter == '\n' || letter == '\r'; }, ' ');
    lines += fmt::format("{}: {}\n", key, text);
  }
  return items.find("dist") != nullptr || items.find("poni1") != nullptr ? lines : "";
}

class Reader {
 public:
  Reader(const std::string& path, const JobOptions& flags)
      : path_(path),
        flags_(flags),
        items_(parse_json_object(decode_text(read_text_file(path, "a configuration")), path),
               path) {}

  WorkerConfig read() {
    version_ = items_.whole_number("version", 1, std::numeric_limits<int>::max()).value_or(1);
    if (version_ > kNewestVersion)
      items_.refuse("version", fmt::format("{} (the newest is {})", kUnsupported, kNewestVersion));
    read_geometry();
    read_binning();
    read_error_model();
    read_corrections();
    read_masking();
    note_unsupported();
    // These choose nothing that changes a 1D result.
    for (const char* key :
         {"application", "shape", "opencl_device", "do_opencl", "chi_discontinuity_at_0"})
      items_.find(key);

    std::ranges::copy(items_.unknown_keys(), std::back_inserter(unknown_));
    const std::string unknown =
        fmt::format("these keys are unknown and have no effect: {}", fmt::join(unknown_, ", "));
    // Another program's dialect is a better explanation than any one of its items.
    if (!flags_.poni && flags_.geometries.empty() && !config_.options.poni &&
        config_.poni_text.empty()) {
      fail("{}: holds no geometry, and there is no --poni{}", path_,
           unknown_.empty() ? "" : "; " + unknown);
    }
    if (unsupported_) items_.refuse(*unsupported_, kUnsupported);
    if (!unknown_.empty()) config_.warnings.push_back(path_ + ": " + unknown);
    return config_;
  }

 private:
  /// Whether `key` is set and in force. Before version 5, a false switch cancels it.
  bool in_force(const std::string& key, const char* switch_key) {
    const bool switched_off = items_.boolean(switch_key) == false;
    if (items_.find(key) == nullptr) return false;
    if (switched_off && version_ == kNewestVersion) {
      config_.warnings.push_back(
          fmt::format("{}: {} applies although {} is false: version 5 has no switches", path_, key,
                      switch_key));
    }
    return !switched_off || version_ == kNewestVersion;
  }

  template <class Table>
  std::string supported(const Table& table, const std::string& key, const std::string& name) {
    for (const auto& row : table) {
      if (to_lower(row.name) == to_lower(name)) return std::string(row.name);
    }
    items_.refuse(key, fmt::format("{}; choose from {}", kUnsupported, list_names(table)));
  }

  void read_geometry() {
    config_.poni_text = geometry_text(items_);
    const json* poni = items_.find("poni");
    if (poni == nullptr) return;
    if (poni->is_object()) {
      ConfigItems nested(*poni, path_);
      config_.poni_text = geometry_text(nested);
      for (const std::string& key : nested.unknown_keys()) unknown_.push_back("poni/" + key);
    } else if (config_.poni_text.empty()) {
      // pyFAI's own program copies the file's values beside its name, and those count.
      config_.options.poni = single_path("poni");
    }
  }

  std::optional<std::string> single_path(const std::string& key) {
    const std::vector<std::string> paths = items_.paths(key);
    if (paths.size() > 1) items_.refuse(key, "names several files");
    return paths.empty() ? std::nullopt : std::optional(paths.front());
  }

  void read_binning() {
    config_.options.npt = items_.whole_number("nbpt_rad", 1, limits::kBins);
    if (const auto unit = items_.text("unit"); unit && !flags_.unit)
      config_.options.unit = supported(kUnits, "unit", *unit);
    const json* method = items_.find("method");
    if (flags_.split) return;
    // pyFAI's default, where ours is full splitting.
    std::string split = "bbox";
    if (method != nullptr && method->is_array() && method->front().is_string()) {
      if (method->front() != "*") split = trim(method->front().get_ref<const std::string&>());
    } else if (method != nullptr) {
      // Names such as "full_csr", "nosplit_csr_ocl" and "splitpixel".
      const std::string name = to_lower(items_.text("method").value_or(""));
      const auto mentions = [&](const char* word) { return name.find(word) != std::string::npos; };
      if (mentions("no") || name == "numpy" || name == "cython" || name == "opencl") split = "no";
      if (mentions("full") || mentions("pixel")) split = "full";
    }
    config_.options.split = supported(kSplits, "method", split);
  }

  void read_error_model() {
    const bool old_poisson = items_.boolean("do_poisson").value_or(false);
    const json* value = items_.find("error_model");
    if (flags_.error_model) return;
    std::string name = old_poisson ? "poisson" : "no";
    if (value != nullptr && value->is_number()) {
      constexpr std::array kByNumber{"no", "variance", "poisson", "azimuthal", "hybrid"};
      name = kByNumber.at(
          static_cast<std::size_t>(items_.whole_number("error_model", 0, 4).value_or(0)));
    } else if (value != nullptr) {
      name = to_lower(items_.text("error_model").value_or(""));
    }
    // pyFAI takes any beginning of a name.
    for (const auto& model : kErrorModels) {
      if (model.name.starts_with(name)) name = model.name;
    }
    // Left unset, it gives way to the model that clipping or a variance image implies.
    if (name != "none") config_.options.error_model = supported(kErrorModels, "error_model", name);
  }

  void read_polarization() {
    std::string key = items_.spelling({"polarization_description", "polarization_factor"});
    json parts{{"polarization_factor", nullptr}, {"polarization_offset", nullptr}};
    for (const char* part : {"polarization_factor", "polarization_offset"}) {
      if (const json* value = items_.find(part)) parts[part] = *value;
    }
    if (const json* pair = items_.find("polarization_description")) {
      if (!pair->is_array() || pair->size() != 2)
        items_.refuse(key, "is not a factor and an offset");
      parts = {{"polarization_factor", pair->front()}, {"polarization_offset", pair->back()}};
    }
    if (!in_force(key, "do_polarization") || flags_.polarization) return;
    ConfigItems polarization(parts, path_);
    const std::optional<double> factor = polarization.number("polarization_factor");
    if (!factor) return;
    if (std::abs(*factor) > 1) polarization.refuse("polarization_factor", "is not from -1 to 1");
    if (polarization.number("polarization_offset").value_or(0) != 0)
      polarization.refuse("polarization_offset", kUnsupported);
    config_.options.polarization = factor;
  }

  void read_corrections() {
    read_polarization();
    const std::string solid_angle = items_.spelling({"correct_solid_angle", "do_solid_angle"});
    config_.options.no_solid_angle = items_.boolean(solid_angle) == false;
    if (config_.options.no_solid_angle && solid_angle == "do_solid_angle") {
      config_.warnings.push_back(path_ +
                                 ": do_solid_angle is false, so there is no such correction; pyFAI "
                                 "2026.9.0 would apply it anyway");
    }
    const std::string flat = items_.spelling({"flat_field", "flat_field_image"});
    if (in_force(flat, "do_flat")) config_.flats = items_.paths(flat, version_ == 1);
    const std::string dark = items_.spelling({"dark_current", "dark_current_image"});
    if (in_force(dark, "do_dark")) config_.darks = items_.paths(dark, version_ == 1);
  }

  void read_masking() {
    const std::string mask = items_.spelling({"mask_file", "mask_image"});
    if (in_force(mask, "do_mask")) config_.options.mask = single_path(mask);
    const std::string dummy = items_.spelling({"val_dummy", "dummy"});
    const std::optional<double> delta = items_.number("delta_dummy");
    // The file's tolerance belongs to the file's dummy.
    if (!in_force(dummy, "do_dummy") || flags_.dummy) return;
    if (delta && *delta < 0) items_.refuse("delta_dummy", "is negative");
    config_.options.dummy = items_.number(dummy);
    config_.options.delta_dummy = delta;
  }

  void note_unsupported() {
    const auto note = [&](const std::string& key, bool asked_for) {
      if (asked_for && !unsupported_) unsupported_ = key;
    };
    note("nbpt_azim", in_force("nbpt_azim", "do_2d") && items_.number("nbpt_azim") > 1.0);
    for (const std::string range : {"radial_range", "azimuth_range", "azimuthal_range"}) {
      const char* switch_key = range == "radial_range" ? "do_radial_range" : "do_azimuthal_range";
      const json* limits = items_.find(range);
      note(range, limits != nullptr && *limits != json::array({nullptr, nullptr}));
      for (const char* end : {"_min", "_max"}) note(range + end, in_force(range + end, switch_key));
    }
    note("normalization_factor", items_.number("normalization_factor").value_or(1) != 1);
    note("monitor_name", items_.find("monitor_name") != nullptr);
    note("integrator_class",
         to_lower(items_.text("integrator_class").value_or("AzimuthalIntegrator")) !=
             "azimuthalintegrator");
    const std::string method = items_.spelling({"integrator_method", "integrator_name"});
    const std::string name = to_lower(items_.text(method).value_or("integrate"));
    note(method, name != "integrate" && !name.starts_with("integrate1d"));
    note("extra_options", items_.find("extra_options") != nullptr);
  }

  const std::string& path_;
  const JobOptions& flags_;
  ConfigItems items_;
  int version_ = 1;
  WorkerConfig config_;
  std::vector<std::string> unknown_;
  /// The first key that asks for something that ringfold cannot do.
  std::optional<std::string> unsupported_;
};

}  // namespace

WorkerConfig read_worker_config(const std::string& path, const JobOptions& flags) {
  return Reader(path, flags).read();
}

}  // namespace ringfold
