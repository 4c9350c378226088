#include "input/counters/header_counter.hpp"

#include <filesystem>
#include <limits>

#include "input/counters/written_number.hpp"
#include "input/image.hpp"
#include "input/suffixes.hpp"
#include "platform/fail.hpp"
#include "platform/nearest_name.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

/// The sidecar of a.tif is a.tif.metadata, a.metadata, a.tif.txt or a.txt.
std::vector<std::string> sidecars_of(const std::string& image) {
  const std::string plain = without_packing(image);
  const std::string stem = std::filesystem::path(plain).replace_extension();
  std::vector<std::string> paths;
  for (const char* suffix : {".metadata", ".txt"}) {
    for (const std::string& start : {plain, stem}) {
      if (identify(start + suffix)) paths.push_back(start + suffix);
    }
  }
  return paths;
}

}  // namespace

double HeaderCounter::value_in(const HeaderItems& items, const std::string& place,
                               Counter& counter) {
  const std::vector<std::string> texts = items.values_of(key_);
  if (texts.size() > 1)
    fail("{}: has both '{}' and '{}' as its {}", place, excerpt(texts[0]), excerpt(texts[1]), key_);
  const WrittenNumber number = read_written_number(texts.empty() ? "" : texts.front());
  if (number.is_ambiguous() && texts.front().find(',') != std::string::npos)
    fail("{}: its {} is '{}', whose comma may be a decimal mark or not", place, key_,
         excerpt(texts.front()));
  if (!number.is_number()) {
    if (!first_failure_.empty()) return std::numeric_limits<double>::quiet_NaN();
    first_failure_ = texts.empty() ? fmt::format("{}: has no header item '{}'{}", place, key_,
                                                 suggestion(key_, items.keys()))
                                   : fmt::format("{}: its {} is '{}', which is not a number", place,
                                                 key_, excerpt(texts.front()));
    return std::numeric_limits<double>::quiet_NaN();
  }
  if (std::exchange(has_found_, true) && number.unit != counter.units)
    fail("{}: its {} is '{}', which has another unit than in the files before it", place, key_,
         excerpt(texts.front()));
  counter.units = number.unit;
  return number.with_point.value_or(number.with_comma.value_or(0));
}

void HeaderCounter::append(const Input& input, Counter& counter, Links& links) {
  const auto stack = open_images(input.name(), {});
  for (std::size_t index = 0; index < input.frames(); ++index) {
    HeaderItems items = stack->header(index);
    if (items.values_of(key_).empty() && !input.facts->name.is_in_memory) {
      for (const std::string& path : sidecars_of(input.path)) {
        items.add_lines(decode_text(read_text_file(path, "a sidecar of an image")));
        links.add(std::filesystem::absolute(path), false);
      }
    }
    counter.values.push_back(value_in(items, input.title(), counter));
  }
}

void HeaderCounter::check_found() const {
  if (!has_found_ && !first_failure_.empty()) throw Error(first_failure_);
}

}  // namespace ringfold
