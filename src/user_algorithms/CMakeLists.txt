trimtab_folder(user_algorithms USES core os engine store dialects agent)

# The binary carries the program that runs a user's own algorithm.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/python/algorithm_host.py")
file(READ "${PROJECT_SOURCE_DIR}/python/algorithm_host.py" ALGORITHM_HOST)
configure_file(algorithm_host.cpp.in algorithm_host.cpp @ONLY)
target_sources(trimtab_user_algorithms PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/algorithm_host.cpp")
