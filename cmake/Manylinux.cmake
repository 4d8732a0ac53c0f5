# Links the extension for an older glibc than this machine's. Only the link differs, so all objects are the ordinary
# build's. The program needs none of this, since it is static.

set(TRIMTAB_MANYLINUX "" CACHE PATH "A conda environment with the sysroot and libstdc++.a to link the extension against")

function(trimtab_link_for_manylinux target)
  file(GLOB sysroot "${TRIMTAB_MANYLINUX}/*-conda-linux-gnu/sysroot")
  file(GLOB cxx_library "${TRIMTAB_MANYLINUX}/lib/gcc/*/*/libstdc++.a")
  if(NOT sysroot OR NOT cxx_library)
    message(FATAL_ERROR "${TRIMTAB_MANYLINUX} lacks a sysroot or libstdc++.a. `scripts/setup.sh wheel` installs them.")
  endif()
  get_filename_component(cxx_folder "${cxx_library}" DIRECTORY)

  # Exported templates of the standard library could be bound to the other libstdc++ that the process has loaded.
  set(exports "${CMAKE_CURRENT_BINARY_DIR}/exports.map")
  file(CONFIGURE OUTPUT "${exports}" CONTENT "{ global: PyInit_*; local: *; };\n")

  target_sources(${target} PRIVATE "${PROJECT_SOURCE_DIR}/src/python/glibc_compat.cpp")
  target_link_options(${target} PRIVATE "--sysroot=${sysroot}" "-B${sysroot}/usr/lib64" "-L${sysroot}/usr/lib64"
                                        "-L${cxx_folder}" -static-libstdc++ "-Wl,--version-script=${exports}")
  # Before glibc 2.34 these were libraries of their own.
  target_link_options(${target} PRIVATE -Wl,--push-state,--no-as-needed,-lpthread,-ldl,--pop-state)
endfunction()
