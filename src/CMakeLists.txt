# One library a folder, linking only what that folder may use.
function(gpuwhy_module name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(gpuwhy_${name} STATIC ${sources})
  set_target_properties(gpuwhy_${name} PROPERTIES UNITY_BUILD ${GPUWHY_UNITY} UNITY_BUILD_BATCH_SIZE 0)
  target_include_directories(gpuwhy_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(gpuwhy_${name} PUBLIC ${ARGN})
endfunction()

gpuwhy_module(model gpuwhy::gpuwhy fmt::fmt-header-only tl::expected)
gpuwhy_module(store gpuwhy_model PRIVATE nlohmann_json::nlohmann_json ZLIB::ZLIB)
gpuwhy_module(bench gpuwhy_model PRIVATE nlohmann_json::nlohmann_json)
gpuwhy_module(import gpuwhy_store gpuwhy_bench gpuwhy_energy
              PRIVATE nlohmann_json::nlohmann_json ZLIB::ZLIB)
gpuwhy_module(cuda gpuwhy::gpuwhy)
gpuwhy_module(nvidia gpuwhy_model gpuwhy_cuda)
gpuwhy_module(workloads gpuwhy_model gpuwhy_cuda)
gpuwhy_module(capture gpuwhy_nvidia gpuwhy_store)
gpuwhy_module(analysis gpuwhy_model)
gpuwhy_module(fit gpuwhy_analysis)
gpuwhy_module(energy gpuwhy_analysis)
gpuwhy_module(probe gpuwhy_energy gpuwhy_nvidia)
gpuwhy_module(report gpuwhy_bench gpuwhy_energy gpuwhy_fit)
gpuwhy_module(cluster gpuwhy_fit PRIVATE ZLIB::ZLIB)
gpuwhy_module(alert gpuwhy_cluster gpuwhy_report Threads::Threads PRIVATE ${YAML_CPP_LIBRARY})
gpuwhy_module(exporter gpuwhy_cluster)
gpuwhy_module(cli gpuwhy_alert gpuwhy_capture gpuwhy_exporter gpuwhy_import gpuwhy_probe
              gpuwhy_workloads PRIVATE CLI11::CLI11)
target_include_directories(gpuwhy_cluster SYSTEM PUBLIC ${CURL_INCLUDE_DIR}
                           PRIVATE ${RAPIDJSON_INCLUDE_DIR})
target_include_directories(gpuwhy_alert SYSTEM PRIVATE ${YAML_CPP_INCLUDE_DIR})

gpuwhy_embed(gpuwhy_model embedded_gpu_table ${PROJECT_SOURCE_DIR}/data/gpus.csv)
gpuwhy_embed(gpuwhy_energy embedded_instruction_table ${CMAKE_CURRENT_SOURCE_DIR}/energy/instructions.txt)
gpuwhy_embed(gpuwhy_energy embedded_paper_table ${PROJECT_SOURCE_DIR}/data/arafa.csv)
gpuwhy_embed_all(gpuwhy_import embedded_calibrations ${PROJECT_SOURCE_DIR}/data/energy/*-calibration.json)
gpuwhy_embed_all(gpuwhy_import embedded_energy_tables ${PROJECT_SOURCE_DIR}/data/energy/*-instructions.json)
gpuwhy_embed(gpuwhy_report embedded_page_style ${CMAKE_CURRENT_SOURCE_DIR}/report/page/page.css)
gpuwhy_embed(gpuwhy_report embedded_page_script ${CMAKE_CURRENT_SOURCE_DIR}/report/page/timeline.js)
gpuwhy_embed(gpuwhy_report embedded_uplot_style ${uplot}/dist/uPlot.min.css)
gpuwhy_embed(gpuwhy_report embedded_uplot_script ${uplot}/dist/uPlot.iife.min.js)
gpuwhy_embed(gpuwhy_report embedded_uplot_licence ${uplot}/LICENSE)
gpuwhy_embed(gpuwhy_workloads embedded_workload_kernels ${CMAKE_CURRENT_SOURCE_DIR}/workloads/kernels.ptx)
gpuwhy_embed(gpuwhy_cli embedded_demo_recording ${PROJECT_SOURCE_DIR}/data/demo.gpuwhy)
gpuwhy_embed(gpuwhy_cli embedded_manual ${PROJECT_SOURCE_DIR}/docs/gpuwhy.1.in)
target_compile_definitions(gpuwhy_model PUBLIC GPUWHY_VERSION="${PROJECT_VERSION}")

function(gpuwhy_stand_alone target)
  if(NOT GPUWHY_SANITIZE)
    # Also spares each of run's two processes the memory of a shared C++ runtime.
    target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL)
  endif()
  if(GPUWHY_PORTABLE)
    add_custom_command(TARGET ${target} POST_BUILD
      COMMAND ${CMAKE_COMMAND} -DBINARY=$<TARGET_FILE:${target}>
              -P ${PROJECT_SOURCE_DIR}/cmake/remove_rpath.cmake)
  endif()
endfunction()

# Loaded into the traced program, so it shows two symbols and shares no C++ runtime with it.
file(GLOB tracer_sources CONFIGURE_DEPENDS tracer/*.cpp)
add_library(gpuwhy_tracer MODULE ${tracer_sources})
set_target_properties(gpuwhy_cuda PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(gpuwhy_tracer PRIVATE gpuwhy_cuda Threads::Threads)
target_link_options(gpuwhy_tracer PRIVATE $<$<CONFIG:Release>:-s> LINKER:--gc-sections,-z,nodelete
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/tracer/exports.map)
gpuwhy_stand_alone(gpuwhy_tracer)
gpuwhy_embed_target(gpuwhy_capture embedded_tracer gpuwhy_tracer)

add_executable(gpuwhy cli/main.cpp)
target_link_libraries(gpuwhy PRIVATE gpuwhy_cli)
gpuwhy_stand_alone(gpuwhy)
