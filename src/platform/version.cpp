#include "ringfold/version.hpp"

namespace ringfold {

std::string_view version() { return RINGFOLD_VERSION; }

}  // namespace ringfold
