#include "tools/simulate/simulate.hpp"

#include <algorithm>
#include <deque>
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
#include "tools/simulate/exposure_painter.hpp"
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

struct PlannedStack {
  std::string path;
  std::function<void(const std::string& path)> write;
};

/// Each has its path and its content.
using PlannedTexts = std::vector<std::pair<std::string, std::string>>;

void close_simulated(StackWriter& writer) {
  writer.write_process("simulation",
                       {{"program", std::string("ringfold")}, {"version", std::string(version())}});
  writer.close();
}

/// Refuses before it writes anything.
void write_all(const Simulation& simulation, const std::vector<PlannedStack>& stacks,
               const PlannedTexts& texts) {
  std::error_code error;
  std::filesystem::create_directories(simulation.folder, error);
  if (error) fail("{}: cannot create the folder: {}", simulation.folder, error.message());
  std::deque<OutputFile> outputs;
  std::vector<std::string> paths;
  for (const PlannedStack& stack : stacks) {
    const OutputFile& output = outputs.emplace_back(stack.path, OutputKind::simulated_stack);
    paths.insert(paths.end(), {stack.path, output.partial_path()});
  }
  for (const auto& [path, text] : texts) {
    if (name_is_taken(path) && read_text_file(path, "the simulation's text") != text)
      fail("{}: exists already, and is not the simulation's, so --overwrite does not replace it",
           path);
    paths.push_back(path);
  }
  for (const std::string& path : paths) {
    if (identify(path) && !simulation.overwrite)
      fail("{}: exists already; --overwrite replaces it", path);
  }
  for (std::size_t i = 0; i < stacks.size(); ++i) {
    outputs[i].create_partial(
        simulation.overwrite,
        [&](const std::string& path, const File& /*file*/) { stacks[i].write(path); });
    outputs[i].publish(simulation.overwrite);
  }
  for (const auto& [path, text] : texts) write_text_file(path, text);
}

void simulate_workload(const Simulation& simulation, const Workload& workload,
                       SimulatedFiles& files) {
  if (!simulation.frames)
    fail<UsageError>("--frames is required for the workload '{}'", workload.name);
  const std::size_t frames = *simulation.frames;
  if (frames < 1 || frames > limits::kFrames)
    fail<UsageError>("--frames must be from 1 to {}", limits::kFrames);
  if (simulation.distinct_frames == 0U) fail<UsageError>("--distinct must be at least 1");
  if ((workload.content == Content::recorded) != simulation.recording.has_value())
    fail<UsageError>("the workload 'real' needs --from, and no other takes it");
  const PoniFile poni = parse_poni(poni_text(workload), files.poni);
  const Shape shape = frame_shape(poni.geometry.detector).value_or(Shape{});
  const ChunkSource source = simulation.recording
                                 ? recorded_chunks(workload, *simulation.recording, shape)
                                 : painted_chunks(workload, poni.geometry, shape, simulation.seed);
  if (simulation.recording &&
      identify(parse_input_name(*simulation.recording).path) == identify(files.stack)) {
    fail("{}: is the input, and cannot be the output", files.stack);
  }
  const auto write = [&](const std::string& path) {
    const std::size_t distinct =
        std::min({frames, source.distinct_frames, simulation.distinct_frames.value_or(frames)});
    // A stream repeats the frames by itself.
    const std::size_t stored = simulation.serving.port ? distinct : frames;
    StackWriter writer(path, {stored}, shape, workload.type);
    write_frames(writer, stored, distinct, source);
    close_simulated(writer);
  };
  write_all(simulation, {{files.stack, write}}, {{files.poni, poni.text}});
  files.job = workload.job;
}

void simulate_experiment(const Simulation& simulation, const Experiment& experiment,
                         const std::string& stem, SimulatedFiles& files) {
  // A stream can repeat the frames.
  const bool is_repeated = simulation.serving.port && simulation.frames > 0U;
  if ((simulation.frames && !is_repeated) || simulation.distinct_frames || simulation.recording) {
    fail<UsageError>(
        "the experiment '{}' has its own frames, and takes no --frames, --distinct or --from",
        simulation.workload);
  }
  const PoniFile poni = parse_poni(
      fmt::format("# The geometry of ringfold's simulated experiment '{}'\nponi_version: 2.1\n{}",
                  simulation.workload, experiment.geometry),
      files.poni);
  const Shape shape = frame_shape(poni.geometry.detector).value_or(Shape{});
  const ExposurePainter painter(experiment, poni.geometry, shape);
  std::vector<PlannedStack> stacks;
  std::size_t earlier_frames = 0;
  for (const Recording& recording : experiment.recordings) {
    const auto write = [&, earlier_frames](const std::string& path) {
      const std::size_t frames = recording.exposures.size();
      const auto make_chunk = [&](std::size_t index) {
        return encode_bitshuffle_lz4(
            painter.paint(recording.exposures[index], simulation.seed, earlier_frames + index),
            sizeof(std::int32_t));
      };
      StackWriter writer(path, {frames}, shape, PixelType::int32);
      write_frames(writer, frames, frames,
                   {frames, detect_topology().default_workers(), make_chunk});
      writer.write_detector(painter.mask(), {});
      writer.write_sensor({"Silicon", Experiment::kSensorThicknessM});
      writer.write_counters(recording.counters);
      close_simulated(writer);
    };
    stacks.push_back({stem + recording.suffix + ".h5", write});
    if (!recording.suffix.empty()) files.others.push_back(stacks.back().path);
    earlier_frames += recording.exposures.size();
  }
  PlannedTexts texts{{files.poni, poni.text}};
  if (!experiment.log.empty())
    texts.emplace_back(files.others.emplace_back(stem + "_log.csv"), experiment.log);
  write_all(simulation, stacks, texts);
  files.job = fmt::format("{}--polarization 0.99 --sensor-efficiency --error-model poisson",
                          simulation.serving.port ? "" : "--monitor i0 ");
}

/// The experiments come first, and then the workloads, which have nothing to make.
std::vector<NamedExperiment> all_simulations() {
  std::vector<NamedExperiment> all(kExperiments.begin(), kExperiments.end());
  for (const Workload& workload : kWorkloads) all.push_back({workload.name, nullptr});
  return all;
}

}  // namespace

std::string list_simulations() { return list_names(all_simulations()); }

SimulatedFiles simulate(const Simulation& simulation) {
  const std::vector<NamedExperiment> all = all_simulations();
  const auto [name, make_experiment] = choose(all, simulation.workload, "the workload");
  const std::string stem = std::filesystem::path(simulation.folder) / name;
  SimulatedFiles files{stem + ".h5", stem + ".poni", {}, {}};
  if (make_experiment != nullptr) {
    simulate_experiment(simulation, make_experiment(), stem, files);
  } else {
    simulate_workload(simulation, choose(kWorkloads, name, "the workload"), files);
  }
  return files;
}

}  // namespace ringfold
