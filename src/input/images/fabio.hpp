// The formats that ringfold leaves to fabio, which runs in a process for each thread that needs it.
// python/_ringfold_program/fabio_reader.py is the other side.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "input/images/formats.hpp"

namespace ringfold {

inline constexpr std::string_view kFabioReader = "ringfold-fabio";
inline constexpr std::string_view kFabioRemedy =
    "fabio reads other formats for ringfold: pip install 'ringfold[formats]'";

/// By default, the reader is looked for in PATH. Call this before any file is opened.
void set_fabio_reader(std::vector<std::string> command);

bool has_fabio();

/// Throws DamagedData if fabio cannot read the file.
Catalogue catalogue_by_fabio(const std::string& path);

}  // namespace ringfold
