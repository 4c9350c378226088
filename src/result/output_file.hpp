// The names under which an output lives, and the lock that keeps two jobs from writing one.
//
// It is laid out as OUT.partial.new, filled as OUT.partial and finished as OUT. So whatever bears
// one of the last two names is a valid file, whenever the process was killed.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <string>

#include "platform/file.hpp"
#include "platform/lock_file.hpp"
#include "result/own_files.hpp"

namespace ringfold {

class OutputFile {
 public:
  /// Locks the partial file if there is one, and changes nothing. Refuses a name that says another
  /// format, or that one of the user's own files has.
  explicit OutputFile(std::string path, OutputKind kind = OutputKind::result);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  /// Removes a file that has not been established.
  ~OutputFile();

  /// Lists every name that it may write or replace.
  static std::array<std::string, 3> names(const std::string& path);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const std::string& partial_path() const { return partial_path_; }
  [[nodiscard]] bool finished_exists() const;
  [[nodiscard]] bool partial_exists() const { return partial_ != nullptr; }
  /// Refuses unless neither exists.
  void check_absent() const;

  using LayOut = std::function<void(const std::string& path, const File& file)>;
  /// Has `lay_out` write a new file, which is open at that path, and makes it the partial file.
  /// Unless `replace`, refuses if another job has finished the output meanwhile.
  void create_partial(bool replace, const LayOut& lay_out);
  /// Gives a new partial file its name, which costs two waits for the disk. A short job can skip
  /// it.
  void establish();
  [[nodiscard]] const File& partial() const { return *partial_; }
  /// Returns the name that the partial file has at present.
  [[nodiscard]] const std::string& working_path() const {
    return is_new_ ? new_path_ : partial_path_;
  }

  /// Gives the partial file its final name. An existing file of that name stays unless `replace`.
  void publish(bool replace);
  void discard_partial();

 private:
  File open_locked(const std::string& path, int flags);
  File create_new();

  std::string path_;
  OutputKind kind_;
  std::string partial_path_;
  std::string new_path_;
  /// It is taken only where the file system has no locks.
  std::unique_ptr<LockFile> lock_file_;
  std::unique_ptr<File> partial_;
  bool is_new_ = false;
};

}  // namespace ringfold
