// The kernels' programs, put together to fit one device. Each is built when it is first asked for.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>

#include "engine/opencl/context.hpp"

namespace ringfold::opencl {

class Programs {
 public:
  /// Throws if the device has too little local memory.
  Programs(Context& context, bool float64);

  /// How many items share a block or a ring.
  [[nodiscard]] std::size_t lanes() const { return lanes_; }
  /// How many frames of a tile fit into local memory.
  [[nodiscard]] std::size_t group_frames() const { return group_frames_; }

  /// `on_chip` is for blocks of up to kUsualBlockBytes.
  [[nodiscard]] cl_program decoding(bool on_chip) const;
  [[nodiscard]] cl_program tile_sums() const;
  /// `lanes` is 1 or `lanes()`.
  [[nodiscard]] cl_program bin_statistics(std::size_t lanes) const;
  [[nodiscard]] cl_program stack_sums() const;

 private:
  [[nodiscard]] cl_program build(const std::string& definitions,
                                 std::initializer_list<std::string_view> files,
                                 std::string_view options = {}) const;
  [[nodiscard]] std::string summing_definitions() const;

  Context& context_;
  bool float64_;
  std::size_t lanes_;
  std::size_t group_frames_;
};

}  // namespace ringfold::opencl
