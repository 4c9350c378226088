#include "input/series_gaps.hpp"

#include <algorithm>
#include <optional>

#include "platform/fail.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

constexpr std::string_view kDigits = "0123456789";
/// Numbers that lie farther apart are dates or times, and count nothing.
constexpr std::size_t kMostAbsentFiles = 100'000;

/// A path around one of its numbers.
struct NumberedPath {
  std::string_view before;
  std::string_view digits;
  std::string_view after;
  std::size_t number;

  [[nodiscard]] bool is_padded() const { return digits.size() > 1 && digits.front() == '0'; }
  [[nodiscard]] std::string with(std::size_t other) const {
    return fmt::format("{}{:0{}}{}", before, other, digits.size(), after);
  }
};

std::optional<NumberedPath> split_at(std::string_view path, std::size_t start) {
  if (start >= path.size()) return std::nullopt;
  const std::size_t end = std::min(path.find_first_not_of(kDigits, start), path.size());
  const std::string_view digits = path.substr(start, end - start);
  const auto number = parse_number<std::size_t>(digits);
  if (!number) return std::nullopt;
  return NumberedPath{path.substr(0, start), digits, path.substr(end), *number};
}

/// The longest run from the first file on in which one and the same number ascends.
std::vector<NumberedPath> leading_series(std::span<const Input> files) {
  const std::string_view first = files[0].path;
  const auto common =
      static_cast<std::size_t>(std::ranges::mismatch(first, files[1].path).in1 - first.begin());
  const std::size_t start = first.substr(0, common).find_last_not_of(kDigits) + 1;
  std::vector<NumberedPath> series;
  for (const Input& file : files) {
    const std::optional<NumberedPath> own = split_at(file.path, start);
    if (!own || file.facts->name.dataset != files[0].facts->name.dataset) break;
    if (!series.empty() && (own->before != series[0].before || own->after != series[0].after ||
                            own->number <= series.back().number))
      break;
    series.push_back(*own);
  }
  return series;
}

/// The step by which the numbers count, or 0 if they are temperatures, exposures or the like.
std::size_t counting_step(const std::vector<NumberedPath>& series) {
  std::vector<std::size_t> steps;
  for (std::size_t i = 1; i < series.size(); ++i)
    steps.push_back(series[i].number - series[i - 1].number);
  const std::size_t least = std::ranges::min(steps);
  const auto usual = static_cast<std::size_t>(std::ranges::count(steps, least));
  const bool is_dense = 2 * series.size() > series.back().number - series.front().number;
  // Names such as 1, 2 and 10 are as likely to be doses or exposures.
  const bool may_count = is_dense || series.front().is_padded();
  if (least == 1 && 2 * usual >= steps.size() + (may_count ? 0 : 1)) return 1;
  // Only a program pads its numbers with zeros, so there less evidence will do.
  if (!series.front().is_padded()) return 0;
  if (usual == steps.size() && usual > 1) return least;
  const bool all_multiples =
      std::ranges::all_of(steps, [&](std::size_t step) { return step % least == 0; });
  if (all_multiples && usual >= 3 && 2 * usual > steps.size()) return least;
  return is_dense ? 1 : 0;
}

/// The length that every file but the last has.
std::size_t usual_length(std::span<const Input> files, const std::string& absent) {
  for (const Input& file : files.first(files.size() - 1)) {
    if (file.frames() == files.front().frames()) continue;
    fail(
        "{}: is absent from its numbered series, and the other files differ in length, so the "
        "later frames have no sure place; --no-series-gaps joins the files as they are",
        absent);
  }
  return files.front().frames();
}

void add_gaps(std::span<const Input> files, const std::vector<NumberedPath>& series,
              std::size_t first_input, std::vector<SeriesGap>& gaps) {
  const bool has_image_numbers = std::ranges::all_of(
      files, [](const Input& file) { return file.facts->info.image_numbers.has_value(); });
  const std::size_t step = has_image_numbers ? 1 : counting_step(series);
  if (step == 0 ||
      (series.back().number - series.front().number) / step > series.size() + kMostAbsentFiles)
    return;

  for (std::size_t i = 0; i + 1 < files.size(); ++i) {
    const std::size_t skipped_files = (series[i + 1].number - series[i].number) / step - 1;
    std::size_t length = 0;
    const auto& own = files[i].facts->info.image_numbers;
    if (const auto& next = files[i + 1].facts->info.image_numbers;
        own && next && next->first > own->second) {
      const std::size_t promised = own->second - own->first + 1;
      const std::size_t held = files[i].frames();
      if (promised > held) gaps.push_back({first_input + i, files[i].path, held, promised - held});
      const std::size_t between = next->first - own->second - 1;
      if (between == 0) continue;
      if (skipped_files == 0) gaps.push_back({first_input + i, files[i].path, promised, between});
      if (skipped_files > 0 && between % skipped_files == 0) length = between / skipped_files;
    }
    for (std::size_t skipped = 1; skipped <= skipped_files; ++skipped) {
      const std::string path = series[i].with(series[i].number + skipped * step);
      if (identify(path)) continue;
      if (length == 0) length = usual_length(files, path);
      gaps.push_back({first_input + i, path, 0, length});
    }
  }
}

}  // namespace

std::vector<SeriesGap> find_series_gaps(std::span<const Input> files) {
  std::vector<SeriesGap> gaps;
  for (std::size_t first = 0; first + 1 < files.size();) {
    const std::vector<NumberedPath> series = leading_series(files.subspan(first));
    if (series.size() > 1) add_gaps(files.subspan(first, series.size()), series, first, gaps);
    first += std::max<std::size_t>(series.size(), 1);
  }
  return gaps;
}

bool differ_in_digits(std::string left, std::string right) {
  const auto is_digit = [](char letter) { return kDigits.find(letter) != std::string_view::npos; };
  std::erase_if(left, is_digit);
  std::erase_if(right, is_digit);
  return left == right;
}

}  // namespace ringfold
