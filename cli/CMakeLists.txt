# The command sees the public headers only.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(helmert ${sources})
find_package(Threads REQUIRED)
target_link_libraries(helmert PRIVATE helmert_static Threads::Threads m)
