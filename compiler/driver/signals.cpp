#include "compiler/driver/signals.h"

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <initializer_list>

namespace bnm::driver {
namespace {

std::atomic<int> first_signal = 0;
std::atomic<double> first_seconds = 0;

// Launchers and `timeout` may send one signal twice over.
void note(int signal) {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  const double seconds = static_cast<double>(now.tv_sec) + (1e-9 * static_cast<double>(now.tv_nsec));
  if (double first = 0; first_seconds.compare_exchange_strong(first, seconds)) {
    first_signal = signal;
  } else if (seconds >= first + 1) {
    die_by(signal);
  }
}

}  // namespace

void catch_signals() {
  struct sigaction noted{};
  noted.sa_handler = note;
  noted.sa_flags = SA_RESTART | SA_NODEFER;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction before{};
    sigaction(signal, nullptr, &before);
    if (before.sa_handler != SIG_IGN) sigaction(signal, &noted, nullptr);
  }
}

int caught_signal() { return first_signal; }

void die_by(int signal) {
  constexpr int kShellsOffset = 128;
  std::signal(signal, SIG_DFL);
  std::raise(signal);
  std::_Exit(kShellsOffset + signal);  // The first process of a container outlives its own signal.
}

}  // namespace bnm::driver
