cmake_minimum_required(VERSION 3.25)
project(bnm VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")

option(BNM_WERROR "Treat warnings in the source as errors" OFF)
option(BNM_PYTHON "Build the Python package" ON)
include(CTest)
find_package(fmt REQUIRED)

# Settings of all hand-written source. Includes are written from the project's root.
add_library(bnm_options INTERFACE)
target_include_directories(bnm_options INTERFACE "${PROJECT_SOURCE_DIR}")
target_compile_options(bnm_options INTERFACE -Wall -Wextra -Wno-missing-field-initializers
                                             $<$<BOOL:${BNM_WERROR}>:-Werror>)
target_link_libraries(bnm_options INTERFACE fmt::fmt)

add_subdirectory(runtime)
add_subdirectory(grammar)
add_subdirectory(compiler)
if(BNM_PYTHON)
  add_subdirectory(python)
endif()
include(cmake/install.cmake)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
