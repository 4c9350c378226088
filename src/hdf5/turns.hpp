// Keeps a fork from catching another thread within the HDF5 library, whose lock would then stay
// taken in the child. It also keeps threads apart in a library that was not built for them.
#pragma once

#include <memory>

namespace ringfold::hdf5 {

/// Tells whether the library was built to let several threads have turns at once.
bool takes_threads();

/// A thread that is not the process's only user of HDF5 holds one while it uses it. They may nest.
class Turn {
 public:
  Turn();
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn();
};

/// Gives up this thread's turn, if it has one, while it lives.
class OutsideLibrary {
 public:
  OutsideLibrary();
  OutsideLibrary(const OutsideLibrary&) = delete;
  OutsideLibrary& operator=(const OutsideLibrary&) = delete;
  ~OutsideLibrary();

 private:
  int turns_;
};

/// Destroys a user of the library in a turn, now or as soon as one is to be had. It never waits, so
/// a garbage collector may call it anywhere, even between `begin_fork` and `end_fork`.
void discard(std::shared_ptr<void> user);

/// Long work calls this now and then, between its calls of HDF5.
void let_forks_pass();

/// Waits until no thread has a turn, and grants none until `end_fork`. Call it without a turn.
void begin_fork();
/// Only the parent calls it.
void end_fork();

}  // namespace ringfold::hdf5
