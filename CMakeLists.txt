cmake_minimum_required(VERSION 3.25)
project(cri-guard VERSION 0.1.0 LANGUAGES CXX)

option(CRI_GUARD_TESTS "Build the unit tests and benchmarks" OFF)
set(CRI_GUARD_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined")
# Most of a file's time goes to its headers, so each target is compiled as one file. Names in
# anonymous namespaces must therefore differ within a folder.
option(CMAKE_UNITY_BUILD "Compile each target as one file" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

if(NOT CMAKE_BUILD_TYPE AND NOT CRI_GUARD_SANITIZE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG -D_FORTIFY_SOURCE=2")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers
                    $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage> -fstack-protector-strong
                    -ffile-prefix-map=${PROJECT_SOURCE_DIR}=.)
add_link_options(LINKER:--as-needed,-z,relro,-z,now)
add_compile_definitions(CRI_GUARD_VERSION="${PROJECT_VERSION}")
if(CRI_GUARD_SANITIZE)
  # Abseil's headers must be compiled as Debian compiled its libraries: with NDEBUG.
  add_compile_options(-fsanitize=${CRI_GUARD_SANITIZE} -fno-sanitize-recover=all -g1 -DNDEBUG
                      -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${CRI_GUARD_SANITIZE})
endif()
include_directories(${PROJECT_SOURCE_DIR})
include_directories(SYSTEM ${PROJECT_BINARY_DIR}/generated)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(absl REQUIRED)
find_package(fmt REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
find_package(Protobuf REQUIRED)
find_package(CURL 7.87 REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET re2)
find_package(simdjson REQUIRED)
pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd)
pkg_check_modules(GRPC REQUIRED IMPORTED_TARGET grpc++_unsecure)
pkg_check_modules(PROMETHEUS REQUIRED IMPORTED_TARGET prometheus-cpp-core)
pkg_check_modules(SYSTEMD REQUIRED IMPORTED_TARGET libsystemd)

# A library of the messages in FILE, a path from the project's root.
function(add_messages name file)
  string(REPLACE ".proto" ".pb" stem ${PROJECT_BINARY_DIR}/generated/${file})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated)
  add_custom_command(
    OUTPUT ${stem}.cc ${stem}.h
    COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR} --cpp_out ${PROJECT_BINARY_DIR}/generated
            ${PROJECT_SOURCE_DIR}/${file}
    DEPENDS ${PROJECT_SOURCE_DIR}/${file})
  add_library(${name} STATIC ${stem}.cc)
  target_compile_options(${name} PRIVATE -w)
  set_target_properties(${name} PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)
  target_link_libraries(${name} PUBLIC protobuf::libprotobuf-lite)
endfunction()

# A library of every source file in FOLDER, linked to the remaining arguments.
function(add_folder name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  list(FILTER sources EXCLUDE REGEX "/main.cc$")
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

# Dependencies point one way, down this list. The plan and the engine link neither gRPC nor curl.
add_folder(base base absl::statusor absl::time absl::strings absl::flat_hash_map fmt::fmt yaml-cpp
           nlohmann_json::nlohmann_json Threads::Threads)
add_library(cri-wire STATIC cri/snapshot.cc cri/scan.cc cri/refusal.cc cri/gather.cc cri/reader.cc
            cri/docker.cc)
target_link_libraries(cri-wire PUBLIC base)
add_messages(cri-messages cri/api.proto)
add_library(cri-client STATIC cri/endpoint.cc cri/connection.cc cri/client.cc cri/size_probe.cc)
target_link_libraries(cri-client PUBLIC cri-wire cri-messages PkgConfig::GRPC CURL::libcurl)
add_folder(guard-plan guard/plan cri-wire)
add_folder(guard-engine guard/engine guard-plan)
add_folder(guard-kube guard/kube guard-plan CURL::libcurl OpenSSL::Crypto)
add_folder(guard-report guard/report guard-engine PkgConfig::PROMETHEUS PkgConfig::RE2)
add_folder(guard-audit guard/audit guard-kube guard-report)
add_folder(guard-fleet guard/fleet guard-kube guard-report simdjson::simdjson)
add_folder(guard-host guard/host guard-report guard-kube cri-client ZLIB::ZLIB PkgConfig::SYSTEMD)
add_folder(guard-daemon guard/daemon guard-host guard-report PkgConfig::MICROHTTPD)
add_folder(guard-cli guard/cli guard-daemon guard-audit guard-fleet CLI11::CLI11)

add_executable(cri-guard guard/cli/main.cc)
target_link_libraries(cri-guard PRIVATE guard-cli)

if(NOT CRI_GUARD_SANITIZE)
  add_subdirectory(packaging)
endif()

if(CRI_GUARD_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
  add_subdirectory(tests/model)
  add_subdirectory(tests/fuzz)
  add_subdirectory(bench)
endif()
