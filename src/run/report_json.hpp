// Reports as the file of --report, and reports and hands as messages between processes.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "run/report.hpp"

namespace ringfold {

struct Hand;

std::string_view name_of(ScanState state);

nlohmann::ordered_json report_as_json(const Report& report);
void write_report(const std::string& path, const nlohmann::ordered_json& report);

/// A message is bytes, which only the same version of ringfold reads.
std::string encode(const Report& report);
std::string encode(const Hand& hand);
void decode(std::string_view message, Report& report);
void decode(std::string_view message, Hand& hand);

}  // namespace ringfold
