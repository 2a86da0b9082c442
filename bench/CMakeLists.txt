# The benchmark's C runners. `python3 -m bench` builds and drives them; see README.md.
set(HELMERT_CUDSS "" CACHE PATH "The folder with cuDSS 0.7's include/ and lib/, for cudss_time")

add_executable(solve_time solve_time.c)
target_link_libraries(solve_time PRIVATE helmert_shared m)

add_executable(host_rates host_rates.c)
target_link_libraries(host_rates PRIVATE helmert_internal m)

add_executable(covariance_time covariance_time.c)
target_link_libraries(covariance_time PRIVATE helmert_shared helmert_internal m)

add_executable(formula_time formula_time.c)
target_include_directories(formula_time PRIVATE ../tests)
target_link_libraries(formula_time PRIVATE helmert_static helmert_internal m)

add_executable(pcg_time pcg_time.c)
target_link_libraries(pcg_time PRIVATE helmert_shared helmert_internal m)

add_executable(factor_time factor_time.c)
target_link_libraries(factor_time PRIVATE helmert_static helmert_internal m)

if(HELMERT_CUDSS)
  find_package(CUDAToolkit 13 REQUIRED)
  find_package(Threads REQUIRED)
  add_executable(cudss_time cudss_time.c linear_system.c)
  target_include_directories(cudss_time SYSTEM PRIVATE ${HELMERT_CUDSS}/include)
  # cuDSS needs cuBLAS. Naming it here lets the loader find the toolkit's copy.
  target_link_options(cudss_time PRIVATE LINKER:--no-as-needed)
  target_link_libraries(cudss_time PRIVATE helmert_shared helmert_internal
    ${HELMERT_CUDSS}/lib/libcudss.so.0 CUDA::cublas CUDA::cudart_static Threads::Threads
    ${CMAKE_DL_LIBS} m)
endif()

find_package(CUDAToolkit 13 QUIET)
if(TARGET CUDA::cusparse)
  add_executable(bsr_time bsr_time.c block_patterns.c)
  target_link_libraries(bsr_time PRIVATE helmert_shared helmert_internal CUDA::cusparse
    CUDA::cudart_static m)
endif()

add_executable(linear_time linear_time.c)
target_link_libraries(linear_time PRIVATE helmert_shared helmert_internal m)

find_library(CHOLMOD_LIBRARY cholmod)
if(CHOLMOD_LIBRARY)
  add_executable(cholmod_time cholmod_time.c)
  target_include_directories(cholmod_time SYSTEM PRIVATE ${AMD_INCLUDE_DIR})
  target_link_libraries(cholmod_time PRIVATE helmert_internal ${CHOLMOD_LIBRARY} m)
endif()

find_package(Eigen3 QUIET NO_MODULE)
if(Eigen3_FOUND)
  enable_language(CXX)
  add_executable(eigen_time eigen_time.cc)
  target_compile_options(eigen_time PRIVATE -march=native)
  target_link_libraries(eigen_time PRIVATE helmert_shared helmert_internal Eigen3::Eigen)
endif()

find_library(SPQR_LIBRARY spqr)
if(SPQR_LIBRARY AND CHOLMOD_LIBRARY)
  add_executable(spqr_time spqr_time.c)
  target_include_directories(spqr_time SYSTEM PRIVATE ${AMD_INCLUDE_DIR})
  target_link_libraries(spqr_time PRIVATE helmert_shared ${SPQR_LIBRARY} ${CHOLMOD_LIBRARY} m)
endif()

add_subdirectory(refactor)
