# Gives the Python package all that `library` needs beyond the C runtime, with the licences.
set(package "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/helmert")

# A wheel has no links, so each library goes by its soname.
cmake_path(GET library FILENAME versioned)
file(RENAME "${package}/lib/${versioned}" "${package}/lib/${soname}")

function(copy_licence dependency name)
  cmake_path(GET dependency FILENAME file)
  execute_process(COMMAND dpkg-query --search "*/${file}" OUTPUT_VARIABLE owner ERROR_QUIET)
  string(REGEX MATCH "^[^:,]+" owner "${owner}")
  set(notice "/usr/share/doc/${owner}/copyright")
  if(NOT EXISTS "${notice}")
    message(WARNING "Add the licence of ${name} to helmert/licences before you pass this wheel on")
    return()
  endif()
  file(COPY_FILE "${notice}" "${package}/licences/${name}.copyright")
  if(name MATCHES "^lib(klu|btf)")
    file(COPY /usr/share/common-licenses/LGPL-2.1 DESTINATION "${package}/licences")
  endif()
endfunction()

file(GET_RUNTIME_DEPENDENCIES LIBRARIES "${library}" RESOLVED_DEPENDENCIES_VAR dependencies
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+|[a-z]+san)\\.so")
foreach(dependency ${dependencies})
  cmake_path(GET dependency FILENAME name)
  file(REAL_PATH "${dependency}" real)
  file(COPY_FILE "${real}" "${package}/lib/${name}")
  copy_licence("${real}" ${name})
endforeach()
