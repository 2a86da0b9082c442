# The CUDA plug-in's own sources, compiled for the host.
enable_language(CXX)
helmert_sources(kernels ${PROJECT_SOURCE_DIR}/src/cuda cu)
list(FILTER kernels EXCLUDE REGEX /nvrtc.cu$)
set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX)
# Most of the time goes into switching between fibers, which is not under test.
set_source_files_properties(context.cpp fibers.cpp PROPERTIES COMPILE_OPTIONS "-O2;-fno-sanitize=all")
add_library(helmert_emulated MODULE ${kernels} compiler.cpp context.cpp fibers.cpp runtime.cpp)
target_compile_definitions(helmert_emulated PRIVATE HOST_COMPILER="${CMAKE_CXX_COMPILER}")
# Leaves out C++17's special functions, which take longer to parse than most kernels.
target_compile_definitions(helmert_emulated PRIVATE _GLIBCXX_BITS_SPECFUN_H)
set_target_properties(helmert_emulated PROPERTIES CXX_STANDARD 17 CXX_EXTENSIONS OFF
  CXX_VISIBILITY_PRESET hidden)
target_include_directories(helmert_emulated BEFORE PRIVATE .)
helmert_plugin(helmert_emulated helmert-emulated)

# A stand-in for cuDSS, with the interface of 0.7 and with that of 1.0.
foreach(major 0 1)
  add_library(cudss_mock_${major} MODULE cudss_mock.c)
  target_compile_definitions(cudss_mock_${major} PRIVATE MAJOR=${major})
  target_link_libraries(cudss_mock_${major} PRIVATE m)
  set_target_properties(cudss_mock_${major} PROPERTIES C_VISIBILITY_PRESET default)
  add_dependencies(helmert_emulated cudss_mock_${major})
endforeach()
