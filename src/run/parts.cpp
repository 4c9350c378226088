#include "run/parts.hpp"

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <thread>

#include "input/input_names.hpp"
#include "input/scans/scan_finder.hpp"
#include "platform/interruption.hpp"
#include "platform/text.hpp"
#include "result/output_file.hpp"

namespace ringfold {

namespace fs = std::filesystem;

std::string parts_folder(const std::string& output) { return output + ".parts"; }

std::string part_path(const std::string& output, Shard shard) {
  return fmt::format("{}/{}-of-{}.h5", parts_folder(output), shard.index, shard.count);
}

std::map<std::string, std::size_t> list_parts(const std::string& output) {
  std::map<std::string, std::size_t> parts;
  std::error_code failure;
  for (fs::directory_iterator file(parts_folder(output), failure);
       !failure && file != fs::directory_iterator(); file.increment(failure)) {
    const std::string name = file->path().filename();
    const auto words = split(std::string_view(name).substr(0, name.find('.')), '-');
    const auto index = parse_number<std::size_t>(words.front());
    const auto count = parse_number<std::size_t>(words.back());
    if (index && count &&
        std::ranges::count(OutputFile::names(part_path(output, {*index, *count})),
                           file->path().string()) > 0)
      parts[file->path()] = *count;
  }
  return parts;
}

void remove_parts(const std::string& output) {
  std::error_code ignored;
  for (const auto& part : list_parts(output)) fs::remove(part.first, ignored);
  if (is_folder(parts_folder(output))) fs::remove(parts_folder(output), ignored);
}

void pause_for_files() {
  check_interruption();
  std::this_thread::sleep_for(std::chrono::milliseconds(250));
}

}  // namespace ringfold
