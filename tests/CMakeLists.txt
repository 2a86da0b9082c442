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

if(HELMERT_EMULATOR)
  add_subdirectory(emulator)
endif()
add_subdirectory(conformance)
