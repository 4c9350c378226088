// SIGINT and SIGTERM as a request to stop in good order.
#pragma once

namespace ringfold::app {

/// The first signal is only noted. A second of the same kind ends the process.
void catch_interruptions();

/// The signal's number, or 0.
int caught_signal();

}  // namespace ringfold::app
