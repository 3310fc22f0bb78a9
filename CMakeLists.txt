cmake_minimum_required(VERSION 3.25)
project(cri-guard VERSION 0.2.0 LANGUAGES CXX)

option(CRI_GUARD_TESTS "Build the unit tests and benchmarks" OFF)
set(CRI_GUARD_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined")
set(CRI_GUARD_LIBRARIES "" CACHE PATH "For a static program: what scripts/build-libraries made")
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
add_link_options(LINKER:--as-needed,--gc-sections,-z,relro,-z,now)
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
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
find_package(Protobuf REQUIRED)

# The target library::NAME, of the machine's shared library with that pkg-config MODULE. In a static
# program it is the archives in the remaining arguments.
function(add_shared_or_archives name module)
  add_library(library::${name} INTERFACE IMPORTED)
  if(CRI_GUARD_LIBRARIES)
    list(TRANSFORM ARGN REPLACE "^[^/]+$" "-l:lib\\0.a")
    target_link_libraries(library::${name} INTERFACE ${ARGN})
  else()
    pkg_check_modules(${name} REQUIRED IMPORTED_TARGET ${module})
    target_link_libraries(library::${name} INTERFACE PkgConfig::${name})
  endif()
endfunction()

set(built ${CRI_GUARD_LIBRARIES}/lib)
if(CRI_GUARD_LIBRARIES)
  include_directories(SYSTEM ${CRI_GUARD_LIBRARIES}/include)
endif()
add_shared_or_archives(zlib zlib z)
add_shared_or_archives(crypto libcrypto>=3 crypto)
add_shared_or_archives(curl libcurl>=7.87 ${built}/libcurl.a nghttp2 ssl crypto z)
add_shared_or_archives(fmt fmt ${built}/libfmt.a)
add_shared_or_archives(microhttpd libmicrohttpd ${built}/libmicrohttpd.a)
add_shared_or_archives(prometheus prometheus-cpp-core ${built}/libprometheus-cpp-core.a)
add_shared_or_archives(simdjson simdjson ${built}/libsimdjson.a)

# The target library::NAME, of the archives of those pkg-config MODULES and of UNLISTED ones that
# they need but do not name. As shared libraries, gRPC and Abseil are dozens of files to load at
# each start. A sanitizer's build keeps those, because the suppressions name them.
function(add_archives name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "MODULES;UNLISTED")
  pkg_check_modules(${name} REQUIRED ${arg_MODULES})
  set(libraries ${${name}_LIBRARIES} ${arg_UNLISTED})
  if(NOT CRI_GUARD_SANITIZE)
    list(TRANSFORM libraries REPLACE ".+" "-l:lib\\0.a")
  endif()
  add_library(library::${name} INTERFACE IMPORTED)
  target_link_libraries(library::${name} INTERFACE ${libraries})
  target_include_directories(library::${name} INTERFACE ${${name}_INCLUDE_DIRS})
endfunction()

add_archives(abseil MODULES absl_statusor absl_time absl_strings absl_flat_hash_map)
add_archives(grpc MODULES grpc++_unsecure libcares UNLISTED upb address_sorting)
target_link_libraries(library::grpc INTERFACE library::zlib)
add_archives(protobuf MODULES protobuf-lite)
add_archives(re2 MODULES re2)
add_archives(yaml MODULES yaml-0.1)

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
  target_link_libraries(${name} PUBLIC library::protobuf)
endfunction()

# A library of every source file in FOLDER, linked to the remaining arguments.
function(add_folder name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  list(FILTER sources EXCLUDE REGEX "/main.cc$")
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

# Dependencies point one way, down this list. The plan and the engine use neither gRPC nor curl.
add_folder(base base library::abseil library::yaml library::fmt nlohmann_json::nlohmann_json
           Threads::Threads)
add_library(cri-wire STATIC cri/snapshot.cc cri/scan.cc cri/refusal.cc cri/gather.cc cri/reader.cc
            cri/docker.cc)
target_link_libraries(cri-wire PUBLIC base)
add_messages(cri-messages cri/api.proto)
add_library(cri-client STATIC cri/endpoint.cc cri/connection.cc cri/client.cc cri/size_probe.cc)
target_link_libraries(cri-client PUBLIC cri-wire cri-messages library::grpc library::curl)
add_folder(guard-rules guard/rules cri-wire)
add_folder(guard-plan guard/plan guard-rules)
add_folder(guard-explain guard/explain guard-plan)
add_folder(guard-state guard/state guard-plan)
add_folder(guard-engine guard/engine guard-state)
add_folder(guard-kube guard/kube guard-explain library::simdjson library::curl library::crypto)
add_folder(guard-output guard/output guard-engine guard-explain library::prometheus library::re2)
add_folder(guard-audit guard/audit guard-kube guard-output)
add_folder(guard-fleet guard/fleet guard-kube guard-output)
add_folder(guard-logs guard/logs guard-kube guard-output library::zlib)
add_folder(guard-host guard/host guard-logs cri-client library::zlib)
add_folder(guard-daemon guard/daemon guard-host library::microhttpd)
add_folder(guard-cli guard/cli guard-daemon guard-audit guard-fleet guard-logs CLI11::CLI11)

# The whole program is soon in memory, and little time is spent in these.
foreach(target guard-audit guard-logs guard-host guard-daemon guard-cli)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-Os>)
endforeach()

add_executable(cri-guard guard/cli/main.cc)
target_link_libraries(cri-guard PRIVATE guard-cli)
if(CRI_GUARD_LIBRARIES)
  # The linker warns of glibc's name lookups. guard/host/own_libraries.cc answers that.
  target_link_options(cri-guard PRIVATE -static-pie)
endif()

if(NOT CRI_GUARD_SANITIZE)
  add_subdirectory(packaging)
endif()

if(CRI_GUARD_TESTS)
  enable_testing()
  # A static program cannot preload libfaketime.
  add_executable(cri-guard-dynamic guard/cli/main.cc)
  target_link_libraries(cri-guard-dynamic PRIVATE guard-cli)
  add_subdirectory(tests/unit)
  add_subdirectory(tests/model)
  add_subdirectory(tests/fuzz)
  add_subdirectory(bench)
endif()
