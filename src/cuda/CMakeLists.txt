# The plug-in. It links the CUDA runtime statically, so it needs only a driver to run.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90-real 90-virtual)
endif()
enable_language(CUDA)

helmert_sources(kernels . cu)
add_library(helmert_cuda MODULE ${kernels})
set_target_properties(helmert_cuda PROPERTIES CUDA_STANDARD 17 CUDA_RUNTIME_LIBRARY Static)
target_compile_options(helmert_cuda PRIVATE -lineinfo -Xcompiler=-Wall,-Wextra
  $<$<BOOL:${HELMERT_WERROR}>:-Werror=all-warnings>)
helmert_plugin(helmert_cuda helmert-cuda)
