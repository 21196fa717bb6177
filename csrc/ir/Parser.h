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

/// Returns a verified module, or an error of one line that starts with Name.
llvm::Expected<std::unique_ptr<llvm::Module>>
parseModule(const std::string &Bytes, llvm::StringRef Name,
            llvm::LLVMContext &Context);

} // namespace pydevmap

#endif
