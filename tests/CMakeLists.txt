pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

add_library(test_support STATIC support/support.c)
target_include_directories(test_support PUBLIC .)
target_compile_definitions(test_support PRIVATE TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC base PkgConfig::cmocka)

# Each test_NAME.c below FOLDER becomes the test FOLDER_NAME, linked with the given libraries and
# the folder's other sources, which are its tests' shared helpers.
function(add_test_folder folder)
  file(GLOB_RECURSE tests CONFIGURE_DEPENDS "${folder}/test_*.c")
  file(GLOB_RECURSE helpers CONFIGURE_DEPENDS "${folder}/*.c")
  list(FILTER helpers EXCLUDE REGEX "/test_[^/]*$")
  set(libraries ${ARGN} test_support)
  if(helpers)
    add_library(${folder}_helpers STATIC ${helpers})
    target_link_libraries(${folder}_helpers PUBLIC ${libraries})
    set(libraries ${folder}_helpers)
  endif()
  foreach(source IN LISTS tests)
    get_filename_component(stem "${source}" NAME_WE)
    string(REGEX REPLACE "^test_" "${folder}_" name "${stem}")
    add_executable(${name} "${source}")
    target_link_libraries(${name} PRIVATE ${libraries})
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES LABELS ${folder} TIMEOUT 600
                         ENVIRONMENT TPU_SKIP_MDS_QUERY=1)
  endforeach()
endfunction()

foreach(module base data metric net options report search task text)
  add_test_folder(${module} ${module})
endforeach()

add_subdirectory(fuzz)
add_subdirectory(../bench "${PROJECT_BINARY_DIR}/bench")

add_library(test_mock_server STATIC net/mock_server.c)
target_link_libraries(test_mock_server PUBLIC test_support)
add_test_folder(store store test_mock_server)

add_library(test_execute STATIC support/execute.c)
target_link_libraries(test_execute PUBLIC test_support device graph)
add_library(test_tiny_run STATIC support/tiny_run.c)
target_link_libraries(test_tiny_run PUBLIC test_support run)

file(GLOB fake_sources CONFIGURE_DEPENDS fake/*.c)
add_library(fake_tpu MODULE ${fake_sources})
set_target_properties(fake_tpu PROPERTIES PREFIX "")
target_include_directories(fake_tpu PRIVATE .)
target_include_directories(fake_tpu SYSTEM PRIVATE "${PACKTRAIN_PLUGIN_DIR}")
target_link_libraries(fake_tpu PRIVATE device)

add_library(small_disk MODULE support/small_disk.c)
set_target_properties(small_disk PROPERTIES PREFIX "" C_VISIBILITY_PRESET default)

foreach(module device graph kernel model)
  add_test_folder(${module} ${module} test_execute)
endforeach()
add_dependencies(device_helpers fake_tpu)
target_compile_definitions(device_helpers PUBLIC FAKE_TPU="$<TARGET_FILE:fake_tpu>")
target_include_directories(device_helpers SYSTEM PUBLIC "${PACKTRAIN_PLUGIN_DIR}")
foreach(module checkpoint optim plan program train)
  add_test_folder(${module} test_execute test_tiny_run)
endforeach()
add_test_folder(api packtrain)

# Optimizing the machine code would take most of these tests' time. The others, one case of the
# gradients and the demo cover the compiler's default settings.
set_property(TEST api_callbacks api_hosts api_job model_attention optim_updates program_gradients
  APPEND PROPERTY ENVIRONMENT "XLA_FLAGS=--xla_backend_optimization_level=0 \
--xla_llvm_disable_expensive_passes=true --xla_cpu_use_fusion_emitters=false")
add_test(NAME program_gradients_optimized COMMAND program_gradients bf16_is_near)
set_tests_properties(program_gradients_optimized PROPERTIES LABELS program
                     ENVIRONMENT TPU_SKIP_MDS_QUERY=1)

# These need the accelerators' compilers, so `make test` leaves their labels to the
# `make test-targets*` commands. targets/cells.h explains the arguments.
add_test_folder(targets test_execute test_tiny_run)
target_compile_definitions(targets_helpers PRIVATE PLUGIN_DIR="${PACKTRAIN_PLUGIN_DIR}")
add_test(NAME targets_plans_all COMMAND targets_plans tpu *)
set_tests_properties(targets_plans_all PROPERTIES LABELS targets-all TIMEOUT 7200)
foreach(name targets_compilers targets_programs)
  add_test(NAME ${name}_oldest-tpu COMMAND ${name} oldest-tpu)
  set_tests_properties(${name}_oldest-tpu PROPERTIES LABELS targets TIMEOUT 600)
  add_test(NAME ${name}_cuda13 COMMAND ${name} cuda13)
  set_tests_properties(${name}_cuda13 PROPERTIES LABELS targets-cuda TIMEOUT 600)
  foreach(compiler tpu oldest-tpu cuda13)
    add_test(NAME ${name}_${compiler}_all COMMAND ${name} ${compiler} *)
    set_tests_properties(${name}_${compiler}_all PROPERTIES LABELS targets-all TIMEOUT 7200)
  endforeach()
endforeach()

# Built here for the warnings and the linter; tests/install runs it.
add_executable(c_example ../examples/c/train.c)
target_link_libraries(c_example PRIVATE packtrain)
