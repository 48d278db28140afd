#include "runtime/outer_sweep.h"

#include <cmath>
#include <future>

#include "runtime/bytes.h"
#include "runtime/chunk_bytes.h"
#include "runtime/chunk_queue.h"
#include "runtime/cluster/ranks.h"
#include "runtime/numerics/in_parallel.h"
#include "runtime/progress_file.h"
#include "runtime/stopwatch.h"

namespace bnm::runtime {
namespace {

using std::int64_t;

// A chunk is saved if it would take longer than this to run again: some seconds, and some for each byte.
struct Worth {
  double seconds;
  double seconds_per_byte;
};
constexpr Worth kWorthSaving{0.001, 2e-8};
// Those of an inner sweep are of no use once its turn has ended, but stay in the file.
constexpr Worth kWorthSavingInner{0.01, 1e-5};
constexpr std::size_t kBroadcastBytes = 16U << 20U;

// The share of the time for which equal tasks keep these workers busy.
double efficiency(int64_t tasks, int workers) {
  const double each = static_cast<double>(tasks) / workers;
  return tasks > 0 ? each / std::ceil(each) : 0;
}

class SweepRun {
 public:
  SweepRun(Context& context, Wave& wave)
      : context_(context),
        wave_(wave),
        ranks_(context.ranks),
        progress_(context.run.host.progress),
        place_(context.place + std::to_string(context.sweeps_begun) + '.'),
        is_finished_(wave.end - wave.first) {}

  void run() {
    if (progress_ != nullptr) restore();
    if (ranks_ == nullptr) return lead();
    constexpr double kPreferenceForOuter = 1.1;
    if (efficiency(wave_.loop.outer->inner_tasks, ranks_->all_threads()) >
        kPreferenceForOuter * efficiency(wave_.end - wave_.first, ranks_->size())) {
      spread();
      return run_together();
    }
    ranks_->is_first() ? lead() : follow();
    spread();
  }

 private:
  [[nodiscard]] std::string place_of(int64_t chunk) const { return place_ + std::to_string(chunk) + '/'; }
  char& is_finished(int64_t chunk) { return is_finished_[chunk - wave_.first]; }

  std::vector<int64_t> missing() {
    std::vector<int64_t> chunks;
    for (int64_t chunk = wave_.first; chunk < wave_.end; ++chunk) {
      if (is_finished(chunk) == 0) chunks.push_back(chunk);
    }
    return chunks;
  }

  void restore() {
    for (const int64_t chunk : missing()) {
      const std::optional<std::string> packed = progress_->find(place_of(chunk));
      if (!packed) continue;
      accept(*packed);
      if (Watch* watch = context_.run.host.watch; watch != nullptr && wave_.loop.outer->depth == 0)
        watch->given_share += static_cast<double>(wave_.turns(chunk)) / static_cast<double>(wave_.loop.count);
    }
  }

  // Takes a chunk that was not run here.
  void accept(std::string_view packed) {
    const int64_t chunk = header_of(packed).chunk;
    if (std::exchange(is_finished(chunk), 1) != 0) return;
    unpack(wave_, context_.run.budget, packed);
  }

  [[nodiscard]] bool is_worth_saving(ChunkHeader header, std::size_t bytes) const {
    const Worth worth = wave_.loop.outer->depth == 0 ? kWorthSaving : kWorthSavingInner;
    return progress_ != nullptr && !wave_.outcome(header.chunk).failure &&
           header.seconds >= worth.seconds + (worth.seconds_per_byte * static_cast<double>(bytes));
  }

  void save(std::string_view packed) {
    const ChunkHeader header = header_of(packed);
    if (is_worth_saving(header, packed.size())) progress_->save(place_of(header.chunk), packed);
  }

  ChunkHeader run_chunk(Context& own, int64_t chunk) {
    if (progress_ != nullptr) own.place = place_of(chunk);
    own.sweeps_begun = 0;
    const Stopwatch stopwatch;
    wave_.run(own, chunk);
    const ChunkHeader header{chunk, stopwatch.seconds()};
    wave_.busy_seconds += header.seconds;
    is_finished(chunk) = 1;
    if (is_worth_saving(header, 0)) save(pack(wave_, header));
    return header;
  }

  void on_threads(int64_t most, const std::function<void(Context&)>& work) {
    Run& run = context_.run;
    in_parallel(std::min<int64_t>(run.threads, most), [&](int64_t /*worker*/) {
      Context own(run);
      if (own.workspace.sweeps++ == 0) ++run.busy_threads;
      work(own);
      if (--own.workspace.sweeps == 0) --run.busy_threads;
    });
  }

  // Gives each chunk to whichever thread asks next, here or in another rank.
  void lead() {
    const std::vector<int64_t> chunks = missing();
    ChunkQueue queue(chunks, ranks_ != nullptr ? ranks_->size() : 1,
                     ranks_ != nullptr ? ranks_->fewest_threads() : 0);
    const auto next_for = [&](int rank) {
      std::optional<int64_t> chunk = queue.take(rank);
      while (chunk && *chunk > wave_.reached()) chunk = queue.take(rank);
      if (chunk && ranks_ != nullptr) ranks_->count_turns(rank, wave_.turns(*chunk));
      return chunk;
    };
    const auto answer = [&](int rank, std::string_view packed) {
      if (!packed.empty()) {
        accept(packed);
        save(packed);
        queue.finish(header_of(packed).chunk);
      }
      return next_for(rank);
    };
    std::future<void> served;
    if (ranks_ != nullptr) served = std::async(std::launch::async, [&] { ranks_->serve(answer); });
    on_threads(std::ssize(chunks), [&](Context& own) {
      while (const std::optional<int64_t> chunk = next_for(0)) queue.finish(run_chunk(own, *chunk).chunk);
    });
    if (served.valid()) served.get();
  }

  void follow() {
    on_threads(wave_.end - wave_.first, [&](Context& own) {
      std::string packed;
      while (const std::optional<int64_t> chunk = ranks_->ask(packed))
        packed = pack(wave_, run_chunk(own, *chunk));
    });
    ranks_->stop_asking();
  }

  // With too few turns to go round, every rank runs each of them, and they share the sweeps inside.
  void run_together() {
    Context own(context_.run);
    own.ranks = ranks_;
    for (const int64_t chunk : missing()) {
      if (chunk < wave_.reached()) run_chunk(own, chunk);
    }
  }

  // Gives every rank the chunks that the first one has. An empty batch ends them.
  void spread() {
    int64_t next = wave_.first;
    std::string batch;
    do {
      batch.clear();
      for (; ranks_->is_first() && next < wave_.end && batch.size() < kBroadcastBytes; ++next) {
        if (is_finished(next) != 0 && next <= wave_.reached()) put_text(batch, pack(wave_, {next, 0}));
      }
      ranks_->broadcast(batch);
      for (std::string_view rest = batch; !rest.empty();) accept(take_text(rest));
    } while (!batch.empty());
  }

  Context& context_;
  Wave& wave_;
  Ranks* ranks_;
  ProgressFile* progress_;
  std::string place_;
  std::vector<char> is_finished_;
};

}  // namespace

void run_outer_sweep(Context& context, Wave& wave) { SweepRun(context, wave).run(); }

}  // namespace bnm::runtime
