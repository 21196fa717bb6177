//===- Kernel.cpp - Name a kernel -----------------------------------------===//

#include "ir/Kernel.h"

#include "ir/Dialect.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace pydevmap {

/// Flang writes m::f as _QMmPf: capitals mark the scopes, and names have none.
static std::string fortranName(StringRef Scopes) {
  std::string Name;
  for (char Letter : Scopes)
    if (!isUpper(Letter))
      Name += Letter;
    else if (!Name.empty() && Name.back() != ':')
      Name += "::";
  return Name;
}

std::string sourceName(StringRef Symbol) {
  if (Symbol.size() > 3 && Symbol.starts_with("_Q") &&
      StringRef("MFPQ").contains(Symbol[2]))
    return fortranName(Symbol.drop_front(2));
  std::string Name = Symbol.str();
  ItaniumPartialDemangler Demangler;
  if (!Symbol.starts_with("_Z") || Demangler.partialDemangle(Name.c_str()))
    return Name;
  std::unique_ptr<char, void (*)(void *)> Plain(
      Demangler.getFunctionName(nullptr, nullptr), std::free);
  if (!Plain)
    return Name;
  // ABI tags, as in f[abi:cxx11], come and go with the standard library.
  Name = Plain.get();
  for (size_t At; (At = Name.find("[abi:")) != std::string::npos;)
    Name.erase(At, std::min(Name.find(']', At), Name.size()) + 1 - At);
  return Name;
}

Kernel::Kernel(const Dialect &Language, Function &Entry, const Function &Owner,
               unsigned Ordinal)
    : Language(&Language), Entry(&Entry) {
  Name = sourceName(Owner.getName());
  File = Entry.getParent()->getSourceFileName();
  RunsAs = Language.RunsAs;
  Offloads = Language.Offloads;
  Id = (sys::path::filename(File) + ":" + Name + "#" + Twine(Ordinal)).str();
}

/// Ids must not depend on -g, so a kernel belongs to the main file even where
/// its text is in a header. Such a line would mislead without its own file.
void Kernel::locate(StringRef InFile, unsigned AtLine) {
  if (AtLine && sys::path::filename(InFile) == sys::path::filename(File))
    Line = AtLine;
  else if (AtLine)
    WrittenAt = (sys::path::filename(InFile) + ":" + Twine(AtLine)).str();
}

} // namespace pydevmap
