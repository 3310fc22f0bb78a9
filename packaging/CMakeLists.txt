# What scripts/package-bundle puts around the binary.
add_executable(launcher portable/launcher.cc)
target_link_options(launcher PRIVATE -static-pie LINKER:--gc-sections)
add_library(isolation MODULE portable/isolation.cc)
target_link_libraries(isolation PRIVATE CURL::libcurl OpenSSL::Crypto)
