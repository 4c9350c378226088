#include "stream/series_stack.hpp"

#include <filesystem>
#include <utility>

#include "input/described_pixels.hpp"
#include "platform/fail.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

std::size_t choose_series_channel(const std::string& title, const std::vector<std::string>& names,
                                  std::optional<std::size_t> asked) {
  const std::size_t count = std::max<std::size_t>(names.size(), 1);
  if (asked ? *asked < count : count == 1) return asked.value_or(0);
  std::string choices;
  for (std::size_t i = 0; i < names.size(); ++i) choices += fmt::format("; {} is {}", i, names[i]);
  fail("{}: has {}; choose one with --channel, counting from 0{}", title,
       count_of(count, "channel"), choices);
}

class SeriesStack final : public Stack {
 public:
  SeriesStack(std::shared_ptr<const Series> series, StackInfo info, std::size_t channel,
              bool has_finished_file)
      : series_(std::move(series)),
        info_(std::move(info)),
        channel_(channel),
        has_finished_file_(has_finished_file) {}

  [[nodiscard]] const StackInfo& info() const override { return info_; }

  FrameSurvey survey(std::size_t index) override {
    const auto found = series_->locate(index);
    if (const auto* pieces = std::get_if<Pieces>(&found))
      return survey_pieces(*pieces, info_.shape);
    FrameSurvey survey;
    survey.fault = std::get<Fault>(found);
    return survey;
  }

  Frame frame(std::size_t index) override {
    auto found = series_->locate(index);
    Frame frame;
    if (auto* pieces = std::get_if<Pieces>(&found)) {
      frame = frame_from_pieces(std::move(*pieces), info_.shape);
    } else {
      frame.content = std::get<Fault>(found);
    }
    frame.source = title_;
    frame.index_in_source = index;
    return frame;
  }

  void list_links(Links& links) override {
    if (has_finished_file_) links.add(std::filesystem::absolute(series_->place().raw), true);
  }

  PixelFacts pixel_facts() override {
    const SeriesHeader& header = series_->start().header;
    if (!header.mask_fault.empty()) {
      fail("{}: its pixel mask cannot be read, because {}; --no-detector-mask goes on without it",
           *title_, header.mask_fault);
    }
    PixelFacts facts{{}, limits_of_saturation(header.saturation)};
    if (channel_ < header.masks.size()) facts.mask = *header.masks[channel_];
    return facts;
  }

  std::optional<Sensor> sensor() override { return series_->start().header.sensor; }

 private:
  std::shared_ptr<const Series> series_;
  std::shared_ptr<const std::string> title_ = std::make_shared<const std::string>(series_->title());
  StackInfo info_;
  std::size_t channel_;
  bool has_finished_file_;
};

}  // namespace

std::optional<InputName> input_of_series(const std::shared_ptr<const Series>& series,
                                         const Series::State& state) {
  const SeriesHeader& header = series->start().header;
  const std::optional<Shape> shape = state.format ? state.format->shape : header.shape;
  if (!shape) return std::nullopt;
  const bool has_file = !series->place().raw.empty() && state.saving_failure.empty();
  InputName name{has_file ? series->place().raw : series->title(), std::nullopt};
  if (has_file) name.dataset = kRawFrames;
  name.is_in_memory = !has_file;
  name.open = [series,
               info = StackInfo{has_file ? name.path + "::" + kRawFrames : name.path,
                                *shape,
                                state.frames,
                                {state.frames},
                                {}},
               channels = state.format ? state.format->channels : header.channels,
               has_finished_file = has_file && state.has_ended](const StackOptions& options) {
    return std::make_unique<SeriesStack>(
        series, info, choose_series_channel(series->title(), channels, options.channel),
        has_finished_file);
  };
  return name;
}

}  // namespace ringfold
