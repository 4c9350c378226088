#include "tools/simulate/simulate.hpp"

#include <algorithm>
#include <filesystem>
#include <functional>

#include "codec/bitshuffle.hpp"
#include "geometry/poni.hpp"
#include "input/image.hpp"
#include "input/input_names.hpp"
#include "platform/choice.hpp"
#include "platform/interruption.hpp"
#include "platform/limits.hpp"
#include "platform/machine/topology.hpp"
#include "platform/parallel.hpp"
#include "result/output_file.hpp"
#include "ringfold/version.hpp"
#include "tools/simulate/frame_painter.hpp"
#include "tools/stack_writer.hpp"

namespace ringfold {
namespace {

/// Makes the chunks of the frames that differ.
struct ChunkSource {
  std::size_t distinct_frames;
  std::size_t threads;
  std::function<Bytes(std::size_t)> make_chunk;
};

ChunkSource painted_chunks(const Workload& workload, const Geometry& geometry, Shape shape,
                           std::uint64_t seed) {
  const std::size_t threads = detect_topology().default_workers();
  const auto painter =
      std::make_shared<const FramePainter>(workload, geometry, shape, seed, threads);
  return {workload.content == Content::liquid ? FramePainter::kLiquidPeriod : limits::kFrames,
          threads, [painter, type = workload.type](std::size_t index) {
            return encode_bitshuffle_lz4(painter->paint(index), pixel_bytes(type));
          }};
}

ChunkSource recorded_chunks(const Workload& workload, const std::string& recording, Shape shape) {
  const std::shared_ptr<Stack> stack = open_images(parse_input_name(recording), {});
  if (stack->info().frames == 0 || stack->info().shape != shape ||
      stack->survey(0).type != workload.type) {
    fail("{}: the workload '{}' needs {} frames of {}", stack->info().name, workload.name,
         name_of(workload.type), to_string(shape));
  }
  // Only one thread may run it, because HDF5 is involved.
  return {stack->info().frames, 1, [stack](std::size_t index) {
            const Frame frame = stack->frame(index);
            // The detector's own compressed bytes are part of what is real about them.
            if (const auto* chunk = std::get_if<BitshuffleChunk>(&frame.content)) {
              Bytes bytes(chunk->stored.size);
              chunk->stored.read(0, bytes);
              return bytes;
            }
            const Image image = load_image(*stack, index);
            return encode_bitshuffle_lz4(image.pixels, pixel_bytes(image.type));
          }};
}

void write_frames(StackWriter& writer, std::size_t frames, std::size_t distinct,
                  const ChunkSource& source) {
  std::vector<Bytes> chunks(2 * source.threads);
  for (std::size_t first = 0; first < distinct; first += chunks.size()) {
    const std::size_t count = std::min(chunks.size(), distinct - first);
    parallel_for(count, source.threads,
                 [&](std::size_t i) { chunks[i] = source.make_chunk(first + i); });
    for (std::size_t i = 0; i < count; ++i) writer.write_chunk(first + i, chunks[i]);
  }
  for (std::size_t frame = distinct; frame < frames; ++frame) {
    check_interruption();
    writer.copy_chunk(frame - distinct, frame);
  }
}

void check_request(const Simulation& simulation, const Workload& workload) {
  if (simulation.frames < 1 || simulation.frames > limits::kFrames)
    fail<UsageError>("--frames must be from 1 to {}", limits::kFrames);
  if (simulation.distinct_frames == 0U) fail<UsageError>("--distinct must be at least 1");
  if ((workload.content == Content::recorded) != simulation.recording.has_value()) {
    fail<UsageError>("the workload 'real' needs --from, and no other takes it");
  }
}

}  // namespace

SimulatedFiles simulate(const Simulation& simulation) {
  const Workload& workload = choose(kWorkloads, simulation.workload, "the workload");
  check_request(simulation, workload);
  const std::string stem = std::filesystem::path(simulation.folder) / workload.name;
  SimulatedFiles files{stem + ".h5", stem + ".poni", &workload};
  const PoniFile poni = parse_poni(poni_text(workload), files.poni);
  const Shape shape = frame_shape(poni.geometry.detector).value_or(Shape{});
  const ChunkSource source = simulation.recording
                                 ? recorded_chunks(workload, *simulation.recording, shape)
                                 : painted_chunks(workload, poni.geometry, shape, simulation.seed);
  if (simulation.recording &&
      identify(parse_input_name(*simulation.recording).path) == identify(files.stack)) {
    fail("{}: is the input, and cannot be the output", files.stack);
  }

  std::error_code error;
  std::filesystem::create_directories(simulation.folder, error);
  if (error) fail("{}: cannot create the folder: {}", simulation.folder, error.message());
  OutputFile output(files.stack, OutputKind::simulated_stack);
  if (name_is_taken(files.poni) && read_text_file(files.poni, "a PONI file") != poni.text)
    fail("{}: exists already, and is not the simulation's, so --overwrite does not replace it",
         files.poni);
  for (const std::string& path : {files.stack, output.partial_path(), files.poni}) {
    if (identify(path) && !simulation.overwrite)
      fail("{}: exists already; --overwrite replaces it", path);
  }
  output.create_partial(simulation.overwrite, [&](const std::string& path, const File& /*file*/) {
    StackWriter writer(path, {simulation.frames}, shape, workload.type);
    write_frames(writer, simulation.frames,
                 std::min({simulation.frames, source.distinct_frames,
                           simulation.distinct_frames.value_or(simulation.frames)}),
                 source);
    writer.write_process(
        "simulation", {{"program", std::string("ringfold")}, {"version", std::string(version())}});
    writer.close();
  });
  output.publish(simulation.overwrite);
  write_text_file(files.poni, poni.text);
  return files;
}

}  // namespace ringfold
