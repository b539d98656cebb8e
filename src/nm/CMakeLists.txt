add_subdirectory(enforce)
add_subdirectory(runner)
add_subdirectory(supervisor)
