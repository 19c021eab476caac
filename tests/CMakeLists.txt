find_package(GTest REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(rapidcheck REQUIRED)
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
include(GoogleTest)

# NVIDIA's libraries, for a machine without them.
function(gpuwhy_standin name file_name version)
  add_library(standin_${name} SHARED standin/${name}.cpp)
  target_include_directories(standin_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(standin_${name} PUBLIC gpuwhy::gpuwhy ${ARGN})
  set_target_properties(standin_${name} PROPERTIES OUTPUT_NAME ${file_name} SOVERSION ${version}
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/standin)
endfunction()
gpuwhy_standin(nvml nvidia-ml 1)
gpuwhy_standin(cuda cuda 1)
target_sources(standin_cuda PRIVATE standin/simulation.cpp)
gpuwhy_standin(powered cuda 1)
set_target_properties(standin_powered PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/standin/powered)
gpuwhy_standin(clock clock 1)
# Their clocks may be called before ASan has started.
target_compile_options(standin_powered PRIVATE -fno-sanitize=all)
target_compile_options(standin_clock PRIVATE -fno-sanitize=all)
gpuwhy_standin(cupti cupti 13 standin_cuda)
target_sources(standin_cupti PRIVATE standin/cupti_sampling.cpp)
add_executable(cuda_program standin/program.cpp)
target_link_libraries(cuda_program PRIVATE standin_cupti Threads::Threads)
add_library(native_code OBJECT standin/native_program.cpp)
target_compile_options(native_code PRIVATE -O1 -g2)
foreach(program native_program native_program_stripped)
  add_executable(${program})
  target_link_libraries(${program} PRIVATE native_code standin_cupti)
endforeach()
target_link_options(native_program_stripped PRIVATE LINKER:--strip-debug)
add_executable(user_benchmarks bench/user/benchmarks.cpp)
set_target_properties(user_benchmarks PROPERTIES CXX_STANDARD 17)
target_include_directories(user_benchmarks PRIVATE bench/user)
target_compile_options(user_benchmarks PRIVATE -O0)
target_link_libraries(user_benchmarks PRIVATE standin_cuda)
add_custom_target(standins DEPENDS standin_nvml standin_powered standin_clock cuda_program
                  native_program native_program_stripped user_benchmarks)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp)
set(toolkit PATHS /usr/local/cuda PATH_SUFFIXES bin include lib lib64
    targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include targets/sbsa-linux/include)
find_path(NVML_INCLUDE_DIR nvml.h ${toolkit})
find_path(CUPTI_INCLUDE_DIR cupti_pmsampling.h ${toolkit})
find_library(CUPTI_LIBRARY cupti ${toolkit})
find_program(PTXAS ptxas ${toolkit})
if(NOT NVML_INCLUDE_DIR)
  message(STATUS "No nvml.h, so the project's NVML declarations are not compared with it")
  list(FILTER sources EXCLUDE REGEX "nvml_abi_test")
endif()
if(NOT CUPTI_INCLUDE_DIR OR NOT CUPTI_LIBRARY)
  message(STATUS "No CUPTI, so the project's declarations and counters are not held against it")
  list(FILTER sources EXCLUDE REGEX "cupti_abi_test|pm_metrics_test")
endif()
if(GPUWHY_SANITIZE)
  list(FILTER sources EXCLUDE REGEX "pm_metrics_test")  # ASan refuses how CUPTI opens its helper.
endif()
if(PTXAS)
  add_test(NAME demo_kernels COMMAND ${PTXAS} --warning-as-error -arch=sm_75 -o /dev/null
           ${PROJECT_SOURCE_DIR}/src/workloads/kernels.ptx)
endif()

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
gpuwhy_compile_as_one(test_support ${support_sources})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
foreach(folder NVML_INCLUDE_DIR CUPTI_INCLUDE_DIR)
  if(${folder})
    target_include_directories(test_support SYSTEM PUBLIC ${${folder}})
  endif()
endforeach()
target_compile_definitions(test_support PUBLIC TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data"
                           REAL_CUPTI="${CUPTI_LIBRARY}")
# The tests need not be fast, and compile in half the time this way.
target_compile_options(test_support PUBLIC -O0)
# Linked to the stand-in, the tests get it from dlopen even on a machine with a driver.
target_link_libraries(test_support PUBLIC gpuwhy_capture gpuwhy_cluster gpuwhy_energy standin_nvml
                      nlohmann_json::nlohmann_json rapidcheck GTest::gmock GTest::gtest_main)

# A program for each folder, whose name is also the label of its tests.
set(areas ${sources})
list(TRANSFORM areas REPLACE "^${CMAKE_CURRENT_SOURCE_DIR}/([^/]+)/.*" "\\1")
list(REMOVE_DUPLICATES areas)
foreach(area ${areas})
  set(own_sources ${sources})
  list(FILTER own_sources INCLUDE REGEX "/tests/${area}/")
  if(area STREQUAL capture)  # The tracer shows none of its symbols.
    list(APPEND own_sources ../src/tracer/lines/line_table.cpp ../src/tracer/lines/stack_table.cpp
         ../src/tracer/redirect.cpp)
  endif()
  add_executable(${area}_tests ${own_sources})
  gpuwhy_compile_as_one(${area}_tests ${own_sources})
  target_link_libraries(${area}_tests PRIVATE test_support)
  gtest_discover_tests(${area}_tests DISCOVERY_MODE PRE_TEST
                       PROPERTIES TIMEOUT 300 LABELS ${area} PROCESSORS 2)
endforeach()

# These drive the program as a user does. Many wait in real time, so each case is a test of its own,
# and runs beside the others.
file(GLOB_RECURSE scripts CONFIGURE_DEPENDS cli/test_*.py checks/test_*.py)
if(GPUWHY_SANITIZE OR NOT PTXAS)
  message(STATUS "The energy kernels are not assembled")
  list(FILTER scripts EXCLUDE REGEX "test_energy_kernels")
endif()
set(programs ${PROJECT_BINARY_DIR})
if(CMAKE_CROSSCOMPILING)
  set(programs ${PROJECT_BINARY_DIR}/emulated)
  include(${PROJECT_SOURCE_DIR}/cmake/emulated.cmake)
  gpuwhy_write_emulated(${programs} gpuwhy cuda_program native_program native_program_stripped)
  # Those of the tracer, which is the part that depends most on the processor.
  list(FILTER scripts INCLUDE REGEX "test_kernels|test_lines")
endif()
set(GPUWHY_PYTHONS "" CACHE PATH "Holds X.Y/bin/python for 3.8 to 3.14, for the tests of --lines")
find_library(LIBDW_LIBRARY dw REQUIRED)
set(variables GPUWHY_BUILD=${programs} PTXAS=${PTXAS} PYTHONS=${GPUWHY_PYTHONS}
    LIBDW=${LIBDW_LIBRARY} PYTHONPATH=${PROJECT_SOURCE_DIR}:${CMAKE_CURRENT_SOURCE_DIR}/cli)
if(GPUWHY_SANITIZE)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libasan.so
                  OUTPUT_VARIABLE asan_library OUTPUT_STRIP_TRAILING_WHITESPACE)
  list(APPEND variables ASAN_LIBRARY=${asan_library})
