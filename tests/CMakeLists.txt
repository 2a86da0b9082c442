# Each test_*.c is a cmocka program that may use the library's internal headers.
find_library(CMOCKA_LIBRARY cmocka REQUIRED)
# Tests spend their time in the library, and would spend more than that being optimised.
add_compile_options(-O1 -DHLM_NO_UNROLL)

file(GLOB programs CONFIGURE_DEPENDS test_*.c)
foreach(source ${programs})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_include_directories(${name} PRIVATE .)
  target_link_libraries(${name} PRIVATE helmert_static helmert_internal ${CMOCKA_LIBRARY} m)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# libFuzzer's entry point is idle here, but stays compiled.
target_sources(test_corpus PRIVATE fuzz/targets.c fuzz/libfuzzer.c)
target_compile_definitions(test_corpus PRIVATE CORPUS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/fuzz/corpus")

if(HELMERT_EMULATOR)
  add_subdirectory(emulator)
endif()
add_subdirectory(abi)
add_subdirectory(conformance)

# The emulator must find this program's allocator.
set(emulator "")
if(HELMERT_EMULATOR)
  add_dependencies(test_retries helmert_emulated)
  set(emulator $<TARGET_FILE:helmert_emulated>)
endif()
target_compile_definitions(test_retries PRIVATE EMULATOR="${emulator}")
set_target_properties(test_retries PROPERTIES ENABLE_EXPORTS ON)
set_tests_properties(test_retries PROPERTIES SKIP_RETURN_CODE 77)
