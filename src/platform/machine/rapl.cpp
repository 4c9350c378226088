// The RAPL counters of Intel and AMD processors, as Linux shows them.
#include <cstdint>
#include <filesystem>
#include <utility>
#include <vector>

#include "platform/fail.hpp"
#include "platform/file.hpp"
#include "platform/machine/energy_counter.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

namespace fs = std::filesystem;

std::string read_word(const fs::path& path) {
  return std::string(trim(File::open_input(path).read_text(0, 64)));
}

std::uint64_t read_microjoules(const fs::path& path) {
  const std::string word = read_word(path);
  if (const auto number = parse_number<std::uint64_t>(word)) return *number;
  fail("{}: holds '{}', which is not a count", path.string(), excerpt(word));
}

class Rapl final : public EnergyCounter {
 public:
  explicit Rapl(const std::string& folder) {
    std::error_code failure;
    for (fs::directory_iterator entry(folder, failure);
         !failure && entry != fs::directory_iterator(); entry.increment(failure)) {
      // "intel-rapl-mmio:0" shows a package again.
      if (entry->path().filename().string().starts_with("intel-rapl:")) consider(entry->path());
    }
    if (!has_package_) fail("{} has no RAPL counter for a processor", folder);
  }

  double joules() override {
    for (Zone& zone : zones_) {
      const std::uint64_t now = read_microjoules(zone.counter);
      const std::uint64_t last = std::exchange(zone.last_microjoules, now);
      if (now < last && last > zone.range_microjoules)
        fail("{}: ran beyond its range", zone.counter.string());
      microjoules_ += now >= last ? now - last : zone.range_microjoules - last + now;
    }
    return static_cast<double>(microjoules_) / 1e6;
  }

  [[nodiscard]] std::string includes() const override {
    return fmt::format("RAPL: all processors {} their memory, with idle power and other programs",
                       has_memory_ ? "and" : "but not");
  }

 private:
  struct Zone {
    fs::path counter;
    std::uint64_t range_microjoules;
    std::uint64_t last_microjoules;
  };

  /// "core" and "uncore" are parts of a package, and "psys" holds the packages.
  void consider(const fs::path& zone) {
    const std::string name = read_word(zone / "name");
    if (name != "dram" && !name.starts_with("package")) return;
    (name == "dram" ? has_memory_ : has_package_) = true;
    const fs::path counter = zone / "energy_uj";
    zones_.push_back(
        {counter, read_microjoules(zone / "max_energy_range_uj"), read_microjoules(counter)});
  }

  std::vector<Zone> zones_;
  bool has_package_ = false;
  bool has_memory_ = false;
  std::uint64_t microjoules_ = 0;
};

}  // namespace

std::unique_ptr<EnergyCounter> open_rapl(const std::string& powercap_folder) {
  return std::make_unique<Rapl>(powercap_folder);
}

}  // namespace ringfold
