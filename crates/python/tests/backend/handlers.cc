// Handlers of the kinds that libraries register with `jax.ffi`.
#include <thread>

#include "xla/ffi/api/ffi.h"

namespace ffi = xla::ffi;
using Floats = ffi::Buffer<ffi::F32>;

// Takes an attribute of each kind, and fails on request.
static ffi::Error Affine(Floats x, ffi::Result<Floats> y, float gain, ffi::Span<const int32_t> offsets, bool negate,
                         std::string_view complaint, ffi::Dictionary rest) {
  if (!complaint.empty()) return ffi::Error::InvalidArgument(std::string(complaint));
  const uint8_t extra = rest.get<uint8_t>("extra").value();
  for (size_t n = 0; n < x.element_count(); n++) {
    y->typed_data()[n] = (negate ? -gain : gain) * x.typed_data()[n] + offsets[n % offsets.size()] + extra;
  }
  return ffi::Error::Success();
}
XLA_FFI_DEFINE_HANDLER_SYMBOL(affine, Affine,
                              ffi::Ffi::Bind()
                                  .Arg<Floats>()
                                  .Ret<Floats>()
                                  .Attr<float>("gain")
                                  .Attr<ffi::Span<const int32_t>>("offsets")
                                  .Attr<bool>("negate")
                                  .Attr<std::string_view>("complaint")
                                  .Attr<ffi::Dictionary>("rest"));

// Adds each element's place in memory, through the operand, and ends on a thread of its own.
static ffi::Future Number(Floats x, ffi::Result<Floats>) {
  ffi::Promise promise;
  ffi::Future future(promise);
  std::thread([x, promise]() mutable {
    for (size_t n = 0; n < x.element_count(); n++) x.typed_data()[n] += n;
    promise.SetAvailable();
  }).detach();
  return future;
}
XLA_FFI_DEFINE_HANDLER_SYMBOL(number, Number, ffi::Ffi::Bind().Arg<Floats>().Ret<Floats>());
