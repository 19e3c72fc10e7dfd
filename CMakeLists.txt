cmake_minimum_required(VERSION 3.20)
project(packtrain VERSION 0.1.0 LANGUAGES C)

option(PACKTRAIN_TESTS "Build the tests" OFF)
option(PACKTRAIN_WERROR "Treat warnings as errors" OFF)
option(PACKTRAIN_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
set(PACKTRAIN_PLUGIN_DIR "${CMAKE_BINARY_DIR}/plugins" CACHE PATH "Where fetched plugins are kept")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

add_compile_definitions(_GNU_SOURCE PACKTRAIN_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes
                    -Wmissing-prototypes -Wvla -Wformat=2 -Wno-format-nonliteral)
if(PACKTRAIN_WERROR)
  add_compile_options(-Werror)
endif()
if(PACKTRAIN_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()

# No path of the build stays in what is installed. A debugger finds the sources from the checkout.
add_compile_options("-ffile-prefix-map=${PROJECT_SOURCE_DIR}=." "-ffile-prefix-map=${PROJECT_BINARY_DIR}=."
                    "-ffile-prefix-map=${PACKTRAIN_PLUGIN_DIR}=plugins")

include(cmake/dependencies.cmake)

# What is built finds the fetched plugins through a folder `plugins` beside it.
file(REAL_PATH "${PACKTRAIN_PLUGIN_DIR}" plugins)
foreach(folder . tests)
  set(link "${PROJECT_BINARY_DIR}/${folder}/plugins")
  if(NOT SKBUILD AND (IS_SYMLINK "${link}" OR NOT EXISTS "${link}"))
    file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/${folder}")
    file(CREATE_LINK "${plugins}" "${link}" SYMBOLIC)
  endif()
endforeach()

# A static library for each module of src/modules.txt, linked with those that it may include.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS src/modules.txt)
file(STRINGS src/modules.txt rows REGEX "^[a-z_]+:")
foreach(row IN LISTS rows)
  string(REGEX REPLACE "/[^ ]*" "" row "${row}")
  string(REGEX MATCHALL "[a-z_]+" uses "${row}")
  list(POP_FRONT uses name)
  file(GLOB_RECURSE ${name}_sources CONFIGURE_DEPENDS "src/${name}/*.c")
  set(${name}_uses ${uses})
  if(NOT name MATCHES "^(api|cli)$") # which are the shared library and the program, below
    add_library(${name} STATIC ${${name}_sources})
    set_target_properties(${name} PROPERTIES ARCHIVE_OUTPUT_DIRECTORY modules)
    target_include_directories(${name} PUBLIC src)
    target_link_libraries(${name} PUBLIC ${uses})
  endif()
endforeach()

target_link_libraries(base PUBLIC PkgConfig::jansson PkgConfig::libcrypto PkgConfig::libxxhash Threads::Threads m)
target_link_libraries(net PUBLIC PkgConfig::libcurl)
target_link_libraries(device PUBLIC ${CMAKE_DL_LIBS})
target_link_libraries(text PUBLIC PkgConfig::libpcre2-8 PkgConfig::libutf8proc)
target_link_libraries(metric PUBLIC PkgConfig::libutf8proc)
target_link_libraries(data PUBLIC PkgConfig::libutf8proc PkgConfig::zlib PkgConfig::libzip Threads::Threads)

target_include_directories(device SYSTEM PRIVATE "${PJRT_INCLUDE_DIR}")

# `packtrain setup` carries its pins with it: each requirement on a line, without the comments.
function(read_pins variable name)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "requirements/${name}.txt")
  file(READ "requirements/${name}.txt" pins)
  string(REGEX REPLACE "#[^\n]*\n" "" pins "${pins}")
  string(REGEX REPLACE "\\\\\n *" "" pins "${pins}")
  string(REPLACE "\n" "\\n" pins "${pins}")
  set(${variable} "${pins}" PARENT_SCOPE)
endfunction()
read_pins(PINS_CPU cpu-plugin)
read_pins(PINS_TPU tpu-plugin)
read_pins(PINS_CUDA cuda12-plugin)
read_pins(PINS_CUDA_LIBRARIES cuda12-libraries)
configure_file(src/device/pins.h.in generated/pins.h @ONLY)
target_include_directories(device PRIVATE "${PROJECT_BINARY_DIR}/generated")

add_library(packtrain SHARED ${api_sources})
target_include_directories(packtrain PUBLIC include)
target_link_libraries(packtrain PRIVATE ${api_uses})
set_target_properties(packtrain PROPERTIES SOVERSION 0)

add_executable(cli ${cli_sources})
target_link_libraries(cli PRIVATE packtrain)
set_target_properties(cli PROPERTIES OUTPUT_NAME packtrain)

include(cmake/install.cmake)

if(PACKTRAIN_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
