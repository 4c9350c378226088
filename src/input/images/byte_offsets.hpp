// Decodes the byte-offset coding of CBF files.
#pragma once

#include <string>

#include "input/frame.hpp"

namespace ringfold {

/// `md5_base64` is the sum that the header claims for the stored bytes, or is empty.
OpenPixels stream_of_byte_offsets(StoredBytes stored, PixelType type, std::string md5_base64);

}  // namespace ringfold
