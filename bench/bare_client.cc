// The least that a client can do, for the guard to be measured against. It prints seconds.
//
//   bare-client SOCKET list          receive both lists; the time of the container list's call
//   bare-client SOCKET inspect CA PEM URL...  both lists, those URLs of the API, and the status of
//                                    the containers whose ids are on stdin
//   bare-client SOCKET gzip          receive the container list compressed, past the limit
//   bare-client SOCKET poll          list containers once a second, as the kubelet does
//   bare-client SOCKET walk          find every container by id prefix, one call at a time
//   bare-client SOCKET remove WIDTH  remove the containers whose ids are on stdin
//   bare-client SOCKET check WIDTH   the same, each after the two status calls that the guard makes
//   bare-client SOCKET sandboxes WIDTH  remove the sandboxes whose ids are on stdin
#include <curl/curl.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>

#include <iostream>
#include <iterator>
#include <protozero/pbf_writer.hpp>
#include <span>

#include "base/clock.h"
#include "base/threads.h"

namespace {

class Client {
 public:
  explicit Client(const std::string& socket) {
    grpc::ChannelArguments arguments;
    arguments.SetMaxReceiveMessageSize(-1);
    arguments.SetString(GRPC_ARG_DEFAULT_AUTHORITY, "localhost");
    channel_ =
        grpc::CreateCustomChannel("unix:" + socket, grpc::InsecureChannelCredentials(), arguments);
  }

  // The reply is dropped unread.
  grpc::Status Call(const std::string& method, const std::string& id = "", bool gzip = false) {
    std::string request;
    if (!id.empty()) protozero::pbf_writer(request).add_string(1, id);
    const grpc::Slice slice(request);
    grpc::ClientContext context;
    if (gzip) context.set_compression_algorithm(GRPC_COMPRESS_GZIP);
    grpc::CompletionQueue queue;
    grpc::ByteBuffer reply;
    grpc::Status status;
    const auto call = grpc::GenericStub(channel_).PrepareUnaryCall(
        &context, "/runtime.v1.RuntimeService/" + method, grpc::ByteBuffer(&slice, 1), &queue);
    call->StartCall();
    call->Finish(&reply, &status, this);
    void* tag = nullptr;
    bool delivered = false;
    queue.Next(&tag, &delivered);
    return status;
  }

  void Walk(const std::string& prefix) {
    for (const char digit : std::string_view("0123456789abcdef")) {
      if (Call("ContainerStatus", prefix + digit).error_message().find("Multiple IDs") !=
          std::string::npos)
        Walk(prefix + digit);
    }
  }

 private:
  std::shared_ptr<grpc::Channel> channel_;
};

// Over one connection. The answers are dropped unread.
bool Download(const std::string& authority, const std::string& client,
              std::span<const std::string> urls) {
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl(curl_easy_init(),
                                                                 curl_easy_cleanup);
  curl_easy_setopt(curl.get(), CURLOPT_CAINFO, authority.c_str());
  curl_easy_setopt(curl.get(), CURLOPT_SSLCERT, client.c_str());
  curl_easy_setopt(curl.get(), CURLOPT_PROXY, "");
  curl_easy_setopt(curl.get(), CURLOPT_ACCEPT_ENCODING, "gzip");
  curl_easy_setopt(curl.get(), CURLOPT_FAILONERROR, 1L);
  curl_easy_setopt(
      curl.get(), CURLOPT_WRITEFUNCTION,
      +[](char*, std::size_t, std::size_t size, void*) { return size; });
  return std::ranges::all_of(urls, [&](const std::string& url) {
    curl_easy_setopt(curl.get(), CURLOPT_URL, url.c_str());
    return curl_easy_perform(curl.get()) == CURLE_OK;
  });
}

std::vector<std::string> IdsOnStdin() { return {std::istream_iterator<std::string>(std::cin), {}}; }

template <typename Job>
void PrintTime(const Job& job) {
  const auto start = base::Steady::now();
  if (job()) std::cout << base::Seconds(base::Steady::now() - start) << '\n' << std::flush;
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  Client client(arguments.at(0));
  const std::string& mode = arguments.at(1);
  const auto list = [&] { return client.Call("ListContainers").ok(); };
  if (mode == "list") {
    client.Call("ListPodSandbox");
    PrintTime(list);
  } else if (mode == "inspect") {
    if (!client.Call("ListPodSandbox").ok() || !list() ||
        !Download(arguments.at(2), arguments.at(3), std::span(arguments).subspan(4)))
      return 2;
    const std::vector<std::string> ids = IdsOnStdin();
    base::ParallelFor(ids.size(), 4,
                      [&](std::size_t i) { client.Call("ContainerStatus", ids[i]); });
  } else if (mode == "gzip") {
    PrintTime([&] { return client.Call("ListContainers", "", /*gzip=*/true).ok(); });
  } else if (mode == "poll") {
    do PrintTime(list);
    while (base::Clock().Sleep(std::chrono::seconds(1), {}));
  } else if (mode == "walk") {
    PrintTime([&] {
      client.Walk("");
      return true;
    });
  } else {
    const std::vector<std::string> ids = IdsOnStdin();
    std::vector<const char*> methods{mode == "sandboxes" ? "RemovePodSandbox" : "RemoveContainer"};
    if (mode == "check") methods.insert(methods.begin(), 2, "ContainerStatus");
    PrintTime([&] {
      std::atomic<bool> ok = true;
      base::ParallelFor(ids.size(), std::stoul(arguments.at(2)), [&](std::size_t i) {
        for (const char* method : methods) {
          if (!client.Call(method, ids[i]).ok()) ok = false;
        }
      });
      return ok.load();
    });
  }
}
