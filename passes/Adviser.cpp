//===- Adviser.cpp - The pins and models of one compile -------------------===//

#include "Adviser.h"
#include "ir/features/Mca.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <dlfcn.h>

using namespace llvm;

namespace pydevmap {
namespace {

/// The plugin is in the package's lib folder, beside the shipped one.
std::string shippedPath(StringRef Name) {
  static const char Anchor = 0;
  Dl_info Plugin;
  SmallString<256> Path;
  if (dladdr(&Anchor, &Plugin))
    sys::fs::real_path(Plugin.dli_fname, Path);
  StringRef Package = sys::path::parent_path(sys::path::parent_path(Path));
  return (Package + "/shipped/" + Name + ".safetensors").str();
}

std::string resolve(const std::string &NameOrFile) {
  std::string Shipped = shippedPath(NameOrFile);
  bool IsName =
      !StringRef(NameOrFile).contains('/') && sys::fs::exists(Shipped);
  return IsName ? Shipped : NameOrFile;
}

/// Drops the steps that the known sizes rule out, and the bounds that they
/// meet.
Verdict narrow(Verdict Pinned, const Sizes &Known) {
  for (Step &S : std::exchange(Pinned.Rule, {})) {
    bool Matches = true;
    for (const auto &[Size, Value] : Known)
      if (auto Bound = S.Bounds.extract(Size))
        Matches &= Value <= Bound.mapped();
    if (!Matches)
      continue;
    if (S.Bounds.empty() && Pinned.Rule.empty())
      return {S.Choice, std::nullopt, {}, S.Abstained};
    if (Pinned.Rule.emplace_back(std::move(S)).Bounds.empty())
      break;
  }
  return Pinned;
}

void object(Verdict &Answer, const std::optional<std::string> &Reason) {
  if (Reason && Reason != Answer.Abstained)
    Answer.Abstained =
        *Reason + (Answer.Abstained ? "; " + *Answer.Abstained : "");
}

} // namespace

Expected<Adviser> Adviser::create(Options Given, Triple Target) {
  Adviser Made(Given, std::move(Target));
  for (const std::string &Name : Given.Models) {
    Expected<std::unique_ptr<Model>> Named = Model::load(resolve(Name));
    if (!Named)
      return Named.takeError();
    Kind Question = (*Named)->kind();
    if (Made.Slots.count(Question) &&
        count(Given.Models, Name) != ptrdiff_t(Given.Models.size()))
      return createStringError(Name + ": a " + kindName(Question) +
                               " model was already given");
    Made.Slots[Question].Loaded = std::move(*Named);
  }
  if (!Given.PinFile.empty()) {
    if (Error Failed = Pins::load(Given.PinFile).moveInto(Made.Pinned))
      return Failed;
  } else if (Given.Action == Mode::Apply && Given.Models.empty()) {
    if (const auto &Objection = Made.slotFor(Kind::Threads).Objection)
      return createStringError("-fdevmap=apply needs -fdevmap-model= or "
                               "-fdevmap-decisions=, because " +
                               *Objection);
  }
  return Made;
}

Adviser::Slot &Adviser::slotFor(Kind Question) {
  auto [Place, IsNew] = Slots.try_emplace(Question);
  Slot &Default = Place->second;
  if (!IsNew)
    return Default;
  const char *Name = Question == Kind::Threads ? "pulp-8c4f"
                     : Target.isNVPTX()        ? "nvidia-gtx970"
                                               : "amd-tahiti";
  StringRef Architecture = Triple::getArchTypeName(Target.getArch());
  if (Error Failed = Model::load(shippedPath(Name)).moveInto(Default.Loaded))
    Default.Objection =
        "the default model is unusable: " + toString(std::move(Failed));
  else if (Question == Kind::Threads &&
           !is_contained(Default.Loaded->targets(), Architecture))
    Default.Objection =
        (Twine("the default model ") + Name + " was made for other hardware (" +
         join(Default.Loaded->targets(), ", ") + ") than this target (" +
         Architecture + ")")
            .str();
  return Default;
}

Extras Adviser::extrasFor(Kind Question) {
  // Measurements must serve whichever model is trained on them.
  if (Given.Action == Mode::Measure)
    return {true, true};
  const Model *Reader = slotFor(Question).Loaded.get();
  if (!Reader)
    return {false, false};
  return {Reader->readsTokens(), any_of(mcaFeatureNames(), [&](StringRef Name) {
            return Reader->readsFeature(Name);
          })};
}

Decision Adviser::decide(Kernel &K) {
  const Sizes &Known = K.Question == Kind::Device ? Given.DeviceSizes : K.Known;
  Decision Made{&K, "", {}};
  if (const Pin *Fixed = Pinned.find(K.Question, K.Id, K.File, K.Hash)) {
    Made.Model = "pinned";
    Made.Answer = narrow(Fixed->Answer, Known);
  } else {
    const Slot &Asked = slotFor(K.Question);
    if (Asked.Loaded)
      Made.Model = Asked.Loaded->name();
    if (!K.Canonical)
      Made.Answer.Abstained = join(K.Reading.Doubts, "; ");
    else if (Asked.Loaded)
      Made.Answer = Asked.Loaded->decide(K.Reading, Known);
    object(Made.Answer, Asked.Objection);
  }
  object(Made.Answer, K.KeepsCount);
  return Made;
}

} // namespace pydevmap
