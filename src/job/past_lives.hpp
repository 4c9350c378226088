// What the program had done to its outputs before a fault of the HDF5 library made it start anew.
#pragma once

#include <string>

#include "platform/journal.hpp"

namespace ringfold {

/// Reads what earlier lives have noted, and keeps this one's notes. `journal` outlives the process.
void keep_outputs_in(const Journal& journal);

// These do nothing without a journal.

void note_output_begun(const std::string& output);
void note_output_finished(const std::string& output);

bool was_begun_in_past_life(const std::string& output);
bool was_finished_in_past_life(const std::string& output);

}  // namespace ringfold
