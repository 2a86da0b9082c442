# The command sees the public headers only.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(helmert_cli OBJECT ${sources})
target_include_directories(helmert_cli PRIVATE ${PROJECT_SOURCE_DIR}/include)
find_package(Threads REQUIRED)
target_link_libraries(helmert_cli PUBLIC Threads::Threads m)

add_executable(helmert)
target_link_libraries(helmert PRIVATE helmert_cli helmert_static)
