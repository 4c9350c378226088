// What the ranks tell each other.
#pragma once

#include "mpi/ranks.hpp"
#include "run/campaign.hpp"

namespace ringfold {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ScanReport, input, output, state, error, frames, done, missing,
                                   damaged, faults)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JobReport, scans, interrupted, integrated, device, threads,
                                   setup_seconds, seconds, stage_seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EnergyReading, of_gpu, counter, seconds, joules, note)

inline void to_json(mpi::Message& message, const WorkPiece& piece) {
  message = {{"name", piece.name},
             {"inputs", piece.inputs},
             {"output", piece.output},
             {"fingerprint", piece.fingerprint},
             {"rows", piece.rows}};
  if (piece.shard) message["shard"] = {piece.shard->index, piece.shard->count};
}

inline void from_json(const mpi::Message& message, WorkPiece& piece) {
  piece = {message.at("name"),        message.at("inputs"), message.at("output"),
           message.at("fingerprint"), std::nullopt,         message.at("rows")};
  if (message.contains("shard")) piece.shard = {message["shard"][0], message["shard"][1]};
}

}  // namespace ringfold
