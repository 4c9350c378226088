#include "hdf5/handle.hpp"

#include "platform/text.hpp"

namespace ringfold::hdf5 {

namespace {

/// A failed read or write is described over several lines, which begin with the time of day. The
/// system's reason is all that helps a user.
std::string reason_in(std::string_view description) {
  constexpr std::string_view kMark = "errno = ";
  if (const std::size_t at = description.rfind(kMark); at != std::string_view::npos) {
    const int code =
        parse_number<int>(split(description.substr(at + kMark.size()), ',').front()).value_or(0);
    if (code > 0) return errno_text(code);
  }
  return std::string(split_lines(description).front());
}

}  // namespace

void silence_errors() { H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr); }

void push_failure(const char* reason) {
  H5Epush2(H5E_DEFAULT, "ringfold", "callback", 0, H5E_ERR_CLS, H5E_IO, H5E_READERROR, "%s",
           reason);
}

Failure last_failure() {
  Failure failure;
  const auto keep_first = [](unsigned /*depth*/, const H5E_error2_t* error, void* data) -> herr_t {
    auto& kept = *static_cast<Failure*>(data);
    // A failed look for a plugin is the innermost entry of many errors that it did not cause.
    if (kept.reason.empty() && error->desc != nullptr && error->maj_num != H5E_PLUGIN) {
      kept = {reason_in(error->desc), error->maj_num};
    }
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, &failure);
  if (failure.reason.empty()) failure.reason = "the HDF5 library gave no reason";
  return failure;
}

Handle small_transfer() {
  constexpr std::size_t kConversionBytes = std::size_t{16} << 10;
  Handle transfer(H5Pcreate(H5P_DATASET_XFER));
  H5Pset_buffer(transfer, kConversionBytes, nullptr, nullptr);
  return transfer;
}

}  // namespace ringfold::hdf5
