#include "runtime/watch.h"

#include <tbb/task_arena.h>

#include "runtime/context.h"

namespace bnm::runtime {

Marks* own_marks(Watch* watch) {
  if (watch == nullptr) return nullptr;
  const auto thread = static_cast<std::size_t>(tbb::this_task_arena::current_thread_index());
  return &watch->threads[thread % watch->threads.size()];
}

void begin_progress(Context* context, std::int64_t site) {
  Watch& watch = *context->run.host.watch;
  for (Marks& marks : watch.threads) marks.share = 0;
  watch.given_share = 0;
  watch.site = site;
  ++watch.loops_begun;
}

}  // namespace bnm::runtime
