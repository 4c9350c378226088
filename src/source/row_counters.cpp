#include "source/row_counters.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "job/options/option_table.hpp"
#include "platform/fail.hpp"
#include "platform/length_units.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

constexpr double kUnusable = std::numeric_limits<double>::quiet_NaN();

std::vector<std::string> values_of(const FactorRule& rule, const JobOptions& options) {
  const Option& option = *find_option(rule.name);
  if (option.more != nullptr) return option.values_in(options);
  if (const auto text = option.text_in(options)) return {*text};
  if (rule.counter == &ScanRecord::background_scale && options.background) return {"1"};
  return {};
}

std::optional<double> as_constant(const FactorRule& rule, const std::string& text) {
  return find_option(rule.name)->takes_number_as_text() ? parse_number<double>(text) : std::nullopt;
}

/// Brings a thickness to millimetres and a transmission to a fraction, if it says that it is not.
void convert_units(const FactorRule& rule, Counter& counter) {
  double scale = 1;
  if (rule.counter == &ScanRecord::thickness) {
    const std::optional<double> metres = counter.units.empty() ? 1e-3 : metres_per(counter.units);
    if (!metres)
      fail("the thickness {} is in '{}', which is no known unit of length", counter.name,
           excerpt(counter.units));
    scale = *metres / 1e-3;
    counter.units = "mm";
  } else if (rule.counter != &ScanRecord::monitor) {
    scale = counter.units == "%" || to_lower(counter.units) == "percent" ? 0.01 : 1;
    counter.units.clear();
  }
  for (double& value : counter.values) value *= scale;
}

/// Returns each row's sum of its frames' values times their weights. No weights stand for ones.
std::vector<double> sum_rows(const std::vector<double>& values, const std::vector<double>& weights,
                             std::size_t frames_per_row) {
  std::vector<double> rows(values.size() / frames_per_row, 0);
  for (std::size_t i = 0; i < values.size(); ++i)
    rows[i / frames_per_row] += values[i] * (weights.empty() ? 1 : weights[i]);
  return rows;
}

}  // namespace

Counter RowCounters::read(const std::string& name) const {
  const auto given = settings.attachments.counters.find(name);
  Counter counter;
  if (given == settings.attachments.counters.end()) {
    counter = read_counter(name, frames, links);
  } else {
    counter = given->second;
    check_length(name, counter.values.size(), frames.size(), frames.growing());
    counter.values.resize(frames.size(), kUnusable);
  }
  std::vector<double> selected(selection.count());
  for (std::size_t i = 0; i < selected.size(); ++i)
    selected[i] = counter.values[selection.frame_of(i)];
  counter.values = std::move(selected);
  return counter;
}

Counter RowCounters::copied(const std::string& name) const {
  Counter counter = read(name);
  counter.values = sum_rows(counter.values, {}, settings.frames_per_row);
  for (double& value : counter.values) value /= static_cast<double>(settings.frames_per_row);
  return counter;
}

Counter RowCounters::product_of(const std::vector<std::string>& names,
                                const FactorRule& rule) const {
  Counter product{"", "", std::vector<double>(selection.count(), 1)};
  // A lone value is kept as it was read, so that the result shows why its row was lost.
  const bool keeps_unusable = names.size() == 1 && settings.frames_per_row == 1;
  for (const std::string& name : names) {
    const std::optional<double> constant = as_constant(rule, name);
    Counter own =
        constant ? Counter{name, "", std::vector(selection.count(), *constant)} : read(name);
    convert_units(rule, own);
    for (std::size_t i = 0; i < own.values.size(); ++i)
      product.values[i] *= keeps_unusable || rule.allows(own.values[i]) ? own.values[i] : kUnusable;
    product.name += (product.name.empty() ? "" : " times ") + own.name;
    product.units += (product.units.empty() || own.units.empty() ? "" : " ") + own.units;
  }
  return product;
}

void RowCounters::read_factors(ScanRecord& scan) const {
  const std::size_t frames_per_row = settings.frames_per_row;
  // A frame's share of its row is that of the photons that got through the sample.
  std::vector<double> weights(frames_per_row > 1 ? selection.count() : 0, 1);
  for (const FactorRule& rule : kFactorRules) {
    const std::vector<std::string> names = values_of(rule, settings.options);
    if (names.empty()) continue;
    Counter& counter = (scan.*rule.counter).emplace(product_of(names, rule));
    const bool is_monitor = rule.counter == &ScanRecord::monitor;
    if (as_constant(rule, names.front())) {
      counter.values.resize(selection.count() / frames_per_row);
    } else if (frames_per_row > 1) {
      std::vector<double> rows = sum_rows(counter.values, weights, frames_per_row);
      const std::vector<double> totals = sum_rows(weights, {}, frames_per_row);
      for (std::size_t row = 0; row < rows.size() && !is_monitor; ++row) rows[row] /= totals[row];
      if (is_monitor || rule.counter == &ScanRecord::transmission)
        std::ranges::transform(weights, counter.values, weights.begin(), std::multiplies());
      counter.values = std::move(rows);
    }
    if (!frames.growing() &&
        std::ranges::none_of(counter.values, [&](double value) { return rule.allows(value); })) {
      fail("{}: for every frame, the {} {} is not {}", frames.inputs().front().title(),
           replaced(rule.name, "_", " "), fmt::join(names, " times "), rule.wanted);
    }
  }
}

std::vector<std::string> counter_names(const JobOptions& options) {
  std::vector<std::string> names = options.copy;
  for (const FactorRule& rule : kFactorRules) {
    for (const std::string& name : values_of(rule, options)) {
      if (!as_constant(rule, name)) names.push_back(name);
    }
  }
  return names;
}

}  // namespace ringfold
