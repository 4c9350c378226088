// Lets a wheel built with GCC 12 load on systems with GCC 11's libstdc++, such as RHEL 9.
// GCC 12 gave std::condition_variable::wait a new symbol version, which differs from the old one
// only in letting pthread_cancel through. The linker's --wrap sends our calls here.

void older_wait(void* variable, void* lock);
__asm__(
    ".symver older_wait, _ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE@GLIBCXX_3.4.11");

__attribute__((visibility("hidden"))) void
__wrap__ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE(void* variable, void* lock) {
  older_wait(variable, lock);
}
