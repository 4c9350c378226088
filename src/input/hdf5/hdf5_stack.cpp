#include "input/hdf5/hdf5_stack.hpp"

#include "hdf5/read_only_driver.hpp"
#include "input/hdf5/dataset_stack.hpp"
#include "input/hdf5/dectris_series.hpp"
#include "input/hdf5/stack_search.hpp"

namespace ringfold {

std::unique_ptr<Stack> open_hdf5_stack(const InputName& name, const StackOptions& options) {
  auto file = std::make_shared<const Hdf5File>(Hdf5File{name.path, hdf5::open_input(name.path)});
  std::string path = name.dataset ? *name.dataset : find_stack(*file);
  if (!path.starts_with('/')) path.insert(0, "/");
  while (path.size() > 1 && path.ends_with('/')) path.pop_back();
  if (is_dectris_series(file->handle, path)) return open_dectris_series(file, path, options);
  return open_dataset_stack(file, path, options);
}

}  // namespace ringfold
