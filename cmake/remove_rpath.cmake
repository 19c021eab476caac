# conda-forge's compiler adds its own folder as an RPATH, which would outrank LD_LIBRARY_PATH.
file(RPATH_REMOVE FILE "${BINARY}")
