# The SBOM gives the installed version of each static library, so an update must link them anew.
if(EXISTS ${CMAKE_SYSROOT}/var/lib/dpkg/status)
  set_property(TARGET cri-guard APPEND PROPERTY LINK_DEPENDS ${CMAKE_SYSROOT}/var/lib/dpkg/status)
endif()

add_executable(describe describe/main.cc describe/describe.cc describe/man_page.cc
               describe/bash_completion.cc describe/zsh_completion.cc describe/default_config.cc
               describe/flag_tables.cc)
target_link_libraries(describe PRIVATE guard-cli)

set(made ${CMAKE_CURRENT_BINARY_DIR})
file(TIMESTAMP ${PROJECT_SOURCE_DIR}/CMakeLists.txt changed "%a, %d %b %Y %H:%M:%S +0000" UTC)
configure_file(debian/changelog.in changelog @ONLY)
add_custom_command(
  OUTPUT cri-guard.8.gz cri-guard.bash _cri-guard config.yaml flags.md changelog.gz
  COMMAND describe .
  COMMAND gzip -9nfk cri-guard.8 changelog
  DEPENDS describe ${made}/changelog)
add_custom_target(distributables ALL DEPENDS cri-guard.8.gz)
add_dependencies(distributables cri-guard)

# Nothing lies under a folder that differs between distributions, so GNUInstallDirs has no use.
install(TARGETS cri-guard DESTINATION bin)
# kubectl finds a plugin by this name, for `kubectl cri-guard`.
file(CREATE_LINK cri-guard ${made}/kubectl-cri_guard SYMBOLIC)
install(FILES ${made}/kubectl-cri_guard DESTINATION bin)
file(CREATE_LINK cri-guard.8.gz ${made}/kubectl-cri_guard.8.gz SYMBOLIC)
install(FILES ${made}/cri-guard.8.gz ${made}/kubectl-cri_guard.8.gz DESTINATION share/man/man8)
install(FILES ${made}/cri-guard.bash DESTINATION share/bash-completion/completions RENAME cri-guard)
install(FILES copyright ../CHANGELOG.md ${made}/changelog.gz DESTINATION share/doc/cri-guard)
# The runbook links to the other pages.
install(DIRECTORY ../docs/ DESTINATION share/doc/cri-guard FILES_MATCHING PATTERN *.md)
file(STRINGS compiled-in.txt packages REGEX "^[^#:]+$")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS compiled-in.txt)
foreach(package IN LISTS packages)
  install(FILES /usr/share/doc/${package}/copyright DESTINATION share/doc/cri-guard/licenses
          RENAME ${package}.copyright OPTIONAL)
endforeach()
install(FILES ${made}/config.yaml ../deploy/prometheus/alerts.yaml ../deploy/prometheus/scrape.yaml
              ../deploy/grafana/cri-guard.json DESTINATION share/doc/cri-guard/examples)
install(CODE "set(source [[${PROJECT_SOURCE_DIR}]])\nset(made [[${made}]])")
install(SCRIPT by_prefix.cmake)
