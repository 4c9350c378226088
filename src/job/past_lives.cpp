#include "job/past_lives.hpp"

#include <set>

namespace ringfold {
namespace {

constexpr char kBegunNote = 'o';
constexpr char kFinishedNote = 'f';

struct PastLives {
  const Journal* journal = nullptr;
  std::set<std::string> begun;
  std::set<std::string> finished;
};

PastLives& past_lives() {
  static PastLives lives;
  return lives;
}

void note_output(char kind, const std::string& output) {
  if (const Journal* journal = past_lives().journal) journal->add(kind, view_bytes(output));
}

}  // namespace

void keep_outputs_in(const Journal& journal) {
  const std::vector<std::string> begun = journal.notes_of(kBegunNote);
  const std::vector<std::string> finished = journal.notes_of(kFinishedNote);
  past_lives() = {&journal, {begun.begin(), begun.end()}, {finished.begin(), finished.end()}};
}

void note_output_begun(const std::string& output) { note_output(kBegunNote, output); }
void note_output_finished(const std::string& output) { note_output(kFinishedNote, output); }

bool was_begun_in_past_life(const std::string& output) {
  return past_lives().begun.contains(output);
}

bool was_finished_in_past_life(const std::string& output) {
  return past_lives().finished.contains(output);
}

}  // namespace ringfold
