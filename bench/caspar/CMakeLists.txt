# A project of its own: Caspar is generated code that takes minutes to build, once, as a peer.
cmake_minimum_required(VERSION 3.22)
project(caspar_time LANGUAGES CXX)

set(CMAKE_BUILD_TYPE Release)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

set(CASPAR "" CACHE PATH "Holds Caspar's code in generated/ and its library in build/")

find_package(CUDAToolkit REQUIRED)
add_executable(caspar_time caspar_time.cc scene.cc)
target_compile_options(caspar_time PRIVATE -Wall -Wextra -Wshadow)
target_include_directories(caspar_time SYSTEM PRIVATE ${CASPAR}/generated)
target_link_libraries(caspar_time PRIVATE ${CASPAR}/build/libcaspar_lib_core.a CUDA::cudart_static)
