# The libraries that packtrain links, as targets PkgConfig::NAME, and the PJRT header.
find_package(Threads REQUIRED)
find_package(PkgConfig)

# pkg-config's name, then Debian's and Fedora's package. The small ones need only the large ones
# and what every system has.
set(small_libraries jansson:libjansson-dev:jansson-devel libutf8proc:libutf8proc-dev:utf8proc-devel
                    libxxhash:libxxhash-dev:xxhash-devel libpcre2-8:libpcre2-dev:pcre2-devel
                    libzip:libzip-dev:libzip-devel)
set(large_libraries libcrypto:libssl-dev:openssl-devel libcurl:libcurl4-openssl-dev:libcurl-devel
                    zlib:zlib1g-dev:zlib-devel)

# Sets `names`, `debian` and `fedora` to the columns of those rows that pkg-config does not find.
function(find_libraries)
  foreach(row IN LISTS ARGN)
    string(REPLACE ":" ";" row "${row}")
    list(POP_FRONT row name debian_package fedora_package)
    if(PKG_CONFIG_FOUND)
      pkg_check_modules(${name} QUIET IMPORTED_TARGET ${name})
    endif()
    if(NOT TARGET PkgConfig::${name})
      list(APPEND missing_names ${name})
      list(APPEND missing_debian ${debian_package})
      list(APPEND missing_fedora ${fedora_package})
    endif()
  endforeach()
  set(names ${missing_names} PARENT_SCOPE)
  set(debian ${missing_debian} PARENT_SCOPE)
  set(fedora ${missing_fedora} PARENT_SCOPE)
endfunction()

# Notebook images have the large libraries' headers but not the small ones'. pip should not change
# the system, so their packages are unpacked into the build folder, and the wheel gets a copy.
function(borrow_libraries names packages)
  set(root "${PROJECT_BINARY_DIR}/borrowed")
  execute_process(COMMAND "${PROJECT_SOURCE_DIR}/scripts/unpack-packages.sh" "${root}" ${packages})
  foreach(name package IN ZIP_LISTS names packages)
    string(REGEX REPLACE "^lib" "" stem ${name})
    file(GLOB library "${root}/usr/lib/*/lib${stem}.so.?")
    if(NOT library)
      continue()
    endif()
    add_library(PkgConfig::${name} SHARED IMPORTED)
    set_target_properties(PkgConfig::${name} PROPERTIES IMPORTED_LOCATION "${library}"
                          INTERFACE_INCLUDE_DIRECTORIES "${root}/usr/include")
    get_filename_component(soname "${library}" NAME)
    file(REAL_PATH "${library}" content)
    install(FILES "${content}" RENAME ${soname} DESTINATION packtrain/lib)
    install(FILES "${root}/usr/share/doc/${package}/copyright" RENAME ${package}.txt
            DESTINATION "${SKBUILD_METADATA_DIR}/licenses" OPTIONAL)
  endforeach()
endfunction()

function(require_libraries)
  find_libraries(${large_libraries})
  if(SKBUILD AND NOT names)
    find_libraries(${small_libraries})
    if(names)
      borrow_libraries("${names}" "${debian}")
    endif()
  endif()
  find_libraries(${small_libraries} ${large_libraries})
  if(NOT names)
    return()
  endif()
  if(NOT PKG_CONFIG_FOUND)
    list(PREPEND debian pkg-config)
    list(PREPEND fedora pkgconf)
  endif()
  list(JOIN debian " " debian)
  list(JOIN fedora " " fedora)
  # CMake does not wrap indented lines.
  message(FATAL_ERROR "packtrain needs some libraries to build. Run this as root, and try again:\n"
                      "  apt-get update && apt-get install -y ${debian}\n"
                      "Or, on Fedora and its like:\n"
                      "  dnf install ${fedora}\n")
endfunction()

require_libraries()

if(SKBUILD)
  # The plugin's wheel is a build requirement.
  find_package(Python REQUIRED COMPONENTS Interpreter)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c "import xla_plugins.xla_cpu_pjrt as p; print(p.__path__[0])"
    OUTPUT_VARIABLE plugin_package OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(PJRT_INCLUDE_DIR "${plugin_package}/include")
else()
  if(NOT EXISTS "${PACKTRAIN_PLUGIN_DIR}/xla_cpu_pjrt.so")
    execute_process(COMMAND "${PROJECT_SOURCE_DIR}/scripts/fetch-plugin.sh" cpu "${PACKTRAIN_PLUGIN_DIR}"
                    COMMAND_ERROR_IS_FATAL ANY)
  endif()
  set(PJRT_INCLUDE_DIR "${PACKTRAIN_PLUGIN_DIR}")
endif()
