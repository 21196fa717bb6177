//===- Parser.h - Textual IR and bitcode, old and new ---------------------===//

#ifndef PYDEVMAP_IR_PARSER_H
#define PYDEVMAP_IR_PARSER_H

#include "llvm/Support/Error.h"

#include <memory>

namespace llvm {
class LLVMContext;
class Module;
} // namespace llvm

namespace pydevmap {

/// The major version of the LLVM that wrote the IR, or 0 if it does not say.
unsigned producerMajor(llvm::StringRef Bytes);

/// Returns a verified module, or an error of one line that starts with Name.
llvm::Expected<std::unique_ptr<llvm::Module>>
parseModule(const std::string &Bytes, llvm::StringRef Name,
            llvm::LLVMContext &Context);

} // namespace pydevmap

#endif
