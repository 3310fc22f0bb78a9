# The files that depend on the prefix, which `cmake --install --prefix` may change at the last.
# $source is the project's folder, and $made holds the generated files.
set(prefix "${CMAKE_INSTALL_PREFIX}/")
cmake_path(ABSOLUTE_PATH prefix NORMALIZE)

set(program "${prefix}bin/cri-guard")
string(REPLACE "%" "%%" program "${program}")
if(program MATCHES " ")
  set(program "\"${program}\"")
endif()
file(READ "${source}/systemd/cri-guard.service" text)
string(REPLACE "=/usr/bin/cri-guard" "=${program}" text "${text}")
# Installed first, so that it is announced and listed like any other file.
file(INSTALL "${source}/systemd/cri-guard.service" DESTINATION "${prefix}lib/systemd/system"
     FILE_PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
file(WRITE "$ENV{DESTDIR}${prefix}lib/systemd/system/cri-guard.service" "${text}")

# Debian's zsh looks in a different folder under /usr.
if(prefix STREQUAL "/usr/")
  file(INSTALL "${made}/_cri-guard" DESTINATION /usr/share/zsh/vendor-completions TYPE FILE)
else()
  file(INSTALL "${made}/_cri-guard" DESTINATION "${prefix}share/zsh/site-functions" TYPE FILE)
endif()

# The guard reads these paths under any prefix, and only a system-wide install should write them.
if(prefix MATCHES "^/usr/(local/)?$")
  file(MAKE_DIRECTORY "$ENV{DESTDIR}/etc/cri-guard/config.d")
  if(NOT EXISTS "$ENV{DESTDIR}/etc/cri-guard/config.yaml")
    file(INSTALL "${made}/config.yaml" DESTINATION /etc/cri-guard TYPE FILE)
  endif()
endif()
