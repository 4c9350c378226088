#include <hdf5.h>
#include <sys/resource.h>

#include <exception>
#include <new>

#include "command_line.hpp"
#include "commands.hpp"
#include "progress_display.hpp"
#include "ringfold/error.hpp"

namespace {

/// More descriptors let stacks of many small files go in full batches.
void raise_descriptor_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

int main(int argc, char** argv) {
  using namespace ringfold::app;
  // HDF5's clean-up at exit crashes on a file that a full disk kept it from closing.
  H5dont_atexit();
  raise_descriptor_limit();
  try {
    return argc > 0 ? run_command_line(argv[0], {argv + 1, argv + argc}) : kWrongUsage;
  } catch (const ringfold::UsageError& error) {
    print_line(std::string("ringfold: ") + error.what() + " (see --help)");
    return kWrongUsage;
  } catch (const std::bad_alloc&) {
    print_line("ringfold: out of memory (fewer --threads or bins need less)");
  } catch (const std::exception& error) {
    print_line(std::string("ringfold: ") + error.what());
  }
  return kFailure;
}
