//===- Parser.cpp - Textual IR and bitcode, old and new -------------------===//

#include "ir/Parser.h"

#include "llvm/AsmParser/LLParser.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Support/Regex.h"
#include "llvm/Support/SourceMgr.h"

using namespace llvm;

namespace pydevmap {
namespace {

using ModuleOrError = Expected<std::unique_ptr<Module>>;

Error failure(StringRef Name, const Twine &Cause) {
  return createStringError(Name + StringRef(Cause.str()).split('\n').first);
}

/// Before LLVM 12, byval and sret took their type from the pointer.
std::string typeOldAttributes(StringRef Text) {
  static const Regex Untyped(
      "([%a-z][-A-Za-z0-9_.$]*)(( addrspace\\([0-9]+\\))?\\*( [a-z]+)* "
      "(byval|sret))([ ,)])");
  std::string Typed;
  while (!Text.empty()) {
    auto [First, Rest] = Text.split('\n');
    std::string Line = First.str();
    if (First.contains(" byval") || First.contains(" sret"))
      while (Untyped.match(Line))
        Line = Untyped.sub("\\1\\2(\\1)\\6", Line);
    Typed += Line + '\n';
    Text = Rest;
  }
  return Typed;
}

ModuleOrError parseText(const std::string &Text, StringRef Name,
                        LLVMContext &Context) {
  SourceMgr Sources;
  Sources.AddNewSourceBuffer(MemoryBuffer::getMemBuffer(Text, Name), SMLoc());
  Sources.setDiagHandler([](const SMDiagnostic &, void *) {});
  auto M = std::make_unique<Module>(Name, Context);
  SMDiagnostic Problem;
  // Upgrading debug info aborts the process on a module that fails to verify.
  if (LLParser(Text, Sources, Problem, M.get(), nullptr, Context)
          .Run(/*UpgradeDebugInfo=*/false))
    return failure(Name, ":" + Twine(Problem.getLineNo()) +
                             ": not valid LLVM IR: " + Problem.getMessage());
  return M;
}

/// LLVM's reader may crash or abort on damaged bitcode.
void outliveCrash(function_ref<void()> Read) {
  CrashRecoveryContext::Enable();
  {
    ScopedFatalErrorHandler Handler([](void *, const char *, bool) {
      CrashRecoveryContext::GetCurrent()->HandleExit(1);
    });
    CrashRecoveryContext().RunSafely(Read);
  }
  CrashRecoveryContext::Disable();
}

ModuleOrError parseBitcode(StringRef Bytes, StringRef Name,
                           LLVMContext &Context) {
  std::unique_ptr<Module> M;
  std::string Cause = "the file is damaged";
  outliveCrash([&] {
    if (Error E = parseBitcodeFile({Bytes, Name}, Context).moveInto(M))
      Cause = toString(std::move(E));
  });
  if (!M)
    return failure(Name, ": not valid LLVM bitcode: " + Cause);
  return M;
}

ModuleOrError parseEither(const std::string &Bytes, StringRef Name,
                          LLVMContext &Context) {
  StringRef View = Bytes;
  if (View.size() >= 4 && isBitcode(View.bytes_begin(), View.bytes_end()))
    return parseBitcode(Bytes, Name, Context);
  ModuleOrError M = parseText(Bytes, Name, Context);
  if (M)
    return M;
  consumeError(M.takeError());
  View.consume_front("\xEF\xBB\xBF");
  return parseText(typeOldAttributes(View), Name, Context);
}

} // namespace

unsigned producerMajor(StringRef Bytes) {
  static const Regex Version("(^LLVM|(clang|flang|LLVM) version )([0-9]+)\\.");
  std::string Producer;
  if (Bytes.size() < 4 || !isBitcode(Bytes.bytes_begin(), Bytes.bytes_end()))
    Producer = Bytes.substr(Bytes.rfind("!llvm.ident")).str();
  else
    outliveCrash([&] {
      consumeError(getBitcodeProducerString({Bytes, ""}).moveInto(Producer));
    });
  SmallVector<StringRef, 4> Parts;
  unsigned Major = 0;
  if (Version.match(Producer, &Parts))
    Parts[3].getAsInteger(10, Major);
  return Major;
}

ModuleOrError parseModule(const std::string &Bytes, StringRef Name,
                          LLVMContext &Context) {
  ModuleOrError M = parseEither(Bytes, Name, Context);
  if (!M) {
    unsigned Major = producerMajor(Bytes);
    if (Major <= LLVM_VERSION_MAJOR)
      return M;
    return createStringError(toString(M.takeError()) + "; LLVM " +
                             Twine(Major) + " wrote it and LLVM " +
                             Twine(LLVM_VERSION_MAJOR) +
                             " reads it, so give the source instead");
  }
  std::string Problems;
  raw_string_ostream Stream(Problems);
  bool BrokenDebugInfo;
  if (verifyModule(**M, &Stream, &BrokenDebugInfo))
    return failure(Name, ": not valid LLVM IR: " + Problems);
  return M;
}

} // namespace pydevmap
