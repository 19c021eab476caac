# Compiles `file` into `target` as `std::string_view gpuwhy::<name>()`.
function(gpuwhy_embed target name file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include <string_view>
namespace gpuwhy {
std::string_view @name@() {
  static const unsigned char bytes[] = {@bytes@};
  return {reinterpret_cast<const char*>(bytes), sizeof bytes};
}
}
]])
  target_sources(${target} PRIVATE ${source})
endfunction()
