cmake_minimum_required(VERSION 3.25)
project(trimtab VERSION 0.1.0 LANGUAGES CXX)

option(TRIMTAB_TESTS "Build the C++ tests" OFF)
option(TRIMTAB_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(TRIMTAB_UNITY "Compile the files of each folder in batches" ON)

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(Toolchain)
include(Dependencies)
include(Unity)
include(Folders)

# Lowest layer first. CONTRIBUTING.md says which folder may use which.
foreach(folder core os data search schedule engine store shipping config agent executors fleet controller pipeline cli python)
  if(EXISTS "${PROJECT_SOURCE_DIR}/src/${folder}/CMakeLists.txt")
    add_subdirectory(src/${folder})
  endif()
endforeach()

if(TRIMTAB_TESTS)
  add_subdirectory(bench)
endif()
