# The fuzzer, as a project of its own for scripts/fuzz: it needs Clang, and only the parsers.
cmake_minimum_required(VERSION 3.22)
project(helmert_fuzzer LANGUAGES C)

set(root ${PROJECT_SOURCE_DIR}/../..)
file(GLOB sources CONFIGURE_DEPENDS ${root}/src/base/*.c ${root}/src/expression/*.c
  ${root}/src/problem/*.c ${root}/src/io/*.c ${root}/src/linear/import.c
  ${root}/src/linear/matrix.c ${root}/src/linear/csr.c)
include_directories(${root}/include ${root}/src ${root}/tests)
add_compile_definitions(_GNU_SOURCE HLM_SEPARATE_ARRAYS HLM_NO_UNROLL)
add_compile_options(-std=c11 -O1 -gline-tables-only -fsanitize=address,undefined
  -fno-sanitize-recover=all)

add_library(parsers STATIC ${sources})
target_compile_options(parsers PRIVATE -fsanitize=fuzzer-no-link)
add_executable(fuzzer libfuzzer.c targets.c)
target_link_libraries(fuzzer PRIVATE parsers cmocka z bz2 m -fsanitize=fuzzer,address,undefined)
set_source_files_properties(${root}/src/problem/definitions.c PROPERTIES COMPILE_OPTIONS -Wno-pass-failed)
