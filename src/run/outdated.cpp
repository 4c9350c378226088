#include "run/outdated.hpp"

#include <algorithm>
#include <set>

#include "hdf5/reading.hpp"
#include "platform/fail.hpp"
#include "result/result_layout.hpp"
#include "run/fingerprint.hpp"

namespace ringfold {
namespace {

bool still_has_inputs_of(const std::string& path, const RowSource& source) {
  std::set<std::string> names;
  for (const FrameSet::Input& input : source.parts().front().frames.inputs()) {
    const std::string name = full_name(input);
    // A file that a series lacked was listed without its dataset.
    names.insert({name, name.substr(0, name.find("::/"))});
  }
  return std::ranges::all_of(read_input_names(path),
                             [&](const std::string& name) { return names.contains(name); });
}

bool has_gained_frames(const std::string& path, RowSource& source) {
  const hdf5::Handle file = open_result_file(path);
  const auto count = [&](const char* name, std::size_t otherwise) {
    const std::optional<double> number = hdf5::read_number(file, name);
    return number && *number >= 0 && *number < 0x1p53 ? static_cast<std::size_t>(*number)
                                                      : otherwise;
  };
  const std::vector<FrameStatus> status = read_stored_status(path);
  const std::optional<PartFacts>& part = source.part_facts();
  if ((part ? part->whole_rows : source.rows()) > count("/entry/shard/whole_rows", status.size()))
    return true;
  if (source.findings().links.missing.size() < count("/entry/reduction/missing_sources", 0))
    return true;
  const std::size_t first_row = part ? 0 : count("/entry/shard/first_row", 0);
  for (std::size_t row = 0; row < status.size() && first_row + row < source.rows(); ++row) {
    const bool was_lost =
        status[row] == FrameStatus::missing || status[row] == FrameStatus::damaged;
    if (was_lost && source.seems_present(first_row + row)) return true;
  }
  return false;
}

}  // namespace

std::optional<std::string> why_outdated(const std::string& path, const std::string& fingerprint,
                                        RowSource& source, bool is_piece) {
  try {
    const std::string stored = read_fingerprint(path);
    const std::string earlier = is_piece ? whole_fingerprint(stored) : stored;
    if (!difference(earlier, fingerprint, false) || !is_same_request(earlier, fingerprint) ||
        !still_has_inputs_of(path, source))
      return std::nullopt;
    const bool is_unfinished_work = is_piece || source.part_facts() || path.ends_with(".partial");
    if (is_unfinished_work && has_other_meanings(earlier))
      return path +
             ": is begun again, because it is from a release in which the numbers have other "
             "meanings";
    if (has_gained_frames(path, source))
      return path + ": is made again, because frames have arrived since";
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): resuming says what is wrong with it.
  }
  return std::nullopt;
}

}  // namespace ringfold
