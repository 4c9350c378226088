#include "job/options/worker_config.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "engine/error_model.hpp"
#include "geometry/unit.hpp"
#include "job/options/checks.hpp"
#include "job/options/config_items.hpp"
#include "job/options/option_table.hpp"
#include "plan/splitting.hpp"
#include "platform/file.hpp"
#include "platform/json.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

using nlohmann::json;

using Range = std::optional<std::array<double, 2>>;

constexpr int kNewestConfigVersion = 5;
constexpr double kDegreesPerRad = 180 / std::numbers::pi;
constexpr std::string_view kUnsupported = "is not supported";

/// Returns the items that describe a geometry as the text of a PONI file, which is empty if they
/// place no detector.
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

class ConfigReader {
 public:
  ConfigReader(const json& object, const std::string& path, const JobOptions& flags)
      : path_(path), flags_(flags), items_(object, path), extra_(items_.object("extra_options")) {}

  WorkerConfig read() {
    version_ = items_.whole_number("version", 1, std::numeric_limits<int>::max()).value_or(1);
    if (version_ > kNewestConfigVersion)
      items_.refuse("version",
                    fmt::format("{} (the newest is {})", kUnsupported, kNewestConfigVersion));
    read_geometry();
    if (is_fiber()) {
      read_fiber_binning();
    } else {
      read_binning();
      read_rejection();
    }
    read_split();
    read_error_model();
    read_corrections();
    read_masking();
    // These choose nothing that changes a result.
    for (const char* key : {"application", "shape", "opencl_device", "do_opencl"}) items_.find(key);
    // pyFAI hands these to the integrator, so one that is passed over may have changed the result.
    for (const std::string& key : extra_.unknown_keys()) {
      if (extra_.find(key) != nullptr && !unsupported_) unsupported_ = "extra_options";
    }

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
    refuse_lost_images();
    if (!unknown_.empty()) config_.warnings.push_back(path_ + ": " + unknown);
    return config_;
  }

 private:
  /// An image under a key of another program would be passed over, and its pixels with it.
  void refuse_lost_images() {
    for (const auto& [word, given] : {std::pair{"mask", flags_.mask.has_value()},
                                      {"dark", flags_.dark.has_value()},
                                      {"flat", flags_.flat.has_value()}}) {
      for (const std::string& key : unknown_) {
        if (given || key.find(word) == std::string::npos) continue;
        const std::size_t slash = key.find('/');
        ConfigItems owner =
            slash == std::string::npos ? items_ : items_.object(key.substr(0, slash));
        const json* value = owner.find(key.substr(slash + 1));
        if (value != nullptr && (value->is_string() || value->is_structured()))
          fail("{}: '{}' is not one of pyFAI's keys, so its {} would be lost; give it with --{}",
               path_, key, word, word);
      }
    }
  }

