# The library: helmert_shared and helmert_static, from the same objects.
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(BZip2 REQUIRED)
find_path(AMD_INCLUDE_DIR amd.h PATH_SUFFIXES suitesparse REQUIRED)
find_library(AMD_LIBRARY amd REQUIRED)

# The include paths of code that sees the internal headers.
add_library(helmert_internal INTERFACE)
target_include_directories(helmert_internal INTERFACE ${PROJECT_SOURCE_DIR}/include .)

file(GLOB sources CONFIGURE_DEPENDS
  base/*.c problem/*.c plan/*.c minimize/*.c cpu/*.c io/*.c generate/*.c api/*.c)
add_library(helmert_objects OBJECT ${sources})
target_link_libraries(helmert_objects PRIVATE helmert_internal ZLIB::ZLIB BZip2::BZip2)
target_include_directories(helmert_objects SYSTEM PRIVATE ${AMD_INCLUDE_DIR})
target_compile_definitions(helmert_objects PRIVATE HLM_VERSION="${PROJECT_VERSION}")
set(objects $<TARGET_OBJECTS:helmert_objects>)

add_library(helmert_shared SHARED ${objects})
add_library(helmert_static STATIC ${objects})
foreach(library helmert_shared helmert_static)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME helmert)
  target_include_directories(${library} PUBLIC ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${library} PRIVATE
    ${AMD_LIBRARY} ZLIB::ZLIB BZip2::BZip2 Threads::Threads ${CMAKE_DL_LIBS} m)
endforeach()
set_target_properties(helmert_shared PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/api/helmert.map)
target_link_options(helmert_shared PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/api/helmert.map)
