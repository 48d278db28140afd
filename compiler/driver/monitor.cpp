#include "compiler/driver/monitor.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <condition_variable>

namespace bnm::driver {
namespace {

using Seconds = std::chrono::duration<double>;
using std::chrono::milliseconds;

constexpr milliseconds kBetweenSamples{1};
constexpr milliseconds kBetweenDraws{100};
constexpr double kSecondsBeforeBar = 0.5;
constexpr int kBarWidth = 24;

std::string clock_time(double seconds) {
  const long whole = std::lround(std::min(seconds, 1e9));
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string bar(const Span& span, double own_share, double given_share, double seconds) {
  const std::string place = span.in_user_code() ? fmt::format("line {}", span.line) : "running";
  if (own_share <= 0) return fmt::format("{}  {} so far", place, clock_time(seconds));
  const double share = std::min(own_share + given_share, 1.0);
  return fmt::format("{} [{:-<{}}] {:3}%  {} left", place,
                     std::string(static_cast<std::size_t>(share * kBarWidth), '#'), kBarWidth,
                     static_cast<int>(100 * share), clock_time(seconds * (1 - share) / own_share));
}

}  // namespace

Monitor::Monitor(const runtime::Watch& watch, const ir::Module& module)
    : watch_(watch), module_(module), thread_([this](const std::stop_token& stop) { follow(stop); }) {}

Samples Monitor::finish() {
  thread_ = {};
  return samples_;
}

void Monitor::follow(const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any sleeper;
  const milliseconds period = watch_.follows_operations ? kBetweenSamples : kBetweenDraws;
  Clock::time_point sampled = Clock::now();
  Clock::time_point drawn = sampled;
  while (!sleeper.wait_for(lock, stop, period, [&] { return stop.stop_requested(); })) {
    const Clock::time_point now = Clock::now();
    for (const runtime::Marks& marks : watch_.threads) {
      if (const std::int64_t operation = marks.operation)
        samples_[operation] += Seconds(now - sampled).count();
    }
    sampled = now;
    if (watch_.follows_progress && now - drawn >= kBetweenDraws) draw(drawn = now);
  }
  show("");
}

void Monitor::draw(Clock::time_point now) {
  if (const std::int64_t begun = watch_.loops_begun; begun != loops_seen_) {
    loops_seen_ = begun;
    loop_start_ = now;
  }
  const double seconds = Seconds(now - loop_start_).count();
  double share = 0;
  for (const runtime::Marks& marks : watch_.threads) share += marks.share;
  const Span& span = module_.sites[watch_.site].diagnostic.span;
  show(seconds < kSecondsBeforeBar ? "" : bar(span, share, watch_.given_share, seconds));
}

void Monitor::show(const std::string& line) {
  if (line != shown_) std::fputs(fmt::format("\r{}\x1b[K", line).c_str(), stderr);
  shown_ = line;
}

}  // namespace bnm::driver
