# The command sees the public header only.
add_executable(helmert
  arguments.c console.c convert.c generate.c help.c info.c json.c main.c solve.c)
find_package(Threads REQUIRED)
target_link_libraries(helmert PRIVATE helmert_static Threads::Threads)
