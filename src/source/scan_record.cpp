#include "source/scan_record.hpp"

#include <algorithm>
#include <limits>
#include <set>

#include "platform/arithmetic.hpp"
#include "platform/choice.hpp"
#include "platform/interruption.hpp"
#include "platform/text.hpp"
#include "result/products/pattern_group.hpp"
#include "result/products/scan_motors.hpp"
#include "source/map_finder.hpp"
#include "source/row_counters.hpp"

namespace ringfold {
namespace {

std::vector<std::size_t> shape_of(const Settings& settings, const FrameSet& frames,
                                  const FrameSelection& selection) {
  const std::size_t rows = selection.count() / settings.frames_per_row;
  const Input& first = frames.inputs().front();
  if (const auto& map = settings.options.map) {
    const std::vector shape{static_cast<std::size_t>((*map)[0]),
                            static_cast<std::size_t>((*map)[1])};
    if (shape[0] * shape[1] == rows) return shape;
    fail("{}: --map {} {} has {} points, but the result has {}; --frames chooses which to take",
         first.title(), shape[0], shape[1], shape[0] * shape[1], count_of(rows, "row"));
  }
  const bool one_whole_scan =
      frames.inputs().size() == 1 && rows == frames.size() && selection.step();
  return one_whole_scan ? first.facts->info.scan_shape : std::vector<std::size_t>{};
}

void check_motors(const ScanRecord& scan, const JobOptions& options, const std::string& name) {
  const std::optional<ScanRecord> map = map_of_motors(scan, options.map.has_value());
  if (!map) return;
  if (map->shape == scan.shape) {
    fail("{}: its motors contradict the map, for they run every second line {}; {} --zigzag", name,
         map->zigzag ? "backwards" : "forwards too", map->zigzag ? "add" : "leave out");
  }
  fail("{}: its motors contradict the map, for they move as in --map {} {} {} --zigzag", name,
       map->shape[0], map->shape[1], map->zigzag ? "with" : "without");
}

/// An aborted scan may have room for frames and positions that never came, and zeros in it.
std::vector<Counter> without_absent_rows(std::vector<Counter> counters, FrameSet& frames,
                                         const FrameSelection& selection) {
  const std::size_t rows = counters.front().values.size();
  for (std::size_t row = 0; row < rows; ++row) {
    check_interruption();
    const auto fault = frames.survey(selection.frame_of(row * (selection.count() / rows))).fault;
    if (!fault || fault->status != FrameStatus::missing) continue;
    for (Counter& counter : counters)
      counter.values[row] = std::numeric_limits<double>::quiet_NaN();
  }
  return counters;
}

void take_map_of_motors(ScanRecord& scan, FrameSet& frames, const FrameSelection& selection,
                        std::vector<std::string>& warnings) {
  const std::string name = frames.inputs().front().title();
  std::optional<FoundMap> map = find_map(scan.copied);
  if (!map || map->repeated_rows > 0)
    map = find_map(without_absent_rows(scan.copied, frames, selection));
  if (!map) {
    fail(
        "{}: no two of {} move as the motors of a grid do, with each point measured once; give the "
        "shape as --map SLOW FAST, or choose one map's frames with --frames",
        name, list_names(scan.copied));
  }
  if (map->repeated_rows > 0) {
    warnings.push_back(fmt::format("{}: the map leaves out {} of lines that were scanned again",
                                   name, count_of(map->repeated_rows, "row")));
  }
  if (const auto unplaced = static_cast<std::size_t>(std::ranges::count(map->places, -1));
      unplaced > map->repeated_rows) {
    warnings.push_back(fmt::format("{}: the map leaves out {} without a position", name,
                                   count_of(unplaced - map->repeated_rows, "row")));
  }
  scan.shape = std::move(map->shape);
  const bool is_in_order = map->places.size() == product(scan.shape) && map->places.front() == 0 &&
                           std::ranges::is_sorted(map->places);
  if (!is_in_order) scan.places = std::move(map->places);
}

/// Returns a name that NeXus allows, and that differs from every name in `taken`.
std::string field_name(std::string name, std::set<std::string>& taken) {
  std::ranges::replace_if(
      name, [](unsigned char letter) { return letter > 127 || std::isalnum(letter) == 0; }, '_');
  if (name.empty() || std::isdigit(static_cast<unsigned char>(name.front())) != 0)
    name.insert(0, "_");
  std::string unique = name;
  for (int number = 2; !taken.insert(unique).second; ++number)
    unique = fmt::format("{}_{}", name, number);
  return unique;
}

}  // namespace

ScanRecord read_scan(const Settings& settings, FrameSet& frames, const FrameSelection& selection,
                     Links& links, std::vector<std::string>& warnings) {
  const JobOptions& options = settings.options;
  ScanRecord scan;
  // The map and the copied counters wait until all frames are there.
  const bool whole = !frames.growing();
  if (whole) scan.shape = shape_of(settings, frames, selection);
  scan.zigzag = whole && options.zigzag;
  if (scan.zigzag && !scan.has_map())
    fail<UsageError>("--zigzag needs --map, or one input that has several scan axes");

  const RowCounters counters{settings, frames, selection, links};
  counters.read_factors(scan);
  if (!whole) return scan;
  // The counters stand beside these in a map.
  std::set<std::string> taken{"I",           "I_errors",       "frame_status",
                              "radial_axis", "azimuthal_axis", kPlotGroup};
  const auto copy = [&](const std::string& path) {
    Counter& counter = scan.copied.emplace_back(counters.copied(path));
    counter.name = field_name(counter.name, taken);
  };
  std::ranges::for_each(options.copy, copy);
  if (options.map_auto) {
    take_map_of_motors(scan, frames, selection, warnings);
  } else {
    check_motors(scan, options, frames.inputs().front().title());
  }
  for (const std::string& clock : settings.attachments.clocks) {
    if (std::ranges::count(options.copy, clock) == 0) copy(clock);
  }
  return scan;
}

}  // namespace ringfold
