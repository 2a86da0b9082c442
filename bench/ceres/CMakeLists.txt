# A project of its own, so that Ceres's copy of SuiteSparse stays out of Helmert's build.
cmake_minimum_required(VERSION 3.22)
project(ceres_time LANGUAGES C CXX)

set(CMAKE_BUILD_TYPE Release)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
# Keeps this program's copies of Eigen's templates from replacing the library's.
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

set(PROCESSOR native CACHE STRING "For -march, where the runner is to run on another machine")

find_package(Ceres 2.2 REQUIRED)
set(CMAKE_BUILD_RPATH $ORIGIN/lib) # for a copy on another machine
add_library(graph OBJECT graph.cc)
target_compile_options(graph PUBLIC -march=${PROCESSOR} -fno-math-errno -Wall -Wextra -Wshadow)
target_link_libraries(graph PUBLIC Ceres::ceres ${CMAKE_DL_LIBS})
# conda-forge's Ceres needs its own, newer libstdc++, which the loader finds beside it.
target_link_options(graph PUBLIC LINKER:--allow-shlib-undefined)

add_executable(ceres_time ceres_time.cc bundle.cc)
target_link_libraries(ceres_time PRIVATE graph)
add_executable(ceres_covariance ceres_covariance.cc)
target_link_libraries(ceres_covariance PRIVATE graph)
