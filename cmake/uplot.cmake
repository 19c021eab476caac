# The HTML report embeds uPlot, which npm fetches as package-lock.json pins it.
set(GPUWHY_UPLOT "" CACHE PATH "An unpacked uplot package, for a build without npm or a network")
set(uplot ${GPUWHY_UPLOT})
if(NOT uplot)
  set(npm_folder ${PROJECT_BINARY_DIR}/npm)
  set(uplot ${npm_folder}/node_modules/uplot)
  foreach(file package.json package-lock.json)
    configure_file(${PROJECT_SOURCE_DIR}/${file} ${npm_folder}/${file} COPYONLY)
  endforeach()
  if(${npm_folder}/package-lock.json IS_NEWER_THAN ${npm_folder}/node_modules)
    execute_process(COMMAND npm ci --omit=dev --ignore-scripts --no-audit --no-fund --loglevel=error
                    WORKING_DIRECTORY ${npm_folder} OUTPUT_QUIET RESULT_VARIABLE failure)
    if(failure)
      message(FATAL_ERROR "npm could not fetch uPlot (${failure}). Install npm, or give the "
                          "folder of the unpacked package as -DGPUWHY_UPLOT=FOLDER.")
    endif()
  endif()
endif()
