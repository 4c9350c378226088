// How the Dealer cuts, retries and merges, with this process's threads as the carriers.
#include "run/dealer.hpp"

#include "codec/bitshuffle.hpp"
#include "result/reader.hpp"
#include "run/job.hpp"
#include "run/parts.hpp"
#include "run/report_json.hpp"
#include "support.hpp"
#include "tools/stack_writer.hpp"

namespace ringfold::test {
namespace {

TEST(PieceSizes, OnlyTheScansThatWouldMakeATailAreCut) {
  constexpr std::size_t kRows = 25'000;
  for (const auto& [left, due] : {std::pair{200U, 1U}, {100U, 3U}, {1U, 3U}})
    EXPECT_EQ(count_pieces(kRows, left * kRows, 200 * kRows, {64}, false), due);
  constexpr std::size_t kMillion = 1'000'000;
  EXPECT_EQ(count_pieces(kMillion, kMillion, kMillion, {4}, false), 32);
  EXPECT_EQ(count_pieces(kMillion, kMillion, kMillion, {4}, true), 4);
  EXPECT_EQ(count_pieces(1500, 1500, 1500, {4}, true), 1);
  EXPECT_EQ(count_pieces(kMillion, kMillion, kMillion, {1}, false), 1);
  EXPECT_EQ(count_pieces(kMillion, kMillion, kMillion, {4, true}, false), 4);
}

TEST(PieceSizes, HandsAreLongAtFirstAndEvenAtTheEnd) {
  EXPECT_EQ(hand_rows(10'000'000, 4, 14'000), 420'000);
  EXPECT_EQ(hand_rows(700'000, 4, 14'000), 100'000);
  EXPECT_EQ(hand_rows(70'000, 4, 14'000), 14'000);
  EXPECT_EQ(hand_rows(4000, 4, 14'000), 1000);
}

template <class T>
T sent(const T& own) {
  T received;
  decode(encode(own), received);
  return received;
}

/// In scan s, frame i holds 100 s + i in every pixel.
class DealerTest : public testing::Test {
 protected:
  void begin(const std::vector<std::size_t>& lengths) {
    constexpr Shape kShape{20, 30};
    std::filesystem::create_directory(folder_ / "raw");
    for (std::size_t scan = 0; scan < lengths.size(); ++scan) {
      StackWriter writer(folder_ / fmt::format("raw/{}.h5", scan), {lengths[scan]}, kShape,
                         PixelType::uint16);
      for (std::size_t i = 0; i < lengths[scan]; ++i) {
        const std::vector pixels(kShape.pixels(), static_cast<std::uint16_t>(100 * scan + i));
        writer.write_chunk(i, encode_bitshuffle_lz4(view_bytes(pixels), 2));
      }
      writer.close();
    }
    folder_.write("a.poni",
                  "PixelSize1: 1e-4\nPixelSize2: 1e-4\nDistance: 1\nPoni1: 0\nPoni2: 0\nRot1: "
                  "0\nRot2: 0\nRot3: 0");
    JobOptions options;
    options.inputs = {folder_ / "raw"};
    options.poni = folder_ / "a.poni";
    options.output = folder_ / "out/";
    options.npt = 1;
    options.no_solid_angle = true;
    options.device = "cpu";
    options.threads = 2;
    settings_ = read_settings(options);
    list_ = std::make_unique<ScanList>(settings_);
    dealer_ = std::make_unique<Dealer>(*list_, observer_);
    dealer_->look_for_sharing();
    dealer_->survey(0);
    runtime_ = std::make_unique<Runtime>(settings_);
  }

  /// The hand and its report both travel as messages.
  void carry(const Hand& hand, const Carrier& carrier = {"a", "a"}) {
    const Hand own = sent(hand);
    const Report report = own.parts > 0 ? merge_pieces(own.pieces.front().output, own.parts, 0)
                                        : integrate_pieces(*runtime_, settings_, own, 0, observer_);
    dealer_->settle(hand, sent(report), carrier);
  }

  void expect_right_rows(std::size_t scan, std::size_t rows) const {
    const std::string path = folder_ / fmt::format("out/{}.h5", scan);
    const std::vector<double> found = ResultReader(path).numbers("/entry/data/I", {rows, 1});
    for (std::size_t row = 0; row < rows; ++row) {
      const auto due = static_cast<double>(100 * scan + row);
      EXPECT_NEAR(found[row], due, 2e-6 * due);
    }
    EXPECT_FALSE(std::filesystem::exists(parts_folder(path)));
  }

  TemporaryFolder folder_;
  Settings settings_;
  Observer observer_;
  std::unique_ptr<ScanList> list_;
  std::unique_ptr<Dealer> dealer_;
  std::unique_ptr<Runtime> runtime_;
};

TEST_F(DealerTest, ALongScanIsCutAndMerged) {
  begin({96});
  std::size_t merged_parts = 0;
  while (dealer_->has_work()) {
    const Hand hand = dealer_->deal(3);
    merged_parts += hand.parts;
    carry(hand);
  }
  EXPECT_EQ(merged_parts, 12);
  const Report report = conclude(*list_, dealer_->report(), observer_);
  EXPECT_EQ(report.integrated, 96);
  EXPECT_EQ(report.done, 96);
  EXPECT_THAT(report.device, testing::StartsWith("1 x cpu"));
  expect_right_rows(0, 96);
}

TEST_F(DealerTest, FixedCarriersGetEvenSharesOfManySmallScans) {
  const std::vector<std::size_t> lengths(40, 3);
  begin(lengths);
  const std::vector<std::string> hosts{"a", "b", "c"};
  const std::vector<Hand> first = dealer_->deal_round(hosts);
  for (const Hand& hand : first) {
    std::size_t rows = 0;
    for (const Scan& piece : hand.pieces) rows += piece.rows;
    EXPECT_NEAR(static_cast<double>(rows), 40, 3);
    carry(hand);
  }
  while (dealer_->has_work()) {
    for (const Hand& hand : dealer_->deal_round(hosts)) carry(hand);
  }
  for (std::size_t scan = 0; scan < lengths.size(); ++scan) expect_right_rows(scan, 3);
}

TEST_F(DealerTest, APieceThatIsLostAgainAndAgainFailsOnlyItsScan) {
  begin({5, 5});
  for (std::size_t attempt = 0; attempt < Dealer::kMostAttempts; ++attempt)
    dealer_->take_back(dealer_->deal(1), "it was lost", 1, true);
  carry(dealer_->deal(1));
  ASSERT_FALSE(dealer_->has_work());
  const Report report = dealer_->report();
  EXPECT_EQ(report.scans[0].error, "given up after 4 attempts; in the last, it was lost");
  EXPECT_EQ(report.scans[1].state, ScanState::done);
  expect_right_rows(1, 5);
}

TEST_F(DealerTest, AScanThatFailsIsTriedOnOneOtherHost) {
  begin({5});
  std::filesystem::remove(folder_ / "raw/0.h5");
  carry(dealer_->deal(1), {"a, rank 0", "a", true});
  const Hand again = dealer_->deal(1);
  EXPECT_EQ(again.avoided_host, "a");
  carry(again, {"b, rank 1", "b", true});
  EXPECT_FALSE(dealer_->has_work());
  EXPECT_THAT(dealer_->report().scans[0].error, testing::EndsWith("(on b, rank 1)"));
}

TEST_F(DealerTest, AStoppedJobCountsWhatWasSaved) {
  begin({96});
  carry(dealer_->deal(3));
  dealer_->stop();
  EXPECT_TRUE(dealer_->deal(3).pieces.empty());
  const Report report = conclude(*list_, dealer_->report(), observer_);
  EXPECT_TRUE(report.interrupted);
  EXPECT_EQ(report.scans[0].state, ScanState::unfinished);
  EXPECT_EQ(report.done, 8);
  EXPECT_EQ(report.frames, 96);
}

}  // namespace
}  // namespace ringfold::test
