#include "cri/connection.h"

#include <grpc/support/log.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/resource_quota.h>

#include "base/text.h"
#include "cri/endpoint.h"
#include "cri/refusal.h"
#include "cri/size_probe.h"

namespace cri {
namespace {

base::Duration TimeoutOf(const Connection::Options& options, const CallOptions& call) {
  const base::Duration timeout =
      (call.long_call ? options.long_timeout : options.timeout) + call.extra_time;
  return std::min(timeout, call.within.value_or(timeout));
}

absl::Status Diagnose(const grpc::Status& status, std::string_view method,
                      const Connection::Options& options, const CallOptions& call) {
  const auto code = static_cast<absl::StatusCode>(status.error_code());
  if (code == absl::StatusCode::kDeadlineExceeded) {
    return base::Error(code,
                       "runtime hangs: no answer to {} from {} within {}; check the runtime's log, "
                       "or raise --timeout above that",
                       method, options.socket, base::FormatDuration(TimeoutOf(options, call)));
  }
  if (code == absl::StatusCode::kUnavailable) {
    RETURN_IF_ERROR(CheckSocket(options.socket));
    return base::Error(code, "runtime down: {} does not answer {}: {}", options.socket, method,
                       status.error_message());
  }
  // To our callers, kCancelled means that we were told to stop.
  if (code == absl::StatusCode::kCancelled && !options.stop.stop_requested()) {
    if (call.give_up.stop_requested())
      return base::Error(absl::StatusCode::kAborted, "{} was given up", method);
    return base::Error(absl::StatusCode::kUnavailable, "{}: the runtime cancelled the call: {}",
                       method, status.error_message());
  }
  if (code == absl::StatusCode::kUnimplemented) {
    return base::Error(code, "{} does not serve CRI v1 (is its cri plugin disabled?): {}",
                       options.socket, status.error_message());
  }
  return base::Error(code, "{}: {}", method, status.error_message());
}

gpr_timespec DeadlineIn(base::Duration time) {
  return gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC),
                      gpr_time_from_nanos(time.count(), GPR_TIMESPAN));
}

std::string PathOf(std::string_view method) {
  return fmt::format("/runtime.v1.RuntimeService/{}", method);
}

std::shared_ptr<grpc::Channel> Open(const Connection::Options& options,
                                    grpc::ChannelArguments arguments = {}) {
  arguments.SetMaxReceiveMessageSize(static_cast<int>(options.max_reply_bytes));
  // The default authority is the socket's path, which Go's HTTP/2 server can reject.
  arguments.SetString(GRPC_ARG_DEFAULT_AUTHORITY, "localhost");
  // A socket on this machine costs nothing to try, and the default backs off to two minutes.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  return grpc::CreateCustomChannel("unix:" + options.socket, grpc::InsecureChannelCredentials(),
                                   arguments);
}

// gRPC checks its receive limit only once it holds the whole message, but it does cancel a call
// that overdraws a memory quota. Such a channel serves one call, because replies that are still in
// use would count against a shared one.
std::shared_ptr<grpc::Channel> OpenWithQuota(const Connection::Options& options) {
  constexpr std::uint64_t kBuffers = std::uint64_t{8} << 20;
  grpc::ChannelArguments arguments;
  arguments.SetResourceQuota(
      grpc::ResourceQuota().Resize(options.max_reply_bytes / 4 * 5 + kBuffers));
  return Open(options, arguments);
}

// The completion queue of one call.
class Completions {
 public:
  Completions(std::string_view method, const Connection::Options& options, const CallOptions& call)
      : method_(method), options_(options), call_(call) {}

  grpc::CompletionQueue* queue() { return &queue_; }

  // Waits for the one operation that is under way, and says whether it went through.
  bool Await() {
    void* tag = nullptr;
    bool done = false;
    while (queue_.AsyncNext(&tag, &done, DeadlineIn(kBetweenWaitingNotices)) ==
           grpc::CompletionQueue::TIMEOUT) {
      if (call_.long_call)
        options_.listeners.on_waiting(method_, base::Steady::now() - began_,
                                      TimeoutOf(options_, call_));
    }
    return done;
  }

 private:
  std::string_view method_;
  const Connection::Options& options_;
  const CallOptions& call_;
  base::Moment began_ = base::Steady::now();
  grpc::CompletionQueue queue_;
};

absl::StatusOr<Reply> ReplyOf(const grpc::ByteBuffer& message, std::string_view method) {
  const auto slices = std::make_shared<std::vector<grpc::Slice>>();
  if (!message.Dump(slices.get()).ok()) {
    return base::Error(absl::StatusCode::kDataLoss, "{}: malformed reply: no message", method);
  }
  Reply reply{.chunks = {}, .storage = slices};
  reply.chunks.reserve(slices->size());
  for (const grpc::Slice& slice : *slices) {
    reply.chunks.emplace_back(reinterpret_cast<const char*>(slice.begin()), slice.size());
  }
  return reply;
}

}  // namespace

