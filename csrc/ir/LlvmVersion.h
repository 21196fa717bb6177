//===- LlvmVersion.h - Every difference between LLVM versions -------------===//
//
// Before LLVM 19, the build includes this in every file.
//
//===----------------------------------------------------------------------===//

#ifndef PYDEVMAP_IR_LLVMVERSION_H
#define PYDEVMAP_IR_LLVMVERSION_H

#include "llvm/Config/llvm-config.h"
#include "llvm/IR/Attributes.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/GetElementPtrTypeIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/CodeGen.h"
#include "llvm/Support/ModRef.h"
#include "llvm/TargetParser/Triple.h"

#if LLVM_VERSION_MAJOR >= 22
#define PYDEVMAP_PASS_PLUGIN_HEADER "llvm/Plugins/PassPlugin.h"
#else
#define PYDEVMAP_PASS_PLUGIN_HEADER "llvm/Passes/PassPlugin.h"
#endif

// What later versions add, under their names.
#if LLVM_VERSION_MAJOR < 19
#include "llvm/Demangle/Demangle.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/xxhash.h"

namespace llvm {

inline Error createStringError(const Twine &Text) {
  return createStringError(inconvertibleErrorCode(), Text);
}

template <typename... Types>
inline constexpr auto IsaPred = [](const auto &V) { return isa<Types...>(V); };

template <typename R, typename... Less>
auto max_element(R &&Range, Less... Compare) -> decltype(adl_begin(Range)) {
  return std::max_element(adl_begin(Range), adl_end(Range), Compare...);
}

template <typename R, typename... Less>
auto min_element(R &&Range, Less... Compare) -> decltype(adl_begin(Range)) {
  return std::min_element(adl_begin(Range), adl_end(Range), Compare...);
}

namespace json {
inline std::vector<const Object::value_type *>
sortedElements(const Object &Fields) {
  std::vector<const Object::value_type *> Sorted;
  for (const auto &Field : Fields)
    Sorted.push_back(&Field);
  llvm::sort(Sorted, [](auto *A, auto *B) { return A->first < B->first; });
  return Sorted;
}
} // namespace json

#if LLVM_VERSION_MAJOR < 18
using support::endianness;

inline bool isUpper(char C) { return 'A' <= C && C <= 'Z'; }

template <typename Container, typename T> void erase(Container &C, T Value) {
  erase_value(C, Value);
}
#endif

#if LLVM_VERSION_MAJOR < 17
inline std::string demangle(StringRef Symbol) { return demangle(Symbol.str()); }

template <typename T, typename E,
          typename = std::enable_if_t<!std::is_same_v<T, E>>>
bool is_contained(std::initializer_list<T> Set, const E &Element) {
  return std::find(Set.begin(), Set.end(), Element) != Set.end();
}

/// Another function, so kernels' hashes differ from those of later versions.
inline uint64_t xxh3_64bits(StringRef Data) { return xxHash64(Data); }
#endif

} // namespace llvm
#endif

#if LLVM_VERSION_MAJOR >= 19
#define PYDEVMAP_CALL_LATENCY(Cycles) , Cycles
#else
#define PYDEVMAP_CALL_LATENCY(Cycles)
#endif

namespace pydevmap {

#if LLVM_VERSION_MAJOR >= 18
inline constexpr auto AssemblyFile = llvm::CodeGenFileType::AssemblyFile;
#else
inline constexpr auto AssemblyFile = llvm::CGFT_AssemblyFile;
#endif

/// The variables that debug information declares or describes at I.
inline llvm::SmallVector<const llvm::DILocalVariable *>
variablesAt(const llvm::Instruction &I) {
  llvm::SmallVector<const llvm::DILocalVariable *> Variables;
#if LLVM_VERSION_MAJOR >= 19
  for (const llvm::DbgVariableRecord &Record :
       llvm::filterDbgVars(I.getDbgRecordRange()))
    Variables.push_back(Record.getVariable());
#else
  if (auto *Intrinsic = llvm::dyn_cast<llvm::DbgVariableIntrinsic>(&I))
    Variables.push_back(Intrinsic->getVariable());
#endif
  return Variables;
}

inline uint64_t elementStride(llvm::gep_type_iterator Step,
                              const llvm::DataLayout &Layout) {
#if LLVM_VERSION_MAJOR >= 18
  return Step.getSequentialElementStride(Layout).getKnownMinValue();
#else
  return Layout.getTypeAllocSize(Step.getIndexedType()).getKnownMinValue();
#endif
}

inline void insertVariable(llvm::Module &M, llvm::GlobalVariable *Variable) {
#if LLVM_VERSION_MAJOR >= 17
  M.insertGlobalVariable(Variable);
#else
  M.getGlobalList().push_back(Variable);
#endif
}

/// A triple in the form that modules and target machines take.
#if LLVM_VERSION_MAJOR >= 21
inline llvm::Triple tripleArgument(const llvm::Triple &T) { return T; }
#else
inline std::string tripleArgument(const llvm::Triple &T) { return T.str(); }
#endif

inline llvm::Attribute notCaptured(llvm::LLVMContext &Context) {
#if LLVM_VERSION_MAJOR >= 21
  return llvm::Attribute::getWithCaptureInfo(Context,
                                             llvm::CaptureInfo::none());
#else
  return llvm::Attribute::get(Context, llvm::Attribute::NoCapture);
#endif
}

} // namespace pydevmap

#endif
