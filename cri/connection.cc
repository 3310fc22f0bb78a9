#include "cri/connection.h"

#include <grpc/support/log.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>

#include "base/text.h"
#include "cri/endpoint.h"

namespace cri {
namespace {

absl::Status Diagnose(const grpc::Status& status, std::string_view method,
                      const Connection::Options& options) {
  const auto code = static_cast<absl::StatusCode>(status.error_code());
  if (code == absl::StatusCode::kDeadlineExceeded) {
    return base::Error(code,
                       "runtime hangs: no answer to {} from {} within {}; look at the runtime's "
                       "log, or raise --timeout",
                       method, options.socket, base::FormatDuration(options.timeout));
  }
  if (code == absl::StatusCode::kUnavailable) {
    RETURN_IF_ERROR(CheckSocket(options.socket));
    return base::Error(code, "runtime down: {} does not answer {}: {}", options.socket, method,
                       status.error_message());
  }
  if (code == absl::StatusCode::kUnimplemented) {
    return base::Error(code, "{} does not serve CRI v1 (is its cri plugin disabled?): {}",
                       options.socket, status.error_message());
  }
  return base::Error(code, "{}: {}", method, status.error_message());
}

}  // namespace

Connection::Connection(Options options) : options_(std::move(options)) {
  // Whatever gRPC would log also comes back as a status.
  gpr_set_log_function([](gpr_log_func_args*) {});
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(static_cast<int>(options_.max_reply_bytes));
  // The default authority is the socket's path, which Go's HTTP/2 server can reject.
  arguments.SetString(GRPC_ARG_DEFAULT_AUTHORITY, "localhost");
  // A socket on this machine costs nothing to try, and the default backs off to two minutes.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  channel_ = grpc::CreateCustomChannel("unix:" + options_.socket,
                                       grpc::InsecureChannelCredentials(), arguments);
}

absl::StatusOr<Reply> Connection::Call(std::string_view method, const std::string& request,
                                       CallOptions call) const {
  grpc::ClientContext context;
  context.set_deadline(gpr_time_add(
      gpr_now(GPR_CLOCK_MONOTONIC),
      gpr_time_from_nanos((options_.timeout + call.extra_time).count(), GPR_TIMESPAN)));
  if (call.gzip) context.set_compression_algorithm(GRPC_COMPRESS_GZIP);
  const std::stop_callback cancel(options_.stop, [&] { context.TryCancel(); });

  // gRPC only reports a lost connection anew if someone is waiting for it, so a call waits
  // whenever the socket would accept one.
  if (channel_->GetState(/*try_to_connect=*/false) == GRPC_CHANNEL_TRANSIENT_FAILURE) {
    RETURN_IF_ERROR(CheckSocket(options_.socket));
    context.set_wait_for_ready(true);
  }

  const grpc::Slice payload(request);
  grpc::ByteBuffer response;
  grpc::Status status;
  grpc::CompletionQueue queue;
  const auto pending = grpc::GenericStub(channel_).PrepareUnaryCall(
      &context, fmt::format("/runtime.v1.RuntimeService/{}", method), grpc::ByteBuffer(&payload, 1),
      &queue);
  pending->StartCall();
  pending->Finish(&response, &status, &context);
  void* tag = nullptr;
  bool delivered = false;
  queue.Next(&tag, &delivered);
  if (!status.ok()) return Diagnose(status, method, options_);

  const auto slices = std::make_shared<std::vector<grpc::Slice>>();
  if (!response.Dump(slices.get()).ok()) {
    return base::Error(absl::StatusCode::kDataLoss, "{}: malformed reply: no message", method);
  }
  Reply reply{.chunks = {}, .storage = slices};
  reply.chunks.reserve(slices->size());
  for (const grpc::Slice& slice : *slices) {
    reply.chunks.emplace_back(reinterpret_cast<const char*>(slice.begin()), slice.size());
  }
  return reply;
}

}  // namespace cri
