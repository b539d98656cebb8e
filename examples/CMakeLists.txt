foreach(name service worker)
    add_executable(example-${name} ${name}.c)
    target_link_libraries(example-${name} PRIVATE libelastane-static)
endforeach()
