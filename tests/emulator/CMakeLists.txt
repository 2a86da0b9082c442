# The CUDA plug-in's own sources, compiled for the host.
enable_language(CXX)
helmert_sources(kernels ${PROJECT_SOURCE_DIR}/src/cuda cu)
set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX)
add_library(helmert_emulated MODULE ${kernels} context.cpp fibers.cpp runtime.cpp)
set_target_properties(helmert_emulated PROPERTIES CXX_STANDARD 17 CXX_VISIBILITY_PRESET hidden)
target_include_directories(helmert_emulated BEFORE PRIVATE .)
helmert_plugin(helmert_emulated helmert-emulated)
