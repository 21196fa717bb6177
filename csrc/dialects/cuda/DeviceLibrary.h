//===- DeviceLibrary.h - NVIDIA's and AMD's built-ins, in OpenCL's words --===//

#ifndef PYDEVMAP_DIALECTS_CUDA_DEVICELIBRARY_H
#define PYDEVMAP_DIALECTS_CUDA_DEVICELIBRARY_H

#include "llvm/ADT/StringRef.h"

namespace pydevmap {

/// Stand for what OpenCL writes without a call.
inline constexpr llvm::StringLiteral PlainLoad = "load", BitCast = "as_type",
                                     WarpSize = "warp_size";

/// The OpenCL built-in that does the work of an intrinsic or of a function of
/// libdevice, OCML or OCKL, or else one of like cost. Empty for other symbols.
llvm::StringRef openCLNameOf(llvm::StringRef Symbol);

} // namespace pydevmap

#endif
