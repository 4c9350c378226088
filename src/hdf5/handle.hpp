// Ownership of HDF5's identifiers, and its failures as exceptions.
// The library is not thread-safe: a job makes all its HDF5 calls from the thread that started it.
#pragma once

#include <hdf5.h>

#include <atomic>
#include <string>
#include <string_view>
#include <utility>

#include "platform/fail.hpp"

namespace ringfold::hdf5 {

/// This goes up between the calls of HDF5, which shows the watchdog that none is stuck.
inline std::atomic<unsigned> progress_count{0};
inline void note_progress() { progress_count.fetch_add(1, std::memory_order_relaxed); }

/// Any identifier: file, group, dataset, type, space, attribute or property list.
class Handle {
 public:
  Handle() = default;
  /// Takes over `id`. A negative one, HDF5's failure, makes an empty handle.
  explicit Handle(hid_t id) : id_(id) { note_progress(); }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  Handle(Handle&& other) noexcept : id_(other.release()) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle() {
    if (valid()) H5Idec_ref(id_);
    note_progress();
  }

  [[nodiscard]] bool valid() const { return id_ >= 0; }
  hid_t release() { return std::exchange(id_, H5I_INVALID_HID); }
  // NOLINTNEXTLINE(google-explicit-constructor): handles are passed straight to the C API.
  operator hid_t() const { return id_; }

 private:
  hid_t id_ = H5I_INVALID_HID;
};

/// This is the remedy for a build whose libraries are too old for a file.
inline constexpr std::string_view kNewerLibraries =
    "ringfold's wheel reads it, and so does ./run build where micromamba, mamba or conda is on the "
    "path";

/// Stops HDF5 from printing its error stack. Call before the first use in a thread.
void silence_errors();

/// For our callbacks, which cannot throw through HDF5: records why one is about to fail.
void push_failure(const char* reason);

struct Failure {
  /// The innermost message, which is the most specific.
  std::string reason;
  /// The part of the library that gave it.
  hid_t origin = H5I_INVALID_HID;
};

/// Why the last call failed. Ask at once: nearly every other call clears the record.
Failure last_failure();

/// Passes on a call's result, or throws "`what`: HDF5's reason".
template <class Result>
Result check(Result result, std::string_view what) {
  note_progress();
  if (result < 0) fail("{}: {}", what, last_failure().reason);
  return result;
}

/// Returns transfer properties for a few values. By default, HDF5 zeroes a megabyte for each read
/// or write that converts them, and the fields of one result would cost 10,000 page faults.
Handle small_transfer();

inline Handle own(hid_t id, std::string_view what) { return Handle(check(id, what)); }

}  // namespace ringfold::hdf5
