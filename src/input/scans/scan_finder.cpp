#include "input/scans/scan_finder.hpp"

#include <algorithm>
#include <deque>
#include <filesystem>
#include <tuple>
#include <utility>

#include "input/images/fabio.hpp"
#include "input/input_names.hpp"
#include "platform/interruption.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

namespace fs = std::filesystem;

/// "mask.edf" or "saxs_mask.npy", but no frame of a numbered series.
bool is_named_as_mask(const fs::path& path) {
  return to_lower(fs::path(without_packing(path)).stem().string()).ends_with("mask");
}

/// Whether `named` is the scan's `dataset`, or one of the usual links to it within its entry.
bool is_same_stack(const std::string& named, const std::string& dataset, const FoundScan& scan) {
  const fs::path path = fs::path("/") / named;
  if (path == fs::path("/") / dataset) return true;
  return path.string().starts_with("/" + scan.entry + "/") &&
         (path.filename() == fs::path(dataset).filename() || path.filename() == scan.detector);
}

void announce(const std::vector<std::string>& files, std::string_view why, FoundScans& found) {
  if (files.empty()) return;
  found.warnings.push_back(
      fmt::format("{}: left out, being {}", first_of(files.front(), files.size()), why));
}

/// Images whose paths differ only in the number before the suffix are one series.
class SeriesList {
 public:
  explicit SeriesList(std::vector<FoundScan>& scans) : scans_(scans) {}

  void add(const std::string& path, const std::optional<std::string>& detector) {
    // A series may be packed in part, as while a script works its way through it.
    const fs::path image = without_packing(path);
    if (image != path && identify(image)) return;
    // Some detectors count in the suffix, as in "scan.0001".
    const bool counts_in_suffix =
        image.has_extension() && parse_number<std::size_t>(image.extension().string().substr(1));
    const std::string whole_stem = counts_in_suffix ? image.filename() : image.stem();
    std::string stem = whole_stem.substr(0, whole_stem.find_last_not_of("0123456789") + 1);
    if (detector && image.string().find(*detector) == std::string::npos) return;
    const auto key =
        std::tuple(image.parent_path(), stem, counts_in_suffix ? fs::path() : image.extension(),
                   stem == whole_stem);
    const auto [place, is_new] = places_.try_emplace(key, scans_.size());
    if (is_new) {
      if (stem != whole_stem) stem.erase(stem.find_last_not_of("_-. ") + 1);
      scans_.push_back({path, {}, stem.empty() ? "frames" : stem, "", detector.value_or("")});
    }
    scans_[place->second].inputs.push_back(path);
    ++scans_[place->second].frames;
  }

 private:
  std::vector<FoundScan>& scans_;
  std::map<std::tuple<fs::path, std::string, fs::path, bool>, std::size_t> places_;
};

}  // namespace

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

struct ScanFinder::Walk {
  enum class Kind : std::uint8_t { hdf5, image, named, unreadable_folder };

  struct Item {
    Kind kind;
    InputName name;
    std::string error{};
  };

  std::map<std::string, FileKind>& kinds;
  std::optional<bool>& reads_with_fabio;
  std::set<FileIdentity> left_out{};
  std::set<FileIdentity> folders{};
  std::deque<Item> items{};
  std::vector<std::string> foreign_images{};
  std::vector<std::string> fabio_images{};
  std::vector<std::string> masks{};

  FileKind kind_of(const std::string& path) {
    if (const auto kind = kind_by_name(path)) return *kind;
    const auto known = kinds.try_emplace(path, FileKind::unknown).first;
    if (known->second == FileKind::unknown) known->second = kind_by_content(path);
    if (known->second != FileKind::fabio_image) return known->second;
    if (!reads_with_fabio) reads_with_fabio = has_fabio();
    return *reads_with_fabio ? FileKind::image : FileKind::fabio_image;
  }

  [[nodiscard]] bool is_left_out(const std::string& path) const {
    const auto identity = left_out.empty() ? std::nullopt : identify(path);
    return identity && left_out.contains(*identity);
  }

  void add_file(const std::string& path) {
    const FileKind kind = kind_of(path);
    if (kind == FileKind::foreign_image) foreign_images.push_back(path);
    if (kind == FileKind::fabio_image) fabio_images.push_back(path);
    if (kind != FileKind::hdf5 && kind != FileKind::image) return;
    const bool is_mask = kind == FileKind::image && is_named_as_mask(path);
    // Any other image may be a member of a series, whose rows it must not shift.
    if ((is_mask || kind == FileKind::hdf5) && is_left_out(path)) return;
    if (is_mask) return masks.push_back(path);
    items.push_back({kind == FileKind::hdf5 ? Kind::hdf5 : Kind::image, {path, {}}});
  }

  void add_root(const InputName& root) {
    if (is_folder(root.path)) {
      if (root.dataset)
        fail<UsageError>("{}: is a folder, and has no {}; --detector chooses among stacks",
                         root.path, *root.dataset);
      add_folder(root.path);
    } else if (!root.dataset && is_hdf5(File::open_input(root.path))) {
      items.push_back({Kind::hdf5, root});
    } else {
      items.push_back(
          {!root.dataset && kind_of(root.path) == FileKind::image ? Kind::image : Kind::named,
           root});
    }
  }

