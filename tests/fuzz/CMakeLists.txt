# fuzz_NAME.c becomes the program fuzz_NAME, linked with the folders of src that it includes. Its
# main is libFuzzer's under `make fuzz`, and otherwise replay.c, which makes it a short test.
option(PACKTRAIN_LIBFUZZER "Link the fuzz targets with libFuzzer" OFF)

add_library(fuzz_support STATIC support.c seeds.c mutate.c reading.c tensors.c)
target_compile_definitions(fuzz_support PRIVATE PROJECT_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(fuzz_support PUBLIC data store text_helpers)

add_library(fuzz_with_replay OBJECT replay.c)
add_library(fuzz_with_libfuzzer OBJECT libfuzzer.c)
target_link_libraries(fuzz_with_replay PUBLIC fuzz_support)
target_link_libraries(fuzz_with_libfuzzer PUBLIC fuzz_support)
target_link_options(fuzz_with_libfuzzer INTERFACE -fsanitize=fuzzer)

if(PACKTRAIN_LIBFUZZER)
  # Tracing the comparisons in "did you mean" would take nearly all of the flags target's time.
  target_compile_options(options PRIVATE -fno-sanitize-coverage=trace-cmp)
endif()

file(GLOB sources CONFIGURE_DEPENDS fuzz_*.c)
foreach(source IN LISTS sources)
  get_filename_component(name "${source}" NAME_WE)
  add_executable(${name} "${source}")
  file(STRINGS "${source}" folders REGEX "^#include \"[a-z]+/")
  list(TRANSFORM folders REPLACE "^#include \"([a-z]+)/.*" "\\1")
  list(REMOVE_ITEM folders fuzz support)
  if(PACKTRAIN_LIBFUZZER)
    target_link_libraries(${name} PRIVATE fuzz_with_libfuzzer ${folders})
  else()
    target_link_libraries(${name} PRIVATE fuzz_with_replay ${folders})
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES LABELS fuzz TIMEOUT 600)
  endif()
endforeach()
