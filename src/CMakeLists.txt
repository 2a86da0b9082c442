# The library: helmert_shared and helmert_static, from the same objects.
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(BZip2 REQUIRED)
find_path(AMD_INCLUDE_DIR amd.h PATH_SUFFIXES suitesparse REQUIRED)
find_library(AMD_LIBRARY amd REQUIRED)
find_library(COLAMD_LIBRARY colamd REQUIRED)
find_library(KLU_LIBRARY klu REQUIRED)

# The include paths of code that sees the internal headers.
add_library(helmert_internal INTERFACE)
target_include_directories(helmert_internal INTERFACE ${PROJECT_SOURCE_DIR}/include .
  ${CMAKE_CURRENT_BINARY_DIR})

# The files with this ending in a folder and in its `real`. Those come again in single precision.
function(helmert_sources result folder ending)
  file(GLOB plain CONFIGURE_DEPENDS ${folder}/*.${ending})
  file(GLOB real CONFIGURE_DEPENDS ${folder}/real/*.${ending})
  foreach(source ${real})
    file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR}/src ${source})
    set(single ${PROJECT_BINARY_DIR}/single/${name})
    file(CONFIGURE OUTPUT ${single} CONTENT "#define HLM_SINGLE\n#include \"${name}\"\n")
    list(APPEND plain ${source} ${single})
  endforeach()
  set(${result} ${plain} PARENT_SCOPE)
endfunction()

helmert_sources(sources cpu c)
file(GLOB portable CONFIGURE_DEPENDS
  base/*.c expression/*.c problem/*.c plan/*.c linear/*.c lu/*.c minimize/*.c schur/*.c
  covariance/*.c incremental/*.c io/*.c generate/*.c report/*.c api/*.c csrrf/*.c)
helmert_sources(iterative krylov c)
file(GLOB page_files CONFIGURE_DEPENDS report/page/*)
add_custom_command(OUTPUT page_head.c DEPENDS ${page_files} report/embed.cmake
  COMMAND ${CMAKE_COMMAND} -Dfolder=${CMAKE_CURRENT_SOURCE_DIR}/report/page -Doutput=page_head.c
    -P ${CMAKE_CURRENT_SOURCE_DIR}/report/embed.cmake VERBATIM)
list(APPEND sources ${portable} ${iterative} page_head.c)
add_library(helmert_objects OBJECT ${sources})
target_link_libraries(helmert_objects PRIVATE helmert_internal ZLIB::ZLIB BZip2::BZip2)
target_include_directories(helmert_objects SYSTEM PRIVATE ${AMD_INCLUDE_DIR})
target_compile_definitions(helmert_objects PRIVATE HLM_VERSION="${PROJECT_VERSION}")
set(objects $<TARGET_OBJECTS:helmert_objects>)

# The kernels in cpu/simd, once per instruction set.
function(add_kernels isa register_bytes)
  if(NOT isa STREQUAL "scalar" AND NOT isa IN_LIST HELMERT_INSTRUCTIONS)
    return()
  endif()
  string(TOUPPER ${isa} name)
  set(visits "${visits} visit(HLM_ISA_${name}, _${isa}, __VA_ARGS__)" PARENT_SCOPE)
  helmert_sources(kernels cpu/simd c)
  add_library(helmert_${isa} OBJECT ${kernels})
  target_link_libraries(helmert_${isa} PRIVATE helmert_internal)
  target_compile_options(helmert_${isa} PRIVATE
    -DHLM_ISA=${isa} -DHLM_REGISTER_BYTES=${register_bytes} -ffp-contract=fast ${ARGN})
  set(objects ${objects} $<TARGET_OBJECTS:helmert_${isa}> PARENT_SCOPE)
endfunction()
add_kernels(scalar 8 -O1 -DHLM_NO_UNROLL) # a fallback, and slow to compile otherwise
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_kernels(sse2 16 -O2)
  add_kernels(avx2 32 -mavx2 -mfma -mtune=haswell)
  add_kernels(avx512 64 -mavx512f -mavx512dq -mavx512vl -mfma)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  add_kernels(neon 16)
endif()
file(CONFIGURE OUTPUT built_isas.h CONTENT "#define HLM_EACH_ISA(visit, ...)${visits}\n")

add_library(helmert_shared SHARED ${objects})
add_library(helmert_static STATIC ${objects})
foreach(library helmert_shared helmert_static)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME helmert)
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PRIVATE
    ${KLU_LIBRARY} ${AMD_LIBRARY} ${COLAMD_LIBRARY}
    ZLIB::ZLIB BZip2::BZip2 Threads::Threads ${CMAKE_DL_LIBS} m)
endforeach()
set_target_properties(helmert_shared PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/api/helmert.map)
target_link_options(helmert_shared PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/api/helmert.map)

# A plug-in takes the host code that it needs from the static library, and exports one symbol.
function(helmert_plugin target name)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name})
  target_compile_definitions(${target} PRIVATE HLM_VERSION="${PROJECT_VERSION}")
  target_link_libraries(${target} PRIVATE helmert_internal helmert_static ${CMAKE_DL_LIBS})
  target_link_options(${target} PRIVATE LINKER:--as-needed
    LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/cuda/plugin.map)
endfunction()

if(HELMERT_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(HELMERT_CUDA AND CMAKE_CUDA_COMPILER)
  add_subdirectory(cuda)
else()
  message(STATUS "Helmert: building for the CPU only")
endif()
