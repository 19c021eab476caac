find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
include(GoogleTest)

add_library(standin_nvml SHARED standin/nvml.cpp)
target_include_directories(standin_nvml PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(standin_nvml PRIVATE gpuwhy::gpuwhy)
set_target_properties(standin_nvml PROPERTIES
  OUTPUT_NAME nvidia-ml SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/standin)

file(GLOB sources CONFIGURE_DEPENDS */*_test.cpp support/*.cpp)
find_path(NVML_INCLUDE_DIR nvml.h PATH_SUFFIXES
          targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include targets/sbsa-linux/include)
if(NOT NVML_INCLUDE_DIR)
  message(STATUS "No nvml.h, so the project's NVML declarations are not compared with it")
  list(FILTER sources EXCLUDE REGEX "nvml_abi_test")
endif()

add_executable(unit_tests ${sources})
target_include_directories(unit_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
if(NVML_INCLUDE_DIR)
  target_include_directories(unit_tests SYSTEM PRIVATE ${NVML_INCLUDE_DIR})
endif()
target_compile_definitions(unit_tests PRIVATE TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
# The tests need not be fast, and compile in half the time this way.
target_compile_options(unit_tests PRIVATE -O0)
# Linked to the stand-in, the tests get it from dlopen even on a machine with a driver.
target_link_libraries(unit_tests PRIVATE gpuwhy_capture gpuwhy_import gpuwhy_report standin_nvml
                      nlohmann_json::nlohmann_json ZLIB::ZLIB rapidcheck GTest::gmock
                      GTest::gtest_main)
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)

# These drive the program itself, as a user does.
file(GLOB scripts CONFIGURE_DEPENDS cli/test_*.py)
foreach(script ${scripts})
  get_filename_component(name ${script} NAME_WE)
  add_test(NAME cli.${name} COMMAND Python3::Interpreter -B ${script})
  set_tests_properties(cli.${name} PROPERTIES
    ENVIRONMENT "GPUWHY_BUILD=${PROJECT_BINARY_DIR}" TIMEOUT 300)
endforeach()

add_test(NAME page COMMAND node ${CMAKE_CURRENT_SOURCE_DIR}/page/page.test.js)
set_tests_properties(page PROPERTIES
  ENVIRONMENT "GPUWHY_BUILD=${PROJECT_BINARY_DIR}" SKIP_RETURN_CODE 77 TIMEOUT 600)

add_test(NAME subproject COMMAND ${CMAKE_CTEST_COMMAND}
  --build-and-test ${CMAKE_CURRENT_SOURCE_DIR}/subproject ${CMAKE_CURRENT_BINARY_DIR}/subproject
  --build-generator ${CMAKE_GENERATOR} --build-options -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
  --test-command user)
