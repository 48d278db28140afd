#include "compiler/driver/large_stack.h"

#include <pthread.h>

#include <future>

namespace bnm::driver {

void on_large_stack(const std::function<void()>& work, const std::function<void()>& meanwhile) {
  constexpr std::size_t kStackBytes = std::size_t{512} << 20U;
  constexpr std::chrono::milliseconds kPause{20};
  std::packaged_task<void()> task(work);
  std::future<void> done = task.get_future();
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  const auto start = [](void* function) -> void* {
    (*static_cast<std::packaged_task<void()>*>(function))();
    return nullptr;
  };
  pthread_t thread{};
  const bool has_started = pthread_create(&thread, &attributes, start, &task) == 0;
  pthread_attr_destroy(&attributes);
  if (!has_started) return work();
  while (meanwhile && done.wait_for(kPause) != std::future_status::ready) meanwhile();
  pthread_join(thread, nullptr);
  done.get();
}

}  // namespace bnm::driver
