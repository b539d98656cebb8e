add_library(runner STATIC
    account.c applications.c host.c instance.c launch.c logs.c output.c runner.c script.c
    segments.c size_file.c supervision.c tree.c)
target_link_libraries(runner PUBLIC loop PRIVATE enforce supervisor_protocol)
add_dependencies(runner elastane-supervisor)
