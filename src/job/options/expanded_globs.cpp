#include "job/options/expanded_globs.hpp"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "input/input_names.hpp"
#include "input/series_gaps.hpp"
#include "job/options/option_table.hpp"
#include "platform/fail.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

namespace fs = std::filesystem;

std::size_t common_length(const std::string& left, const std::string& right) {
  return static_cast<std::size_t>(std::ranges::mismatch(left, right).in1 - left.begin());
}

bool are_of_one_glob(std::string_view role, const fs::path& image, const fs::path& follower,
                     const fs::path& last_input) {
  const auto mentions_role = [&](const fs::path& path) {
    return to_lower(path.filename().string()).find(role) != std::string::npos;
  };
  if (differ_in_digits(image, follower) || (mentions_role(image) && mentions_role(follower)))
    return true;
  return common_length(image, follower) >= common_length(follower, last_input) + 2;
}

}  // namespace

void check_expanded_globs(const std::vector<std::string>& arguments,
                          const std::vector<std::string>& inputs) {
  const auto is_input = [&](const std::string& word) {
    return std::ranges::find(inputs, word) != inputs.end();
  };
  const bool has_one_geometry = std::ranges::count_if(arguments, [](const std::string& word) {
                                  return word.starts_with("--poni");
                                }) < 2;
  for (auto word = arguments.begin(); word != arguments.end() && *word != "--"; ++word) {
    const auto* const option =
        std::ranges::find_if(kGeometryOptions, [&](const GeometryOption& own) {
          return own.name != "poni" && *word == fmt::format("--{}", own.name);
        });
    if (option == kGeometryOptions.end() || arguments.end() - word < 3 || !is_input(word[2]))
      continue;
    const fs::path image = parse_input_name(word[1]).path;
    const fs::path follower = parse_input_name(word[2]).path;
    if (image == follower || image.extension() != follower.extension()) continue;
    const auto followers =
        std::find_if(word + 2, arguments.end(),
                     [](const std::string& own) { return own.starts_with('-'); }) -
        (word + 2);
    const bool has_inputs_elsewhere = has_one_geometry && std::cmp_less(followers, inputs.size());
    if (has_inputs_elsewhere ||
        are_of_one_glob(option->name, image, follower, parse_input_name(inputs.back()).path)) {
      const bool takes_globs = option->name != "mask" && option->name != "absorption";
      fail<UsageError>(
          "{0} would be taken for a frame, since {1} takes one word, and that is {2}. {3}; if it "
          "is a frame, put the inputs before {1}",
          word[2], *word, word[1],
          takes_globs ? "If it belongs with that, quote the glob"
                      : "If it belongs with that, combine them into one file");
    }
  }
}

}  // namespace ringfold
