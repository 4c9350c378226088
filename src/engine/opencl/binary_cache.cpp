#include "engine/opencl/binary_cache.hpp"

#include <fcntl.h>
#include <libdeflate.h>

#include <cstdlib>
#include <filesystem>

#include "platform/fail.hpp"
#include "platform/file.hpp"

namespace ringfold::opencl {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kLargestEntryBytes = std::size_t{256} << 20;

std::string checksum(std::string_view bytes) {
  return fmt::format("{:08x}", libdeflate_crc32(0, bytes.data(), bytes.size()));
}

/// An entry is this and then the binary. Drivers crash on damaged binaries, so they never see one.
std::string entry_header(std::string_view recipe, std::string_view binary) {
  return fmt::format("{}\n{:016x} {}\n", recipe, binary.size(), checksum(binary));
}

std::optional<fs::path> entry_path(std::string_view recipe) {
  const auto absolute_path_in = [](const char* variable) -> std::optional<fs::path> {
    const char* value = ::secure_getenv(variable);
    return value != nullptr && value[0] == '/' ? std::optional<fs::path>(value) : std::nullopt;
  };
  const fs::path name = fs::path("ringfold") / "opencl" / checksum(recipe);
  if (const auto cache = absolute_path_in("XDG_CACHE_HOME")) return *cache / name;
  if (const auto home = absolute_path_in("HOME")) return *home / ".cache" / name;
  return std::nullopt;
}

}  // namespace

std::optional<std::string> find_binary(std::string_view recipe) {
  const std::optional<fs::path> path = entry_path(recipe);
  if (!path) return std::nullopt;
  try {
    const File file = File::open_input(*path);
    const std::size_t header_bytes = entry_header(recipe, {}).size();
    const std::size_t bytes = file.size_bytes();
    if (bytes <= header_bytes || bytes > kLargestEntryBytes) return std::nullopt;
    std::string binary = file.read_text(header_bytes, bytes - header_bytes);
    if (file.read_text(0, header_bytes) != entry_header(recipe, binary)) return std::nullopt;
    return binary;
  } catch (const Error&) {
    return std::nullopt;
  }
}

void keep_binary(std::string_view recipe, std::string_view binary) {
  const std::optional<fs::path> path = entry_path(recipe);
  if (!path) return;
  std::error_code error;
  fs::create_directories(path->parent_path(), error);
  std::string draft = path->string() + ".XXXXXX";
  const int descriptor = ::mkostemp(draft.data(), O_CLOEXEC);
  if (descriptor < 0) return;
  try {
    File(draft, descriptor).write(0, view_bytes(entry_header(recipe, binary).append(binary)));
    fs::rename(draft, *path);
  } catch (const std::runtime_error&) {
    fs::remove(draft, error);
  }
}

}  // namespace ringfold::opencl
