// A Product is one part of a result. Each has a file in products/, which lays it out, fills it,
// reads it back and joins the shards of it.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "engine/pixel_sums.hpp"
#include "engine/sums.hpp"
#include "result/reader.hpp"

namespace ringfold {

/// Totals are what the engines add up over all the frames of a scan. They are empty unless a
/// Product needs them.
struct Totals {
  Shape shape;
  std::vector<PixelSums> pixels;
};

/// Fills a Product's arrays by their offsets, so that workers need no HDF5.
class Filler {
 public:
  virtual ~Filler() = default;

  /// Marks the rows of a new file as not yet written.
  virtual void blank(std::size_t /*threads*/) {}
  /// Workers call this at the same time.
  virtual void write(const Batch& /*batch*/, const Sums& /*sums*/) {}
  /// Takes the rows of another result that `status` does not call pending.
  virtual void copy(const ResultReader& /*from*/, std::span<const FrameStatus> /*status*/,
                    std::size_t /*first_row*/) {}
  /// Stores the status of a stretch of rows, which are durable by now.
  virtual void record(std::span<const FrameStatus> /*status*/, std::size_t /*first_row*/,
                      std::size_t /*end_row*/) {}

  /// Tells whether it is made of Totals. Those are not saved, so a resumed job reads every frame.
  [[nodiscard]] virtual bool needs_totals() const { return false; }
  virtual void finish(const Totals& /*totals*/) {}
};

struct Product {
  /// Adds its groups to /entry, unless the description does not ask for it.
  void (*lay_out)(const hdf5::Node& entry, const ResultDescription& description);
  /// Sets its own members of the description.
  void (*read)(const ResultReader& stored, ResultDescription& description);
  /// Appends the next shard's values. Returns false if that has other contents.
  bool (*append)(ResultDescription& whole, const ResultDescription& part);
  /// This is null, or returns null, if laying out has written it all. The last two arguments
  /// outlive the Filler.
  std::unique_ptr<Filler> (*open)(const ResultReader& laid_out, const File& file,
                                  const ResultDescription& description);
};

extern const Product patterns_product;
extern const Product counters_product;
extern const Product corrections_product;
extern const Product origins_product;
extern const Product stack_statistics_product;

/// The patterns come first, since the others are checked against their number of rows.
inline std::vector<const Product*> products() {
  return {&patterns_product, &counters_product, &corrections_product, &origins_product,
          &stack_statistics_product};
}

}  // namespace ringfold
