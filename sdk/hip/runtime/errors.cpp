// Error codes, the last-error rule, and messages.
#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "calls.hpp"

namespace rasm::hip {
namespace {

using Text = std::pair<int, const char*>;

#define NAMED(code) Text(code, #code)
// clang-format off
constexpr std::array names{
    NAMED(hipSuccess), NAMED(hipErrorInvalidValue), NAMED(hipErrorOutOfMemory),
    NAMED(hipErrorNotInitialized), NAMED(hipErrorDeinitialized), NAMED(hipErrorProfilerDisabled),
    NAMED(hipErrorProfilerNotInitialized), NAMED(hipErrorProfilerAlreadyStarted),
    NAMED(hipErrorProfilerAlreadyStopped), NAMED(hipErrorInvalidConfiguration),
    NAMED(hipErrorInvalidPitchValue), NAMED(hipErrorInvalidSymbol),
    NAMED(hipErrorInvalidDevicePointer), NAMED(hipErrorInvalidMemcpyDirection),
    NAMED(hipErrorInsufficientDriver), NAMED(hipErrorMissingConfiguration),
    NAMED(hipErrorPriorLaunchFailure), NAMED(hipErrorInvalidDeviceFunction),
    NAMED(hipErrorNoDevice), NAMED(hipErrorInvalidDevice), NAMED(hipErrorInvalidImage),
    NAMED(hipErrorInvalidContext), NAMED(hipErrorContextAlreadyCurrent), NAMED(hipErrorMapFailed),
    NAMED(hipErrorUnmapFailed), NAMED(hipErrorArrayIsMapped), NAMED(hipErrorAlreadyMapped),
    NAMED(hipErrorNoBinaryForGpu), NAMED(hipErrorAlreadyAcquired), NAMED(hipErrorNotMapped),
    NAMED(hipErrorNotMappedAsArray), NAMED(hipErrorNotMappedAsPointer),
    NAMED(hipErrorECCNotCorrectable), NAMED(hipErrorUnsupportedLimit),
    NAMED(hipErrorContextAlreadyInUse), NAMED(hipErrorPeerAccessUnsupported),
    NAMED(hipErrorInvalidKernelFile), NAMED(hipErrorInvalidGraphicsContext),
    NAMED(hipErrorInvalidSource), NAMED(hipErrorFileNotFound),
    NAMED(hipErrorSharedObjectSymbolNotFound), NAMED(hipErrorSharedObjectInitFailed),
    NAMED(hipErrorOperatingSystem), NAMED(hipErrorInvalidHandle), NAMED(hipErrorIllegalState),
    NAMED(hipErrorNotFound), NAMED(hipErrorNotReady), NAMED(hipErrorIllegalAddress),
    NAMED(hipErrorLaunchOutOfResources), NAMED(hipErrorLaunchTimeOut),
    NAMED(hipErrorPeerAccessAlreadyEnabled), NAMED(hipErrorPeerAccessNotEnabled),
    NAMED(hipErrorSetOnActiveProcess), NAMED(hipErrorContextIsDestroyed), NAMED(hipErrorAssert),
    NAMED(hipErrorHostMemoryAlreadyRegistered), NAMED(hipErrorHostMemoryNotRegistered),
    NAMED(hipErrorLaunchFailure), NAMED(hipErrorCooperativeLaunchTooLarge),
    NAMED(hipErrorNotSupported), NAMED(hipErrorStreamCaptureUnsupported),
    NAMED(hipErrorStreamCaptureInvalidated), NAMED(hipErrorStreamCaptureMerge),
    NAMED(hipErrorStreamCaptureUnmatched), NAMED(hipErrorStreamCaptureUnjoined),
    NAMED(hipErrorStreamCaptureIsolation), NAMED(hipErrorStreamCaptureImplicit),
    NAMED(hipErrorCapturedEvent), NAMED(hipErrorStreamCaptureWrongThread),
    NAMED(hipErrorGraphExecUpdateFailure), NAMED(hipErrorUnknown), NAMED(hipErrorRuntimeMemory),
    NAMED(hipErrorRuntimeOther)};
// clang-format on
#undef NAMED

/// Of the codes that this library gives.
constexpr std::array meanings{
    Text(hipSuccess, "no error"),
    Text(hipErrorInvalidValue, "invalid argument"),
    Text(hipErrorOutOfMemory, "out of memory"),
    Text(hipErrorInvalidConfiguration, "the grid or the block is not possible"),
    Text(hipErrorInvalidPitchValue, "a row is wider than its pitch"),
    Text(hipErrorInvalidSymbol, "no such device variable"),
    Text(hipErrorInvalidMemcpyDirection, "no such kind of copy"),
    Text(hipErrorInvalidDeviceFunction, "no such kernel"),
    Text(hipErrorNoDevice, "there is no device"),
    Text(hipErrorInvalidDevice, "no such device"),
    Text(hipErrorInvalidImage, "the code object cannot be read"),
    Text(hipErrorNoBinaryForGpu, "there is no code for this device"),
    Text(hipErrorFileNotFound, "no such file"),
    Text(hipErrorInvalidHandle, "invalid handle"),
    Text(hipErrorNotFound, "no such symbol"),
    Text(hipErrorNotReady, "the work is not finished"),
    Text(hipErrorIllegalAddress, "a kernel reached outside its memory"),
    Text(hipErrorLaunchTimeOut, "a kernel ran out of time"),
    Text(hipErrorContextIsDestroyed, "the stream has been destroyed"),
    Text(hipErrorAssert, "an assertion failed in a kernel"),
    Text(hipErrorLaunchFailure, "a kernel could not run to its end"),
    Text(hipErrorCooperativeLaunchTooLarge, "the device cannot hold the whole grid at once"),
    Text(hipErrorNotSupported, "not supported"),
};

const char* look_up(std::span<const Text> texts, hipError_t code) {
  const auto found = std::ranges::find(texts, code, &Text::first);
  return found != texts.end() ? found->second : nullptr;
}

const char* no_answer(const char* name) {
  std::ignore = call([&] { refuse(name); });
  return "unknown";
}

struct Said {
  std::mutex mutex;
  std::set<std::string> keys;
};

/// A finding's text may differ from launch to launch, but not its place and its check.
std::string key_of(const Diagnostic& diagnostic) {
  const Location& place = diagnostic.location;
  const std::string_view message = diagnostic.message;
  const std::size_t check = place.file.empty() ? std::string_view::npos : message.rfind(" [");
  return fmt::format("{}:{}:{}:{}", place.file, place.line, place.column,
                     check == std::string_view::npos ? message : message.substr(check));
}

}  // namespace

hipError_t record(hipError_t result) {
  if (result != hipSuccess && result != hipErrorNotReady) caller.last_error = result;
  return caller.last_result = result;
}

hipError_t code_of_exception() try { throw; } catch (const Failure& failure) {
  return failure.code;
} catch (const std::bad_alloc&) {
  return hipErrorOutOfMemory;
} catch (const std::exception& error) {
  say_once({.message = error.what()});
  return hipErrorUnknown;
}

void say_once(const Diagnostic& diagnostic, std::string_view scope) {
  Said& said = the<Said>();
  const std::scoped_lock lock(said.mutex);
  if (said.keys.insert(key_of(diagnostic).append(scope)).second)
    std::fputs(to_string(diagnostic).c_str(), stderr);
}

void warn_once(std::string message) {
  say_once({.severity = Severity::warning, .message = std::move(message)});
}

void refuse(std::string_view what) {
  warn_once(fmt::format("{} is not supported on the emulator", what));
  throw Failure{hipErrorNotSupported};
}

extern "C" {

/// The body of each function that `exports.map` names and no source file defines.
hipError_t rasm_hip_unsupported(const char* name) {
  return call([&] { refuse(name); });
}

hipError_t hipGetLastError() { return std::exchange(caller.last_error, hipSuccess); }
hipError_t hipPeekAtLastError() { return caller.last_error; }
hipError_t hipExtGetLastError() { return std::exchange(caller.last_result, hipSuccess); }

const char* hipGetErrorName(hipError_t code) {
  const char* name = look_up(names, code);
  return name != nullptr ? name : "hipErrorUnknown";
}

const char* hipGetErrorString(hipError_t code) {
  const char* meaning = look_up(meanings, code);
  return meaning != nullptr ? meaning : hipGetErrorName(code);
}

// These have no code to return.
const char* hiprtcGetErrorString(int /*code*/) { return "hiprtc is not supported on the emulator"; }
const char* hipApiName(u32 /*id*/) { return no_answer("hipApiName"); }
const char* hipGetCmdName(u32 /*id*/) { return no_answer("hipGetCmdName"); }

hipError_t hipDrvGetErrorName(hipError_t code, const char** name) {
  return call([&] { require((given(name) = look_up(names, code)) != nullptr); });
}

hipError_t hipDrvGetErrorString(hipError_t code, const char** text) {
  return call([&] {
    require(look_up(names, code) != nullptr);
    given(text) = hipGetErrorString(code);
  });
}

}  // extern "C"

}  // namespace rasm::hip
