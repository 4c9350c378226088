// The Product that keeps what the rows were corrected for, without which their mean has no error.
#include <algorithm>

#include "result/product.hpp"
#include "result/products/pattern_group.hpp"
#include "result/row_factors.hpp"

namespace ringfold {
namespace {

/// The monitor has a group of its own, as NXazint asks.
constexpr auto kSampleRules = std::span(kFactorRules).subspan<1>();

std::string corrections_group(const OutputDescription& output) {
  return output.entry_path() + "/reduction/corrections";
}

void lay_out_corrections(const hdf5::Node& entry, const ResultDescription& description) {
  const ScanRecord& scan = description.scan;
  if (std::ranges::none_of(
          kSampleRules, [&](const FactorRule& rule) { return (scan.*rule.counter).has_value(); }))
    return;
  for (const OutputDescription& output : description.outputs) {
    const hdf5::Node group = entry.group(corrections_group(output).c_str(), "NXcollection");
    for (const FactorRule& rule : kSampleRules) {
      if (const auto& counter = scan.*rule.counter)
        write_counter(group, {std::string(rule.name), counter->units, counter->values});
    }
    const auto write = [&](const char* name, const std::vector<double>& bins) {
      if (!bins.empty()) group.array(name, bins, pattern_extent({}, output));
    };
    write("excess_path", output.excess_path);
    write("background", output.background.intensity);
    write("background_errors", output.background.sigma);
  }
}

void read_corrections(const ResultReader& stored, ResultDescription& description) {
  ScanRecord& scan = description.scan;
  for (const FactorRule& rule : kSampleRules) {
    const std::string name(rule.name);
    const std::string array = corrections_group(description.outputs.front()) + "/" + name;
    if (stored.has(array))
      scan.*rule.counter = {name, name == "thickness" ? "mm" : "",
                            stored.numbers(array, {description.rows})};
  }
  for (OutputDescription& output : description.outputs) {
    const auto read = [&](bool is_due, const char* name) {
      return is_due ? stored.numbers(corrections_group(output) + name, pattern_extent({}, output))
                    : std::vector<double>();
    };
    output.excess_path = read(scan.transmission.has_value(), "/excess_path");
    output.background = {read(scan.background_scale.has_value(), "/background"),
                         read(scan.background_scale && output.has_errors, "/background_errors")};
  }
}

bool append_corrections(ResultDescription& whole, const ResultDescription& part) {
  for (const FactorRule& rule : kSampleRules) {
    auto& own = whole.scan.*rule.counter;
    const auto& more = part.scan.*rule.counter;
    if (own.has_value() != more.has_value()) return false;
    if (own && more) std::ranges::copy(more->values, std::back_inserter(own->values));
  }
  return true;
}

}  // namespace

const Product corrections_product{lay_out_corrections, read_corrections, append_corrections,
                                  nullptr};

}  // namespace ringfold
