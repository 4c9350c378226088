// libFuzzer's targets. RINGFOLD_FUZZ_TARGET names one, and each may only return or throw an Error.
#include <gtest/gtest.h>

#include <cstdlib>
#include <map>

#include "../cpp/engine_support.hpp"
#include "codec/filters.hpp"
#include "engine/cpu/cpu_engine.hpp"
#include "geometry/spline.hpp"
#include "input/chunk_streams.hpp"
#include "input/counters/log_table.hpp"
#include "input/counters/written_number.hpp"
#include "input/frame_selection.hpp"
#include "input/image.hpp"
#include "input/images/fabio.hpp"
#include "input/images/image_stack.hpp"
#include "input/input_names.hpp"
#include "job/options/resolve.hpp"
#include "job/output_names.hpp"
#include "job/settings.hpp"
#include "plan/make_plan.hpp"
#include "platform/fail.hpp"
#include "result/fingerprint.hpp"
#include "stream/message.hpp"

namespace ringfold::test {
namespace {

/// A larger claim is within ringfold's limits, but would only measure the fuzzer's memory.
constexpr std::size_t kMostPixels = std::size_t{1} << 18;

std::string text_of(ByteView input) { return {input.begin(), input.end()}; }

std::uint8_t take_byte(ByteView& input) {
  if (input.empty()) fail("the input is too short");
  const std::uint8_t byte = input.front();
  input = input.subspan(1);
  return byte;
}

/// Gives `use` a path at which the input can be read.
template <class Use>
void as_file(ByteView input, const Use& use) {
  const File file = File::in_memory_only("the input");
  file.write(0, input);
  use(fmt::format("/proc/self/fd/{}", file.descriptor()));
}

/// The first bytes choose the filters, the size of an element and the number of elements.
void fuzz_chunk(ByteView input) {
  const std::uint8_t choice = take_byte(input);
  const unsigned element_bytes = 1U << (take_byte(input) % 4U);
  const std::size_t elements = std::size_t{take_byte(input)} * 37;
  const auto bitshuffle = [&](unsigned codec) {
    return Filter{Filter::kBitshuffle, {0, 0, element_bytes, 0, codec}};
  };
  const Filters compressors{bitshuffle(0),       bitshuffle(2),          bitshuffle(3),
                            {Filter::kLz4, {}},  {Filter::kDeflate, {}}, {Filter::kLzf, {}},
                            {Filter::kZstd, {}}, {Filter::kBlosc, {}},   {Filter::kBlosc2, {}}};
  Filters filters{compressors[(choice & 15U) % compressors.size()]};
  if ((choice & 16U) != 0) filters.insert(filters.begin(), {Filter::kShuffle, {element_bytes}});
  if ((choice & 32U) != 0) filters.push_back({Filter::kFletcher32, {}});
  // Unlike Bytes, a vector ends exactly where the sanitizer begins to look.
  std::vector<std::uint8_t> decoded(elements * element_bytes);
  const auto file = std::make_shared<const File>(File::in_memory_only("the input"));
  file->write(0, input);
  const OpenPixels open =
      stream_of_chunk({file, 0, input.size()}, filters, element_bytes, decoded.size());
  if (open && !decoded.empty() && (choice & 64U) != 0) {
    load_from_stream(open, decoded);
    // Whatever our own decoder accepts must be what liblz4 makes of it.
    if (filters[0].id != Filter::kLz4) return;
    std::vector<std::uint8_t> whole(decoded.size());
    EXPECT_NO_THROW(undo_filters(filters, 0, input, whole));
    EXPECT_TRUE(whole == decoded);
  } else if (can_decode(filters)) {
    undo_filters(filters, 0, input, decoded);
  }
}

/// The CPU engine's own decoder, on each instruction set, has to agree with the reference.
void fuzz_engine(ByteView input) {
  static const Reduction reduction = [] {
    constexpr Shape kShape{67, 75};
    Random random(1);
    const Module module{random_geometry(random, kShape), kShape};
    return reduction_of(make_plan({&module, 1}, {{kUnits[0], 9}, Split::no}, 1),
                        {ErrorModel::poisson});
  }();
  static const auto engines = [] {
    std::vector<std::unique_ptr<Engine>> all;
    for (const cpu::Kernels* kernels : cpu::available_kernels())
      all.push_back(make_cpu_engine(reduction, *kernels, 1));
    return all;
  }();
  const Engine& engine = *engines[take_byte(input) % engines.size()];
  const auto type = static_cast<PixelType>(take_byte(input) % 6);
  const TestJob job{reduction, type, {{Bytes(input.begin(), input.end())}}};
  expect_like_reference(job, run_job(engine, job, 1));
}

void fuzz_image(ByteView input) {
  as_file(input, [](const std::string& path) {
    const auto stack = open_image_stack(std::make_shared<const File>(File::open_input(path)),
                                        {.channel = std::nullopt, .marks_dummies = true});
    const StackInfo& info = stack->info();
    stack->pixel_facts();
    stack->sensor();
    if (info.frames == 0 || info.shape.pixels() > kMostPixels) return;
    for (const std::size_t index : {std::size_t{0}, info.frames - 1}) {
      static_cast<void>(stack->header(index).values_of("counter/mon"));
      load_image(*stack, index);
    }
  });
}

void fuzz_poni(ByteView input) { check_units(parse_poni(text_of(input), "/absent/a.poni")); }

void fuzz_settings(ByteView input, std::optional<std::string> JobOptions::* option) {
  as_file(input, [&](const std::string& path) {
    JobOptions options;
    options.inputs = {"scan.h5"};
    options.output = "out.h5";
    options.*option = path;
    resolve_options(options);
  });
}

/// The first byte chooses among the short texts.
void fuzz_text(ByteView input) {
  const unsigned choice = take_byte(input) % 8U;
  const std::string text = text_of(input);
  if (choice == 0) parse_spline(text, "a.spline");
  if (choice == 1) as_file(input, read_edges);
  if (choice == 2) {
    const FrameSelection selection = FrameList(text).select(100);
    for (std::size_t row = 0; row < selection.count(); ++row)
      EXPECT_LT(selection.frame_of(row), 100);
  }
  if (choice == 3) parse_input_name(text);
  if (choice == 4) check_template(text);
  if (choice == 5) static_cast<void>(Fingerprint::parse(text).whole().difference(Fingerprint()));
  if (choice == 6) read_log_column(text, "log.csv", "I0", {{"a.tif", 0}});
  if (choice != 7) return;
  HeaderItems items;
  items.add_lines(text);
  for (const std::string& value : items.values_of("I0")) read_written_number(value);
}

/// The first byte is the version. In version 1, a byte of 0x1F stands between the parts.
void fuzz_stream(ByteView input) {
  if (input.empty()) return;
  const bool is_v1 = input.front() % 2 == 1;
  std::vector<Bytes> parts(1);
  for (const std::uint8_t byte : input.subspan(1)) {
    if (is_v1 && byte == 0x1F) {
      parts.emplace_back();
    } else {
      parts.back().push_back(byte);
    }
  }
  const std::vector<ByteView> views(parts.begin(), parts.end());
  for (const auto own : (is_v1 ? split_v1_messages : split_v2_messages)(views)) {
    const Message message = (is_v1 ? parse_v1_message : parse_v2_message)(own);
    const auto* image = std::get_if<ImageMessage>(&message);
    for (std::size_t i = 0; image != nullptr && i < image->images.size(); ++i) {
      const Payload& payload = image->images[i].payload;
      chunk_for(payload, payload.packing);
      chunk_for(payload, Packing::plain);
    }
  }
}

using Target = void (*)(ByteView);

Target chosen_target() {
  const std::map<std::string, Target> targets{
      {"chunk", fuzz_chunk},
      {"engine", fuzz_engine},
      {"image", fuzz_image},
      // It has seeds of its own, since it would otherwise be one format in seven.
      {"tiff", fuzz_image},
      {"poni", fuzz_poni},
      {"config", [](ByteView input) { fuzz_settings(input, &JobOptions::config); }},
      {"job", [](ByteView input) { fuzz_settings(input, &JobOptions::job); }},
      {"stream", fuzz_stream},
      {"text", fuzz_text}};
  set_fabio_reader({"/absent"});
  GTEST_FLAG_SET(break_on_failure, true);
  const char* name = ::secure_getenv("RINGFOLD_FUZZ_TARGET");
  return targets.at(name != nullptr ? name : "");
}

}  // namespace

}  // namespace ringfold::test

// c-blosc2 leaks a few bytes when it refuses a frame.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" const char* __lsan_default_suppressions() { return "leak:libblosc2"; }

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it by this name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const auto target = ringfold::test::chosen_target();
  try {
    target({data, size});
  } catch (const ringfold::Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer.
  }
  return 0;
}
