// An open file that any number of threads read or write by offset.
#pragma once

#include <sys/types.h>

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "platform/buffer.hpp"

namespace ringfold {

/// It is equal for two names of one file.
struct FileIdentity {
  dev_t device = 0;
  ino_t inode = 0;

  auto operator<=>(const FileIdentity&) const = default;
};

/// Returns nothing if nothing exists at `path`.
std::optional<FileIdentity> identify(const std::string& path);

class File {
 public:
  /// Takes over an open descriptor.
  File(std::string path, int descriptor);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  File(File&& other) noexcept;
  File& operator=(File&&) = delete;
  ~File();

  /// Opens a file to read, without a lock. Refuses anything but a regular file.
  static File open_input(const std::string& path);

  /// These two make a file that goes when it is closed. Messages call it `name`.
  static File in_memory_only(std::string name);
  static File in_temporary_folder(std::string name);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] std::uint64_t size_bytes() const;
  [[nodiscard]] FileIdentity identity() const;

  /// Fills `bytes`, or as much of it as lies before the end of the file, and returns that count.
  [[nodiscard]] std::size_t read_until_end(std::uint64_t offset, ByteSpan bytes) const;
  /// Does the same for a header, and returns it as text.
  [[nodiscard]] std::string read_text(std::uint64_t offset, std::size_t most_bytes) const;
  /// Fills `bytes`; a file that ends too soon is an error.
  void read(std::uint64_t offset, ByteSpan bytes) const;
  /// Fills `bytes` and returns true if that takes no wait for storage.
  [[nodiscard]] bool read_if_cached(std::uint64_t offset, ByteSpan bytes) const;
  /// Also returns false where the file system does not say.
  [[nodiscard]] bool is_uncached(std::uint64_t offset) const;
  /// Sends bytes on their way to the page cache, and does not wait for them.
  void start_fetching(std::uint64_t offset, std::size_t count) const;

  void write(std::uint64_t offset, ByteView bytes) const;
  /// These two are only tried. The second frees the storage of a part, which then reads as zeros.
  void try_resizing(std::uint64_t size_bytes) const;
  void try_discarding(std::uint64_t offset, std::size_t count) const;
  /// Tells whether the file lies on a RAM disk.
  [[nodiscard]] bool in_memory() const;
  /// Claims the storage for all of the file, where the file system can, so that a full disk shows.
  void reserve() const;
  /// Sends written bytes on their way to storage, and does not wait for them.
  void start_storing(std::uint64_t offset, std::size_t count) const;
  /// Returns once everything written so far would survive a power cut.
  void make_durable() const;

  /// Throws what closing the file would report. Network file systems tell of a full disk only then.
  void check_closing() const;

 private:
  std::string path_;
  int descriptor_;
};

/// Returns the content of a small file. If it is too large, the refusal says that it is no `kind`.
std::string read_text_file(const std::string& path, std::string_view kind);

void write_text_file(const std::string& path, std::string_view text);

/// A symbolic link that leads nowhere also takes its name.
bool name_is_taken(const std::string& path);
/// Makes what was renamed in a folder survive a power cut, where the file system can.
void make_names_durable(const std::string& folder);
std::string host_name();

/// Returns how many files this process may have open at once.
std::size_t descriptor_limit();

/// Returns 0 or a value of errno: EEXIST if `to` exists and may not be replaced.
int move_file(const std::string& from, const std::string& to, bool replace);

}  // namespace ringfold
