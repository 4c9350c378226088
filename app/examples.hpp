// The examples with which each command's help ends.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "platform/choice.hpp"

namespace ringfold::app {

/// The tests run each of these lines.
inline constexpr auto kExamples = std::to_array<Choice<std::array<std::string_view, 2>>>({
    {"ringfold",
     {"ringfold integrate scan.h5 --poni ceo2.poni -o out.h5", "ringfold integrate --help"}},
    {"integrate",
     {"ringfold integrate scan.h5 --poni ceo2.poni --error-model poisson -o out.h5",
      "ringfold integrate RAW --poni ceo2.poni --monitor i0 --resume -o PROCESSED/"}},
    {"merge",
     {"ringfold merge part_0.h5 part_1.h5 -o out.h5",
      "ringfold merge 'part_*.h5' -o out.h5 --overwrite"}},
    {"export",
     {"ringfold export out.h5 --format xye -o patterns",
      "ringfold export out.h5 --mean --unit q_A^-1 -o mean.dat"}},
    {"compress",
     {"ringfold compress 'image_*.tif' -o packed.h5",
      "ringfold compress scan.h5 --frames 0:2 -o first.h5"}},
    {"inspect", {"ringfold inspect scan.h5", "ringfold inspect 'image_*.tif' --json"}},
    {"devices", {"ringfold devices", "ringfold devices --json"}},
    {"simulate",
     {"ringfold simulate heating -o raw", "ringfold simulate powder --frames 2 -o stacks"}},
    {"bench",
     {"ringfold bench --seconds 20",
      "ringfold bench scan.h5 --poni ceo2.poni --report profile.json"}},
    {"mpi",
     {"mpirun -n 4 ringfold-mpi scan.h5 --poni ceo2.poni -o out.h5",
      "srun ringfold-mpi RAW --poni ceo2.poni --resume -o PROCESSED/"}},
});

inline std::string examples_of(std::string_view command) {
  const auto& [first, second] = choose(kExamples, command, "the command").value;
  return fmt::format("Examples:\n  {}\n  {}", first, second);
}

}  // namespace ringfold::app
