#include "runtime/run.h"

#include <tbb/global_control.h>
#include <tbb/info.h>
#include <tbb/task_arena.h>

#include "runtime/context.h"

namespace bnm::runtime {

std::optional<Failure> run(Entry entry, const Host& host) {
  constexpr std::size_t kStackBytes = 16U << 20U;  // Compiled code keeps its small arrays on the stack.
  Run shared(host, host.threads > 0 ? host.threads : tbb::info::default_concurrency());
  // The lowest limit in the process holds for all its arenas, so this one only ever raises the default.
  const tbb::global_control threads(tbb::global_control::max_allowed_parallelism,
                                    std::max(shared.threads, tbb::info::default_concurrency()));
  const tbb::global_control stack(tbb::global_control::thread_stack_size, kStackBytes);
  return tbb::task_arena(shared.threads).execute([&] {
    Context context(shared);
    context.is_first = true;
    context.ranks = host.ranks;
    context.attempt([&] { entry(&context); });
    context.tell_warnings();
    if (shared.thrown) std::rethrow_exception(shared.thrown);
    return context.failure;
  });
}

}  // namespace bnm::runtime
