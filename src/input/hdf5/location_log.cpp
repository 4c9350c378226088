#include "input/hdf5/location_log.hpp"

#include <utility>

namespace ringfold {
namespace {

LocationLog*& current() {
  thread_local LocationLog* log = nullptr;
  return log;
}

}  // namespace

LocationLog::LocationLog() : outer_(std::exchange(current(), this)) {}

LocationLog::~LocationLog() { current() = outer_; }

void LocationLog::note(const StoredBytes& stored, hid_t dataset, const hdf5::Extent& origin) {
  LocationLog* log = current();
  if (log == nullptr) return;
  const bool is_kept = dataset >= 0 && H5Iinc_ref(dataset) >= 0;
  log->locations_.push_back(
      {stored, is_kept ? std::make_shared<const hdf5::Handle>(dataset) : nullptr, origin});
}

std::vector<Location> LocationLog::take() { return std::exchange(locations_, {}); }

}  // namespace ringfold
