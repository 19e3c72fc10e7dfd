pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

add_library(test_support STATIC support/support.c)
target_include_directories(test_support PUBLIC .)
target_compile_definitions(test_support PRIVATE TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC base PkgConfig::cmocka)

# FOLDER/test_NAME.c becomes the test FOLDER_NAME. It is linked with the given libraries and with
# the folder's other sources, which are its tests' shared helpers.
function(add_test_folder folder)
  file(GLOB tests CONFIGURE_DEPENDS "${folder}/test_*.c")
  file(GLOB helpers CONFIGURE_DEPENDS "${folder}/*.c")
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

foreach(module base data metric net options report text)
  add_test_folder(${module} ${module})
endforeach()

add_subdirectory(fuzz)

add_library(test_mock_server STATIC net/mock_server.c)
target_link_libraries(test_mock_server PUBLIC test_support)
add_test_folder(store store test_mock_server)

add_library(test_execute STATIC support/execute.c)
target_link_libraries(test_execute PUBLIC test_support device graph)
add_library(test_tiny_run STATIC support/tiny_run.c)
target_link_libraries(test_tiny_run PUBLIC test_support train)

foreach(module device graph model optim)
  add_test_folder(${module} ${module} test_execute)
endforeach()
add_test_folder(train test_execute test_tiny_run)
add_test_folder(api packtrain)
# Needs libtpu, so `make test` leaves this label to `make test-targets`.
add_test_folder(targets test_tiny_run)
