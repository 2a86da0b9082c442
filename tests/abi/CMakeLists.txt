# The caller sees a release's headers, and links today's library.
file(GLOB records CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */names.txt)
list(TRANSFORM records REPLACE "/.*" "")
foreach(version ${records})
  add_executable(caller_${version} caller.c)
  target_include_directories(caller_${version} BEFORE PRIVATE ${version})
  target_link_libraries(caller_${version} PRIVATE helmert_shared m)
  add_test(NAME caller_${version} COMMAND caller_${version})
endforeach()
