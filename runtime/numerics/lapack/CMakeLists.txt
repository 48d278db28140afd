# A module, so that a run with no large matrix does not load OpenBLAS.
find_library(OPENBLAS_LIBRARY NAMES openblas libopenblas.so.0 REQUIRED)

add_library(bnm_lapack MODULE least_squares.cpp module.cpp spectra.cpp square_systems.cpp)
target_link_libraries(bnm_lapack PRIVATE bnm_options Eigen3::Eigen "${OPENBLAS_LIBRARY}")
# Some kernels round differently at another alignment.
target_compile_definitions(bnm_lapack PRIVATE EIGEN_MAX_ALIGN_BYTES=64)
set_target_properties(bnm_lapack PROPERTIES CXX_VISIBILITY_PRESET hidden)
add_dependencies(bnm_numerics bnm_lapack)
