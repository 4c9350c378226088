#include "input/frame_set.hpp"

#include <fmt/format.h>

#include <chrono>
#include <filesystem>

#include "support.hpp"

namespace ringfold::test {
namespace {

class SeriesTest : public testing::Test {
 protected:
  SeriesTest() {
    for (int number = 0; number < 3; ++number) {
      const std::string name = fmt::format("frame_{}.edf", number);
      write_images(name, 1);
      names_.push_back({folder_ / name, std::nullopt});
    }
  }

  /// The file is dated back, since one that has just been written is never taken to be unchanged.
  void write_images(const std::string& name, int count) const {
    const std::string image =
        "{\nByteOrder = LowByteFirst ;\nDataType = UnsignedByte ;\nDim_1 = 2 ;\nDim_2 = 2 ;\n"
        "Size = 4 ;\n}\nabcd";
    folder_.write(name, count == 1 ? image : image + image);
    std::filesystem::last_write_time(
        folder_ / name, std::filesystem::file_time_type::clock::now() - std::chrono::hours(1));
  }

  TemporaryFolder folder_;
  std::vector<InputName> names_;
};

TEST_F(SeriesTest, FilesThatAreAlikeShareTheirFactsButNotTheirFaults) {
  FrameSet frames(names_, {});
  EXPECT_EQ(frames.inputs()[0].facts, frames.inputs()[2].facts);
  std::filesystem::remove(names_[1].path);
  EXPECT_NE(frames.frame(1).fault(), nullptr);
  for (const std::size_t index : {0U, 2U}) {
    const Frame frame = frames.frame(index);
    EXPECT_EQ(frame.fault(), nullptr);
    EXPECT_EQ(*frame.source, names_[index].path);
  }
}

TEST_F(SeriesTest, ALaterLookOpensOnlyTheFileThatHasChanged) {
  GrowingInputs growing;
  const FrameSet earlier(names_, {}, &growing);
  write_images("frame_1.edf", 2);
  const FrameSet later(names_, {}, &growing);
  EXPECT_EQ(later.size(), 4);
  EXPECT_EQ(later.inputs()[1].frames(), 2);
  EXPECT_EQ(later.inputs()[2].facts, earlier.inputs()[2].facts);
}

}  // namespace
}  // namespace ringfold::test
