add_library(bnm_mutants STATIC check.cpp mutate.cpp programs.cpp)
target_link_libraries(bnm_mutants PUBLIC bnm_domains)
target_compile_definitions(bnm_mutants PUBLIC BNM_ROOT="${PROJECT_SOURCE_DIR}")

# Every build compiles the entry points. Only clang has the library that calls them.
add_library(bnm_fuzz_target OBJECT target.cpp)
target_link_libraries(bnm_fuzz_target PUBLIC bnm_mutants)

option(BNM_FUZZ "Instrument the front end for libFuzzer; needs clang" OFF)
if(BNM_FUZZ)
  foreach(stage support syntax ir autodiff elaborate dynamics domains)
    target_compile_options(bnm_${stage} PRIVATE -fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp)
    target_compile_definitions(bnm_${stage} PRIVATE _GLIBCXX_ASSERTIONS)
    target_precompile_headers(bnm_${stage} PRIVATE <algorithm> <filesystem> <functional> <map> <ranges> <set> <fmt/format.h>)
  endforeach()
  add_executable(bnm_fuzz)
  target_link_libraries(bnm_fuzz PRIVATE bnm_fuzz_target)
  target_link_options(bnm_fuzz PRIVATE -fsanitize=fuzzer)
endif()
