# The command sees the headers in include/ only.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(helmert_cli OBJECT ${sources})
target_include_directories(helmert_cli PRIVATE ${PROJECT_SOURCE_DIR}/include)
find_package(Threads REQUIRED)
target_link_libraries(helmert_cli PUBLIC Threads::Threads m)

add_executable(helmert)
target_link_libraries(helmert PRIVATE helmert_cli helmert_static)

find_package(MPI QUIET COMPONENTS C)
if(HELMERT_MPI AND MPI_C_FOUND)
  # All but `main`, which the other command has too.
  add_executable(helmert-mpi mpi/main.c "$<FILTER:$<TARGET_OBJECTS:helmert_cli>,EXCLUDE,/main\\.c\\.o$>")
  target_include_directories(helmert-mpi PRIVATE .)
  target_link_libraries(helmert-mpi PRIVATE helmert_shared MPI::MPI_C Threads::Threads m)
endif()
