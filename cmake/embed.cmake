# Compiles a file into a target, as `std::string_view gpuwhy::<name>()`.

function(gpuwhy_write_embedding source name file)
  file(READ ${file} hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include <string_view>
namespace gpuwhy {
std::string_view @name@() {
  static const unsigned char bytes[] = {@bytes@};
  return {reinterpret_cast<const char*>(bytes), sizeof bytes};
}
}
]])
endfunction()

if(CMAKE_SCRIPT_MODE_FILE)
  gpuwhy_write_embedding(${SOURCE} ${NAME} ${FILE})
  file(TOUCH ${SOURCE})
  return()
endif()

function(gpuwhy_embed target name file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  gpuwhy_write_embedding(${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp ${name} ${file})
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
endfunction()

# Every file that matches `pattern`, by name, as `std::vector<std::string_view> gpuwhy::<name>()`.
function(gpuwhy_embed_all target name pattern)
  file(GLOB files CONFIGURE_DEPENDS ${pattern})
  foreach(file ${files})
    get_filename_component(stem ${file} NAME_WE)
    string(MAKE_C_IDENTIFIER embedded_${stem} each)
    gpuwhy_embed(${target} ${each} ${file})
    string(APPEND declarations "std::string_view ${each}();\n")
    string(APPEND calls "${each}(), ")
  endforeach()
  file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp @ONLY CONTENT [[
#include <string_view>
#include <vector>
namespace gpuwhy {
@declarations@std::vector<std::string_view> @name@() { return {@calls@}; }
}
]])
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
endfunction()

# As gpuwhy_embed, for the file that the target `built` makes.
function(gpuwhy_embed_target target name built)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  add_custom_command(OUTPUT ${source} DEPENDS ${built}
    COMMAND ${CMAKE_COMMAND} -DSOURCE=${source} -DNAME=${name} -DFILE=$<TARGET_FILE:${built}>
            -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE})
  target_sources(${target} PRIVATE ${source})
endfunction()
