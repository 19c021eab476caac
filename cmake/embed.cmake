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

# The same for the file that the target `built` makes.
function(gpuwhy_embed_target target name built)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  add_custom_command(OUTPUT ${source} DEPENDS ${built}
    COMMAND ${CMAKE_COMMAND} -DSOURCE=${source} -DNAME=${name} -DFILE=$<TARGET_FILE:${built}>
            -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE})
  target_sources(${target} PRIVATE ${source})
endfunction()