  /// Tells whether `key` is set and in force. Before version 5, a false switch cancels it.
  bool in_force(const std::string& key, const char* switch_key) {
    const bool switched_off = items_.boolean(switch_key) == false;
    if (items_.find(key) == nullptr) return false;
    if (switched_off && version_ == kNewestConfigVersion) {
      config_.warnings.push_back(
          fmt::format("{}: {} applies although {} is false: version 5 has no switches", path_, key,
                      switch_key));
    }
    return !switched_off || version_ == kNewestConfigVersion;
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

  bool is_fiber() {
    const std::string name =
        to_lower(items_.text("integrator_class").value_or("AzimuthalIntegrator"));
    if (name != "azimuthalintegrator" && name != "fiberintegrator")
      unsupported_ = "integrator_class";
    return name == "fiberintegrator";
  }

  /// Reads a range from the keys for its two ends, or else from a pair. `names` are its spellings.
  Range read_range(std::initializer_list<std::string> names, const char* switch_key) {
    std::array<std::optional<double>, 2> ends;
    std::string last_key;
    ConfigItems* owner = &items_;
    const auto take = [&](ConfigItems& items, const std::string& key, std::size_t end,
                          std::optional<double> value) {
      if (!value) return;
      ends.at(end) = value;
      owner = &items;
      last_key = key;
    };
    for (const std::string& name : names) {
      for (ConfigItems* items : {&extra_, &items_}) {
        const auto pair = items->numbers(name);
        if (!pair.empty() && pair.size() != 2) items->refuse(name, "is not two numbers");
        for (std::size_t end = 0; end < pair.size(); ++end) take(*items, name, end, pair[end]);
      }
      for (const std::size_t end : {0U, 1U}) {
        const std::string key = name + (end == 0 ? "_min" : "_max");
        if (in_force(key, switch_key)) take(items_, key, end, items_.number(key));
      }
    }
    const auto [low, high] = ends;
    if (low && high) return std::array{*low, *high};
    if (low || high) owner->refuse(last_key, "gives only one end of the range");
    return std::nullopt;
  }

  void read_binning() {
    JobOptions& options = config_.options;
    options.npt = items_.whole_number("nbpt_rad", 1, limits::kBins);
    if (in_force("nbpt_azim", "do_2d") && items_.number("nbpt_azim") > 1.0)
      options.npt_azim = items_.whole_number("nbpt_azim", 2, limits::kBins);
    options.radial_range = read_range({"radial_range"}, "do_radial_range");
    options.azimuth_range = read_range({"azimuthal_range", "azimuth_range"}, "do_azimuthal_range");
    // A unit that a flag replaces need not be known, but still says what the range is in.
    options.unit = items_.text("unit");
    if (options.unit && !flags_.unit) options.unit = supported(kUnits, "unit", *options.unit);
    if (!options.unit && options.radial_range) options.unit = "2th_deg";

    if (is_azimuth(options.unit) && options.radial_range) {
      if (options.azimuth_range)
        items_.refuse("unit", "makes radial_range an azimuth range too; give only one of them");
      const double scale = options.unit == "chi_rad" ? kDegreesPerRad : 1;
      options.azimuth_range = {options.radial_range->front() * scale,
                               options.radial_range->back() * scale};
      options.radial_range.reset();
    }
    config_.cut_at_zero = items_.boolean("chi_discontinuity_at_0").value_or(false);
  }

  /// Reads an object with a name and the sample's angles, or just a name.
  std::string fiber_unit(const std::string& key, const std::string& fallback) {
    const json* value = items_.find(key);
    const auto name =
        value != nullptr && value->is_object() ? items_.object(key).text("name") : items_.text(key);
    std::string unit = name.value_or(fallback);
    const auto* const known = std::ranges::find(kUnits, unit, &Unit::name);
    if (known == kUnits.end() || !known->grazing)
      items_.refuse(key, "is not supported; choose qip or qoop, in nm^-1 or A^-1");
    return unit;
  }

  void read_fiber_binning() {
    struct Axis {
      std::string unit;
      int bins;
      Range range;
    };
    const auto read_axis = [&](const std::string& name) {
      constexpr int kPyfaiBins = 1000;
      return Axis{fiber_unit("unit_" + name, "q" + name + "_nm^-1"),
                  items_.whole_number("npt_" + name, 1, limits::kBins).value_or(kPyfaiBins),
                  read_range({name + "_range"}, ("do_" + name + "_range").c_str())};
    };
    Axis first = read_axis("ip");
    Axis second = read_axis("oop");
    const bool profile = items_.boolean("integration_1d").value_or(false);
    if (items_.boolean("vertical_integration").value_or(true) && profile) std::swap(first, second);
    JobOptions& options = config_.options;
    options.unit = first.unit;
    options.npt = first.bins;
    options.radial_range = first.range;
    options.unit_azim = second.unit;
    options.azimuth_range = second.range;
    if (!profile) options.npt_azim = second.bins;

    // pyFAI takes the angles of both axes from this one.
    if (const json* unit = items_.find("unit_ip"); unit != nullptr && unit->is_object()) {
      ConfigItems sample = items_.object("unit_ip");
      const double scale = sample.text("angle_unit") == "deg" ? 1 : kDegreesPerRad;
      options.incident_angle = sample.number("incident_angle").value_or(0) * scale;
      options.tilt_angle = sample.number("tilt_angle").value_or(0) * scale;
      options.sample_orientation = sample.whole_number("sample_orientation", 1, 8);
      sample.find("name");
      for (const std::string& key : sample.unknown_keys()) unknown_.push_back("unit_ip/" + key);
    }
    // pyFAI writes these into a fiber configuration, and does not read them.
    for (const char* key :
         {"nbpt_rad", "nbpt_azim", "unit", "radial_range", "azimuth_range", "do_2d",
          "chi_discontinuity_at_0", "integrator_method", "integrator_name"})
      items_.find(key);
  }

  void read_rejection() {
    JobOptions& options = config_.options;
    const std::string key = items_.spelling({"integrator_method", "integrator_name"});
    const std::string name = to_lower(items_.text(key).value_or("integrate"));
    if (name == "sigma_clip" || name == "sigma_clip_ng") {
      constexpr double kPyfaiThreshold = 5;
      options.sigma_clip = extra_.number("thres").value_or(kPyfaiThreshold);
      options.max_iter = extra_.whole_number("max_iter", 1, std::numeric_limits<int>::max());
    } else if (name == "medfilt1d_ng") {
      for (const std::optional<double> percent : extra_.numbers("percentile")) {
        if (!percent) extra_.refuse("percentile", "is not one number or two");
        options.percentile.push_back(*percent);
      }
      if (options.percentile.empty()) options.percentile = {50};
      std::ranges::sort(options.percentile);
    } else if (name != "integrate" && !name.starts_with("integrate1d") &&
               !name.starts_with("integrate2d")) {
      if (!flags_.sigma_clip && flags_.percentile.empty() && !unsupported_) unsupported_ = key;
      for (const char* replaced : {"thres", "max_iter", "percentile"}) extra_.find(replaced);
    }
  }

  void read_split() {
    const json* method = items_.find("method");
    if (flags_.split) return;
    // Given no method at all, pyFAI's worker splits fully, unless it has upgraded an early version.
    std::string split = method == nullptr && version_ >= 3 ? "full" : "bbox";
    if (method != nullptr && method->is_structured()) {
      // With four or five items, the number of dimensions comes first.
      const json part =
          method->is_object()
              ? method->value("split", json())
              : method->at(method->size() > 3 && !method->front().is_string() ? 1 : 0);
      if (!part.is_string() && !part.is_null()) items_.refuse("method", "names no splitting");
      if (part.is_string() && part != "*") split = trim(part.get_ref<const std::string&>());
    } else if (method != nullptr) {
      // The method is a name such as "full_csr", "nosplit_csr_ocl" or "splitpixel".
      const std::string name = to_lower(items_.text("method").value_or(""));
      const auto mentions = [&](const char* word) { return name.find(word) != std::string::npos; };
      if (mentions("no") || name == "numpy" || name == "cython" || name == "opencl") split = "no";
      if (mentions("full") || mentions("pixel")) split = "full";
    }
    config_.options.split = supported(kSplits, "method", split);
  }

  static std::string error_model_in(ConfigItems& items, const std::string& fallback) {
    const json* value = items.find("error_model");
    if (value == nullptr) return fallback;
    constexpr std::array<std::string_view, 5> kPyfaiModels{"none", "variance", "poisson",
                                                           "azimuthal", "hybrid"};
    if (value->is_number()) {
      return std::string(kPyfaiModels.at(
          static_cast<std::size_t>(items.whole_number("error_model", 0, 4).value_or(0))));
    }
    std::string name = to_lower(items.text("error_model").value_or(""));
    // pyFAI takes any beginning of a name.
    for (const std::string_view model : kPyfaiModels) {
      if (model.starts_with(name)) return std::string(model);
    }
    return name;
  }

  void read_error_model() {
    const bool old_poisson = items_.boolean("do_poisson").value_or(false);
    items_.find("error_model");
    extra_.find("error_model");
    if (flags_.error_model) return;
    std::string name = error_model_in(items_, old_poisson ? "poisson" : "none");
    const bool from_extra = name == "none";
    if (from_extra) name = error_model_in(extra_, name);
    // Left unset, it gives way to the model that clipping or a variance image implies.
    if (name != "none")
      config_.options.error_model =
          supported(kErrorModels, from_extra ? "extra_options" : "error_model", name);
  }

  void read_polarization() {
    const std::string key = items_.spelling({"polarization_description", "polarization_factor"});
    items_.find("polarization_offset");
    if (!in_force(key, "do_polarization")) return;
    // The older key holds a factor, or such a pair.
    std::vector<std::optional<double>> parts = items_.numbers(key);
    if (parts.size() == 1 && key == "polarization_factor")
      parts.push_back(items_.number("polarization_offset"));
    if (parts.size() != 2) items_.refuse(key, "is not a factor and an offset");
    if (!parts.front()) return;
    config_.options.polarization = parts.front();
    const double offset_rad = parts.back().value_or(0);
    if (offset_rad == 0 || flags_.polarization_offset) return;
    config_.options.polarization_offset = offset_rad * kDegreesPerRad;
    config_.warnings.push_back(fmt::format(
        "{}: the polarization offset of {} rad applies; pyFAI 2026.9.0's worker would ignore it",
        path_, offset_rad));
  }

  void read_corrections() {
    read_polarization();
    if (const auto factor = items_.number("normalization_factor"); factor != 1.0)
      config_.options.normalization = factor;
    config_.options.monitor = items_.text("monitor_name");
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
    if (in_force(mask, "do_mask"))
      find_option("mask")->set_values(items_.paths(mask), config_.options);
    const std::string dummy = items_.spelling({"val_dummy", "dummy"});
    const std::optional<double> delta = items_.number("delta_dummy");
    // The file's tolerance belongs to the file's dummy.
    if (!in_force(dummy, "do_dummy") || flags_.dummy) return;
    if (delta && *delta < 0) items_.refuse("delta_dummy", "is negative");
    config_.options.dummy = items_.number(dummy);
    config_.options.delta_dummy = delta;
  }

  const std::string& path_;
  const JobOptions& flags_;
  ConfigItems items_;
  /// These are further arguments of the integrator's method.
  ConfigItems extra_;
  int version_ = 1;
  WorkerConfig config_;
  std::vector<std::string> unknown_;
  /// This is the first key that asks for something that ringfold cannot do.
  std::optional<std::string> unsupported_;
};

}  // namespace

WorkerConfig read_worker_config(const std::string& path, const JobOptions& flags) {
  const json whole = parse_json_object(decode_text(read_text_file(path, "a configuration")), path);
  // pyFAI-diffmap keeps the worker's configuration beside the shape of its map.
  const json* worker = nullptr;
  ConfigItems outer(whole, path);
  if (const json* nested = outer.find("ai"); nested != nullptr && nested->is_object())
    worker = nested;
  WorkerConfig config = ConfigReader(worker != nullptr ? *worker : whole, path, flags).read();
  if (worker != nullptr && !flags.map && outer.find("fast_motor") != nullptr)
    config.warnings.push_back(
        path + ": only its integration is read; --map, --zigzag and --frames lay out the map");
  return config;
}

}  // namespace ringfold
