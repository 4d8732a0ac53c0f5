# The extension trimtab._native, built only where Python's headers and nanobind are found.
find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
if(Python_FOUND AND NOT nanobind_DIR)
  execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
                  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(Python_FOUND)
  find_package(nanobind CONFIG QUIET)
endif()
if(NOT nanobind_FOUND AND SKBUILD)
  message(FATAL_ERROR "trimtab's Python package needs Python's headers. On Debian or Ubuntu:\n"
                      "  sudo apt-get install python3-dev\n")
elseif(NOT nanobind_FOUND OR TRIMTAB_SANITIZE)
  return()
endif()

# The stable ABI is used only where scikit-build-core is asked for it.
nanobind_add_module(_native NB_SUPPRESS_WARNINGS NOMINSIZE STABLE_ABI module.cpp conversion.cpp data_module.cpp)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/python")
foreach(library nanobind-static nanobind-static-abi3)
  if(TARGET ${library})
    set_target_properties(${library} PROPERTIES COMPILE_WARNING_AS_ERROR OFF)
    target_compile_options(${library} PRIVATE -Wno-shadow)
  endif()
endforeach()
# The linker takes only the objects that are used, and none of those needs RE2, which cannot go into a shared object.
target_link_libraries(_native PRIVATE trimtab_session trimtab_data)
target_link_options(_native PRIVATE -Wl,--exclude-libs,ALL)
if(TRIMTAB_MANYLINUX)
  trimtab_link_for_manylinux(_native)
endif()

if(SKBUILD)
  install(TARGETS _native LIBRARY DESTINATION trimtab)
endif()
