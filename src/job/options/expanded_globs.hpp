// Notices darks or masks that the shell has turned into frames.
#pragma once

#include <string>
#include <vector>

namespace ringfold {

/// `--dark dark*.tif` reaches a program as one dark and more inputs. Refuses a command line whose
/// INPUT stands right after an image's name, and is more like that than like the other `inputs`.
void check_expanded_globs(const std::vector<std::string>& arguments,
                          const std::vector<std::string>& inputs);

}  // namespace ringfold
