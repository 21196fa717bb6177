//===- Decider.cpp - The pins and models of one compile -------------------===//

#include "knobs/Decider.h"
#include "ir/Dialect.h"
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
  std::string Stem = (Package + "/shipped/" + Name).str();
  return Stem + (sys::fs::exists(Stem + ".json") ? ".json" : ".safetensors");
}

std::string resolve(const std::string &NameOrFile) {
  std::string Shipped = shippedPath(NameOrFile);
  bool IsName =
      !StringRef(NameOrFile).contains('/') && sys::fs::exists(Shipped);
  return IsName ? Shipped : NameOrFile;
}

/// Drops the steps that the known sizes rule out, and the bounds that they
/// meet.
Decision narrow(Decision Pinned, const Sizes &Known) {
  for (Step &S : std::exchange(Pinned.Rule, {})) {
    bool Matches = true;
    for (const auto &[Size, Value] : Known)
      if (auto Bound = S.Bounds.extract(Size))
        Matches &= Value <= Bound.mapped();
    if (!Matches)
      continue;
    if (Pinned.Rule.emplace_back(std::move(S)).Bounds.empty())
      break;
  }
  Pinned.simplify();
  return Pinned;
}

} // namespace

Expected<Decider> Decider::create(Options Given, Triple Target) {
  Decider Made(Given, std::move(Target));
  for (const std::string &Name : Given.Models) {
    Expected<std::unique_ptr<Model>> Named = Model::load(resolve(Name));
    if (!Named)
      return Named.takeError();
    const Knob *Kind = &(*Named)->kind();
    if (Made.Slots.count(Kind) &&
        count(Given.Models, Name) != ptrdiff_t(Given.Models.size()))
      return createStringError(Name + ": a " + Kind->Name +
                               " model was already given");
    Made.Slots[Kind].Loaded = std::move(*Named);
  }
  if (!Given.PinFile.empty()) {
    if (Error Failed = Pins::load(Given.PinFile).moveInto(Made.Pinned))
      return Failed;
  } else if (Given.Action == Mode::Apply && Given.Models.empty()) {
    if (const auto &Abstention = Made.slotFor(*findKnob("threads")).Abstention)
      return createStringError("-fdevmap=apply needs -fdevmap-model= or "
                               "-fdevmap-decisions=, because " +
                               *Abstention);
  }
  return Made;
}

Decider::Slot &Decider::slotFor(const Knob &Kind, const Kernel *K) {
  auto [Place, IsNew] = Slots.try_emplace(&Kind);
  Slot &Default = Place->second;
  if (!IsNew)
    return Default;
  auto [Name, YieldsToPins, StandsInFor] =
      Kind.defaultModel(Target, K, Given.OffloadArch);
  Default.StandsInFor = StandsInFor;
  StringRef Architecture = Triple::getArchTypeName(Target.getArch());
  if (Error Failed = Model::load(shippedPath(Name)).moveInto(Default.Loaded))
    Default.Abstention =
        "the default model is unusable: " + toString(std::move(Failed));
  else if (YieldsToPins && !Given.PinFile.empty() && !Pinned.defersToModel())
    Default.Abstention =
        ("it has no pin; to let the model decide, add -fdevmap-model=" + Name)
            .str();
  else if (!Default.Loaded->targets().empty() &&
           !is_contained(Default.Loaded->targets(), Architecture))
    Default.Abstention =
        (Twine("the default model ") + Name + " was made for other hardware (" +
         join(Default.Loaded->targets(), ", ") + ") than this target (" +
         Architecture + ")")
            .str();
  return Default;
}

OptionalParts Decider::partsFor(const Kernel &K) {
  // Measurements must serve whichever model is trained on them.
  bool All = Given.Action == Mode::Measure;
  OptionalParts Wanted{All, All,
                       All || K.RunsAs == Execution::Grid || K.Offloads};
  for (const Knob *Kind : knobs())
    if (const Model *Reader =
            Kind->accepts(K) ? slotFor(*Kind, &K).Loaded.get() : nullptr) {
      Wanted.Features |= !Reader->readsOnlyDemand();
      Wanted.Tokens |= Reader->readsTokens();
      for (StringRef Name : mcaFeatureNames())
        Wanted.Mca |= Reader->readsFeature(Name);
    }
  return Wanted;
}

Record Decider::decide(const Kernel &K, const Knob &Kind) {
  const Slot &Asked = slotFor(Kind, &K);
  Sizes Known = Given.Known;
  // The host's code shows a region's items and copies.
  if (K.RunsAs != Execution::Grid) {
    Known.erase("items");
    Known.erase("launches");
  }
  const Pin *Fixed = Pinned.find(Kind, K.Id, K.File, K.Hash);
  Record R = pydevmap::decide(K, Kind, Asked.Loaded.get(), Given.Known,
                              Given.Action, Fixed, Asked.Abstention);
  if (!Fixed && !Asked.StandsInFor.empty())
    R.Details["stands_in_for"] = Asked.StandsInFor;
  return R;
}

Record decide(const Description &K, const Knob &Kind, const Model *Asked,
              const Sizes &Given, std::optional<Mode> Action, const Pin *Fixed,
              const std::optional<std::string> &Unfit) {
  // A build's flags apply to all its kernels, so a size that the code fixes
  // overrules them. In Python, the caller's sizes win.
  Sizes Own = Kind.fixedSizes(K), Known = Action ? Own : Given;
  Known.merge(Action ? Sizes(Given) : Own);
  Record R{&K, &Kind, "", {}, Action};
  R.Asked = Asked;
  R.HasModel = Asked && !Unfit;
  if (Fixed) {
    R.Model = "pinned";
    R.Trusts = Fixed->Force ? Trust::Force : Trust::Pin;
    R.Made = narrow(Fixed->Made, Known);
  } else {
    if (Asked)
      R.Model = Asked->name();
    for (StringRef Size : Kind.SizeNames)
      if (Asked && Asked->readsSize(Size))
        R.ReadsSizes.insert(Size);
    if (!K.IsRead)
      R.Made.Abstains = K.Reading.Doubts;
    else if (Asked)
      R.Made = Asked->decide(K.Reading, Known);
    if (Unfit)
      R.Made.abstain({*Unfit, Reason::NoModel});
  }
  Kind.review(R, Known);
  return R;
}

} // namespace pydevmap