endif()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${scripts})
foreach(script ${scripts})
  string(REGEX MATCH "([^/]+)/test_([^/]+)\\.py$" matched ${script})
  set(area ${CMAKE_MATCH_1})
  set(subject ${CMAKE_MATCH_2})
  file(STRINGS ${script} cases REGEX "^    def test_")
  list(TRANSFORM cases REPLACE "^    def test_([A-Za-z0-9_]+).*" "\\1")
  foreach(case ${cases})
    add_test(NAME cli.${subject}.${case} COMMAND ${Python3_EXECUTABLE} -B ${script} -k *.test_${case})
    set_tests_properties(cli.${subject}.${case} PROPERTIES LABELS ${area} TIMEOUT 900
      FAIL_REGULAR_EXPRESSION "Ran 0 tests" SKIP_REGULAR_EXPRESSION "OK .skipped="
      ENVIRONMENT "${variables}")
  endforeach()
endforeach()

if(CMAKE_CROSSCOMPILING)
  set_tests_properties(
    # qemu 7.2 aborts when the child of a process with threads starts one.
    cli.kernels.children_are_merged_even_those_that_skip_exit_handlers
    # `demo --live` starts its own file, which this machine's kernel cannot run.
    cli.kernels.it_runs_a_workload_for_each_limiter_and_reports_on_standard_output
    cli.kernels.failures_name_their_cause_and_leave_no_recording
    PROPERTIES DISABLED ON)
  return()
endif()

# It keeps two cores busy for a minute, so it starts first.
if(TEST cli.energy_kernels.every_kernel_assembles_and_its_loop_holds_every_copy)
  set_tests_properties(cli.energy_kernels.every_kernel_assembles_and_its_loop_holds_every_copy
                       PROPERTIES PROCESSORS 3 COST 100)
endif()

add_test(NAME prediction WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} COMMAND Python3::Interpreter -B
         -m checks.prediction $<TARGET_FILE:gpuwhy> tests/data/recordings)
add_test(NAME power_split WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} COMMAND Python3::Interpreter -B
         -m checks.power_split $<TARGET_FILE:gpuwhy> tests/data/recordings)

file(GLOB page_scripts CONFIGURE_DEPENDS page/*.test.js)
foreach(script ${page_scripts})
  get_filename_component(subject ${script} NAME_WE)
  add_test(NAME page.${subject} COMMAND node ${script})
  set_tests_properties(page.${subject} PROPERTIES
    ENVIRONMENT "${variables}" SKIP_RETURN_CODE 77 TIMEOUT 600)
endforeach()

add_test(NAME subproject COMMAND ${CMAKE_CTEST_COMMAND}
  --build-and-test ${CMAKE_CURRENT_SOURCE_DIR}/subproject ${CMAKE_CURRENT_BINARY_DIR}/subproject
  --build-generator ${CMAKE_GENERATOR} --build-options -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
  --test-command user)
