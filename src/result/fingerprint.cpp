#include "result/fingerprint.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "platform/text.hpp"

namespace ringfold {
namespace {

/// This goes up with each release in which the same job gives other numbers.
constexpr const char* kMeanings = "2";

struct SubjectNames {
  /// Result format 1 fixes how the keys begin.
  std::string_view stored;
  /// Messages use this, which may be reworded.
  std::string_view spoken;
};

/// The order is that of Fingerprint::Subject.
constexpr auto kSubjectNames = std::to_array<SubjectNames>({
    {"--", "--"},
    {"the PONI file", "the PONI file"},
    {"the absorption", "the absorption image"},
    {"the background", "the background"},
    {"the counter ", "the counter "},
    {"the dark", "the dark"},
    {"the device", "the device"},
    {"the flat", "the flat"},
    {"the input", "the input"},
    {"the list of edges", "the list of edges"},
    {"the list of outputs", "the list of outputs"},
    {"the mask", "the mask"},
    {"the meanings", "the release"},
    {"the monitor", "the monitor"},
    {"the variance", "the variance"},
    {"", ""},
});

const SubjectNames& names_of(Fingerprint::Subject subject) {
  return kSubjectNames.at(static_cast<std::size_t>(subject));
}

}  // namespace

Fingerprint Fingerprint::parse(std::string_view stored) {
  Fingerprint fingerprint;
  for (const std::string_view line : split_lines(stored)) {
    const std::size_t sign = line.find('=');
    if (sign == std::string_view::npos) continue;
    const std::string_view key = line.substr(0, sign);
    const auto* names = std::ranges::find_if(
        kSubjectNames, [&](const SubjectNames& own) { return key.starts_with(own.stored); });
    fingerprint.set(static_cast<Subject>(names - kSubjectNames.begin()),
                    std::string(line.substr(sign + 1)),
                    std::string(key.substr(names->stored.size())));
  }
  return fingerprint;
}

std::string Fingerprint::stored() const {
  std::string lines;
  for (const auto& [key, value] : values_)
    lines += fmt::format("{}{}={}\n", names_of(key.first).stored, key.second, value);
  return lines;
}

void Fingerprint::set(Subject subject, std::string value, std::string which) {
  values_[{subject, std::move(which)}] = std::move(value);
}

std::string Fingerprint::value_of(Subject subject) const {
  const auto found = values_.find({subject, ""});
  return found == values_.end() ? "" : found->second;
}

void Fingerprint::erase(std::initializer_list<Subject> subjects) {
  std::erase_if(values_, [&](const auto& item) {
    return std::ranges::count(subjects, item.first.first) > 0;
  });
}

void Fingerprint::erase_what_grows() {
  using enum Subject;
  // A later input may also have added to the mask.
  erase({input, variance, monitor, counter, mask});
}

bool Fingerprint::has_other_meanings() const { return value_of(Subject::meanings) != kMeanings; }

Fingerprint Fingerprint::with_present_meanings() const {
  Fingerprint present = *this;
  present.set(Subject::meanings, kMeanings);
  return present;
}

Fingerprint Fingerprint::whole() const {
  Fingerprint whole = *this;
  whole.values_.erase({Subject::option, "shard"});
  return whole;
}

bool Fingerprint::is_same_request(Fingerprint now) const {
  Fingerprint earlier = *this;
  for (Fingerprint* own : {&earlier, &now}) {
    own->erase_what_grows();
    own->erase({Subject::device, Subject::meanings});
    // Another release may make other images of the same files.
    if (has_other_meanings())
      own->erase({Subject::flat, Subject::dark, Subject::absorption, Subject::poni});
  }
  return earlier.values_ == now.values_;
}

std::optional<std::string> Fingerprint::difference(Fingerprint now, bool compares_device) const {
  if (value_of(Subject::meanings) != now.value_of(Subject::meanings))
    return "another release made it, in which the numbers have other meanings";
  Fingerprint earlier = *this;
  if (is_provisional() || now.is_provisional()) {
    earlier.erase_what_grows();
    now.erase_what_grows();
  }
  for (const auto& item : now.values_) earlier.values_.try_emplace(item.first, "unset");
  for (const auto& [key, value] : earlier.values_) {
    if (key.first == Subject::device) continue;
    const std::string& current = now.values_.try_emplace(key, "unset").first->second;
    if (value == current) continue;
    const std::string name = std::string(names_of(key.first).spoken) + key.second;
    return key.first == Subject::option
               ? fmt::format("{} was {} and is now {}", name, value, current)
               : name + " has changed";
  }
  if (!compares_device || device() == now.device()) return std::nullopt;
  return fmt::format("it was begun with {}, and another device would round differently", device());
}

}  // namespace ringfold
