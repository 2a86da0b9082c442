# One program that holds every back end to the same cases. main.c says how to run it.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(conformance ${sources})
target_include_directories(conformance PRIVATE ..)
target_compile_definitions(conformance PRIVATE HLM_DATA_FOLDER="${PROJECT_SOURCE_DIR}/../shared/data")
target_link_libraries(conformance PRIVATE helmert_static helmert_internal ${CMOCKA_LIBRARY}
  ${CMAKE_DL_LIBS} m)
# A copy on another machine can then have its libraries beside it.
target_link_options(conformance PRIVATE LINKER:--disable-new-dtags)
set_target_properties(conformance PROPERTIES BUILD_RPATH $ORIGIN)

set(backends scalar sse2 avx2 avx512 neon cuda)
if(HELMERT_EMULATOR)
  list(PREPEND backends emulated) # the longest, so it starts first
endif()
foreach(backend ${backends})
  add_test(NAME conformance_${backend} COMMAND conformance ${backend})
  # A wait that never ends is one of the ways to fail.
  set_tests_properties(conformance_${backend} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
endforeach()