  void add_folder(const std::string& folder) {
    // Symbolic links may lead in circles.
    if (const auto identity = identify(folder); !identity || !folders.insert(*identity).second)
      return;
    std::error_code failure;
    std::map<std::string, bool, decltype(&natural_less)> children(natural_less);
    for (fs::directory_iterator child(folder, failure);
         !failure && child != fs::directory_iterator(); child.increment(failure)) {
      check_interruption();
      std::error_code ignored;
      if (!child->path().filename().string().starts_with('.'))
        children[child->path()] = child->is_directory(ignored);
    }
    if (failure)
      items.push_back({Kind::unreadable_folder,
                       {folder, {}},
                       folder + ": cannot be listed: " + failure.message()});
    for (const auto& [path, holds_more] : children) {
      if (holds_more) {
        add_folder(path);
      } else {
        add_file(path);
      }
    }
  }
};

const std::string& ScanFinder::real_path(const std::string& path) {
  const auto [known, is_new] = real_paths_.try_emplace(path);
  std::error_code ignored;
  if (is_new) known->second = fs::weakly_canonical(fs::absolute(path), ignored);
  return known->second;
}

std::set<std::string> ScanFinder::examine(std::vector<std::string> files) {
  std::set<std::string> searched;
  for (const std::string& file : files) searched.insert(real_path(file));
  std::ranges::stable_sort(files, {}, [](const std::string& file) {
    return std::pair(std::ranges::count(file, '/'),
                     !file.ends_with("master.h5") && !file.ends_with(".nxs"));
  });
  std::set<std::string> claimed;
  for (const std::string& file : files) {
    if (claimed.contains(real_path(file))) continue;
    FileScans& own = known_.try_emplace(file, file, choice_).first->second;
    own.look([&](const std::string& path) { return searched.contains(real_path(path)); });
    for (const std::string& linked : own.linked_files()) {
      if (real_path(linked) != real_path(file)) claimed.insert(real_path(linked));
    }
  }
  return claimed;
}

FoundScan ScanFinder::named_scan(const InputName& name) const {
  const std::string dataset = name.dataset.value_or("");
  const std::size_t start = std::min(dataset.find_first_not_of('/'), dataset.size());
  FoundScan scan{name.path,
                 {name.dataset ? name.path + "::" + dataset : name.path},
                 fs::path(name.path).stem(),
                 dataset.substr(start, dataset.find('/', start) - start),
                 detector_in(dataset)};
  try {
    scan.frames = open_stack(name, {choice_.channel, false})->info().frames;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): opening it as an input says more.
  }
  return scan;
}

void ScanFinder::drop_left_out(std::vector<FoundScan>& scans) const {
  if (scans.size() < 2) return;
  std::multimap<FileIdentity, std::optional<std::string>> images;
  for (const InputName& image : left_out_) {
    if (const auto identity = identify(image.path)) images.emplace(*identity, image.dataset);
  }
  if (images.empty()) return;
  std::erase_if(scans, [&](const FoundScan& scan) {
    return std::ranges::all_of(scan.inputs, [&](const std::string& text) {
      const InputName input = parse_input_name(text);
      const auto [first, end] = images.equal_range(identify(input.path).value_or(FileIdentity{}));
      return std::any_of(first, end, [&](const auto& image) {
        return !image.second || is_same_stack(*image.second, input.dataset.value_or(""), scan);
      });
    });
  });
}

FoundScans ScanFinder::find(const std::vector<InputName>& roots) {
  Walk walk{kinds_, reads_with_fabio_};
  for (const InputName& image : left_out_) {
    if (const auto identity = image.dataset ? std::nullopt : identify(image.path))
      walk.left_out.insert(*identity);
  }
  for (const InputName& root : roots) walk.add_root(root);
  std::vector<std::string> hdf5_files;
  for (const Walk::Item& item : walk.items) {
    if (item.kind == Walk::Kind::hdf5) hdf5_files.push_back(item.name.path);
  }

  FoundScans found;
  found.files = examine(std::move(hdf5_files));
  const std::set<std::string> claimed = found.files;
  announce(walk.foreign_images, "in a format that ringfold does not read", found);
  announce(walk.fabio_images,
           fmt::format("in a format that ringfold does not read; {}", kFabioRemedy), found);
  announce(walk.masks, "named as a mask", found);
  SeriesList series(found.scans);
  std::set<std::string> taken;
  for (const auto& [kind, name, error] : walk.items) {
    const std::string whole_path = fs::absolute(name.path).lexically_normal();
    if (!taken.insert(name.dataset ? whole_path + "::" + *name.dataset : whole_path).second)
      continue;
    if (kind == Walk::Kind::hdf5 && claimed.contains(real_path(name.path))) {
      found.claimed_files.insert(name.path);
    } else if (kind == Walk::Kind::hdf5) {
      const FileScans& own = known_.at(name.path);
      if (own.is_ours()) continue;
      std::ranges::move(own.scans(), std::back_inserter(found.scans));
      std::ranges::move(own.warnings(), std::back_inserter(found.warnings));
    } else if (kind == Walk::Kind::image) {
      series.add(name.path, choice_.detector);
    } else if (kind == Walk::Kind::named) {
      found.scans.push_back(named_scan(name));
    } else {
      found.scans.push_back({name.path, {name.path}, fs::path(name.path).filename()});
      found.scans.back().error = error;
    }
    found.files.insert(name.path);
  }
  drop_left_out(found.scans);
  return found;
}

}  // namespace ringfold
