// Keeps a fork from catching another thread within the HDF5 library, whose lock would then stay
// taken in the child. It also keeps threads apart in a library that was not built for them.
#pragma once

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

/// Long work calls this now and then, between its calls of HDF5.
void let_forks_pass();

/// Waits until no thread has a turn, and grants none until `end_fork`. Call it without a turn.
void begin_fork();
void end_fork(bool is_child);

}  // namespace ringfold::hdf5
