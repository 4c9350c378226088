// Notices when a damaged file makes the HDF5 library crash or hang, and bars that file.
//
// Nothing in a process can be trusted after such a fault, so it only notes the file in a Journal
// and goes. The program then starts anew. A library cannot, and has a child try its files first.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "platform/file_stamp.hpp"
#include "platform/journal.hpp"

namespace ringfold::hdf5 {

/// Watches the calling thread from now on. A fault is noted in `journal`, and then a signal handler
/// calls `leave`. If that returns, the process crashes as it would have. `journal` outlives the
/// process.
void start_watchdog(const Journal& journal, void (*leave)());
bool has_watchdog();

/// Bars the files that `journal` blames, until they change. Returns how many files those are.
std::size_t bar_blamed_files(const Journal& journal);

/// Throws if the file is barred.
void check_not_barred(const std::string& path, const FileStamp& stamp);
/// Returns the message of the last such refusal on this thread, since this was last called.
std::optional<std::string> take_barred_refusal();

/// The driver says with this that HDF5 reads a file, and how much of that it has read in all.
void note_reading(const FileStamp& stamp, std::size_t read_bytes);

}  // namespace ringfold::hdf5
