// Image files that gzip or bzip2 has packed.
#pragma once

#include "input/images/formats.hpp"

namespace ringfold {

/// Returns the content as a file in memory, under the same name.
SharedFile unpack_file(const File& file);

/// `format` is that of `content`. The pages unpack the file again when a worker first needs it.
Catalogue catalogue_of_packed(const SharedFile& content, const Format& format);

}  // namespace ringfold