Connection::Connection(Options options) : options_(std::move(options)) {
  // Whatever gRPC would log also comes back as a status.
  gpr_set_log_function([](gpr_log_func_args*) {});
  channel_ = Open(options_);
}

absl::StatusOr<Reply> Connection::Call(std::string_view method, const std::string& request,
                                       const CallOptions& call) const {
  return CallOn(channel_, method, request, call);
}

absl::StatusOr<Reply> Connection::CallBounded(std::string_view method, const std::string& request,
                                              bool suspect, const CallOptions& call) const {
  bool size_known = false;
  const auto check_size = [&] {
    options_.listeners.on_call(TimeoutOf(options_, call));
    const auto size = ProbeSize(options_.socket, PathOf(method), request, TimeoutOf(options_, call),
                                options_.stop);
    size_known = size.has_value();
    if (size <= options_.max_reply_bytes) return absl::OkStatus();
    return base::Error(absl::StatusCode::kResourceExhausted,
                       "{}: message larger than max ({} vs. {})", method, *size,
                       options_.max_reply_bytes);
  };
  if (suspect) RETURN_IF_ERROR(check_size());
  absl::StatusOr<Reply> reply = CallOn(OpenWithQuota(options_), method, request, call);
  if (absl::IsResourceExhausted(reply.status()) && !ParseRefusal(base::Message(reply.status()))) {
    RETURN_IF_ERROR(check_size());
    // It is within the limit, and only gRPC's half-used buffers overdrew the quota.
    if (size_known) return Call(method, request, call);
  }
  return reply;
}

absl::Status Connection::Prepare(grpc::Channel& channel, grpc::ClientContext& context,
                                 const CallOptions& call) const {
  options_.listeners.on_call(TimeoutOf(options_, call));
  context.set_deadline(DeadlineIn(TimeoutOf(options_, call)));
  if (call.gzip) context.set_compression_algorithm(GRPC_COMPRESS_GZIP);
  // Between its attempts to reconnect, gRPC fails calls at once, even if the runtime is back.
  if (channel.GetState(/*try_to_connect=*/false) == GRPC_CHANNEL_TRANSIENT_FAILURE) {
    RETURN_IF_ERROR(CheckSocket(options_.socket));
    context.set_wait_for_ready(true);
  }
  return absl::OkStatus();
}

absl::StatusOr<Reply> Connection::CallOn(const std::shared_ptr<grpc::Channel>& channel,
                                         std::string_view method, const std::string& request,
                                         const CallOptions& call) const {
  grpc::ClientContext context;
  RETURN_IF_ERROR(Prepare(*channel, context, call));
  const std::stop_callback cancel(options_.stop, [&] { context.TryCancel(); });
  const std::stop_callback give_up(call.give_up, [&] { context.TryCancel(); });
  const grpc::Slice payload(request);
  grpc::ByteBuffer response;
  grpc::Status status;
  Completions completions(method, options_, call);
  const auto pending = grpc::GenericStub(channel).PrepareUnaryCall(
      &context, PathOf(method), grpc::ByteBuffer(&payload, 1), completions.queue());
  pending->StartCall();
  pending->Finish(&response, &status, &context);
  completions.Await();
  if (!status.ok()) return Diagnose(status, method, options_, call);
  return ReplyOf(response, method);
}

absl::Status Connection::Stream(std::string_view method, const std::string& request,
                                const std::function<absl::Status(const Reply&)>& take) const {
  const std::shared_ptr<grpc::Channel> channel = OpenWithQuota(options_);
  grpc::ClientContext context;
  const CallOptions as_list{.long_call = true};
  RETURN_IF_ERROR(Prepare(*channel, context, as_list));
  const std::stop_callback cancel(options_.stop, [&] { context.TryCancel(); });
  const grpc::Slice payload(request);
  Completions completions(method, options_, as_list);
  const auto call =
      grpc::GenericStub(channel).PrepareCall(&context, PathOf(method), completions.queue());
  call->StartCall(&context);
  bool open = completions.Await();
  if (open) {
    call->WriteLast(grpc::ByteBuffer(&payload, 1), {}, &context);
    completions.Await();
  }
  absl::Status taken;
  while (open && taken.ok()) {
    grpc::ByteBuffer message;
    call->Read(&message, &context);
    open = completions.Await();
    if (!open) break;
    const absl::StatusOr<Reply> reply = ReplyOf(message, method);
    taken = reply.ok() ? take(*reply) : reply.status();
  }
  if (!taken.ok()) context.TryCancel();
  grpc::Status status;
  call->Finish(&status, &context);
  completions.Await();
  RETURN_IF_ERROR(taken);
  return status.ok() ? absl::OkStatus() : Diagnose(status, method, options_, as_list);
}

}  // namespace cri
