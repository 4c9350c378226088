// One scan that is still being written.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "run/crew.hpp"
#include "run/live_result.hpp"
#include "run/opened_task.hpp"

namespace ringfold {

class LiveScan {
 public:
  LiveScan(Task task, Crew& crew, const JobObserver& observer);

  void set_inputs(const std::vector<std::string>& inputs);

  /// Opens the inputs anew and integrates what has arrived. Returns how many rows that made. Inputs
  /// that cannot be opened are no failure, but set `obstacle`.
  std::size_t poll(const WorkerPool::KeepGoing& keep_going);

  /// Empty if the latest poll could open the inputs.
  [[nodiscard]] const std::string& obstacle() const { return obstacle_; }
  [[nodiscard]] std::size_t rows_seen() const { return rows_seen_; }
  [[nodiscard]] std::size_t rows_done() const;
  /// Whether the input says that it can get no more frames, and all of them are done.
  [[nodiscard]] bool is_whole() const { return whole_; }

  /// Leaves a partial file as an ordinary job would, with the rows that are certain. Returns the
  /// task that completes it.
  Task hand_over();
  /// Removes its partial file.
  void withdraw();

 private:
  struct Place {
    std::string name;
    std::size_t first_frame;
    std::size_t frames;
  };

  [[nodiscard]] std::unique_ptr<RowSource> open_if_changed();
  void open_result(RowSource& source);
  /// How many of the first rows still stand for the same frames.
  std::size_t note_places(const RowSource& source);
  void make_room(RowSource& source, std::size_t valid_rows);
  /// Marks as done whatever is not to be read now.
  std::vector<FrameStatus> choose_rows(RowSource& source);
  [[nodiscard]] ResultDescription describe(RowSource& source);

  Task task_;
  Crew& crew_;
  const JobObserver& observer_;
  GrowingSource growing_;
  std::optional<FileWatch> watch_;
  std::vector<std::string> watched_names_;
  std::unique_ptr<LiveResult> result_;
  std::vector<std::vector<Place>> places_;
  /// The checksums of the mask and the other images, and the meaning of negative values.
  std::string images_;
  std::string obstacle_;
  std::size_t rows_seen_ = 0;
  /// No frame has been seen from here on.
  std::size_t frontier_ = 0;
  bool whole_ = false;
};

}  // namespace ringfold
