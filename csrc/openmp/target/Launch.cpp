//===- Launch.cpp - What the host passes when it starts a target construct ===//

#include "openmp/target/Launch.h"
#include "ir/Operation.h"
#include "openmp/calls/RuntimeCalls.h"
#include "openmp/regions/Captures.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

#include <map>

using namespace llvm;

namespace pydevmap {
namespace {

constexpr StringLiteral RegionSuffix = ".region_id";
/// The 64-bit words of libomptarget's KernelArgsTy.
enum ArgumentWord { Bases = 1, Starts, SizesOfItems, Types, Names, Mappers };

/// What is stored in each 64-bit word of a constant or of a stack array.
std::map<int64_t, Value *> wordsOf(Value *Array, const DataLayout &Layout) {
  std::map<int64_t, Value *> Words;
  Array = Array ? getUnderlyingObject(Array) : nullptr;
  if (auto *Table = dyn_cast_or_null<GlobalVariable>(Array);
      Table && Table->isConstant() && Table->hasInitializer())
    for (unsigned N = 0;
         Constant *Word = Table->getInitializer()->getAggregateElement(N); ++N)
      Words[N] = Word;
  if (!isa_and_nonnull<AllocaInst>(Array))
    return Words;
  for (User *U : Array->users())
    if (auto *Copy = dyn_cast<MemCpyInst>(U);
        Copy && isa<Constant>(Copy->getSource()))
      Words = wordsOf(Copy->getSource(), Layout);
  SmallVector<Value *> Addresses = {Array};
  copy_if(Array->users(), std::back_inserter(Addresses),
          [](const User *U) { return isa<GetElementPtrInst>(U); });
  for (Value *Address : Addresses)
    for (User *U : Address->users())
      if (auto *Store = dyn_cast<StoreInst>(U);
          Store && Store->getPointerOperand() == Address)
        if (int64_t Offset = 0;
            GetPointerBaseWithConstantOffset(Address, Offset, Layout) == Array)
          Words[Offset / 8] = Store->getValueOperand();
  return Words;
}

CallBase *fallbackOf(const Launch &L) {
  auto IsReady = [&](const Value *V) {
    auto *I = dyn_cast<Instruction>(V);
    return !I || (I->getParent() == L.Call->getParent()
                      ? I->comesBefore(L.Call)
                      : !is_contained(successors(L.Call->getParent()),
                                      I->getParent()));
  };
  for (BasicBlock *Next : successors(L.Call->getParent()))
    for (Instruction &I : *Next)
      if (auto *Call = dyn_cast<CallInst>(&I);
          Call && Call->getCalledFunction() == L.HostVersion &&
          Next->getSinglePredecessor() && Next->getSingleSuccessor() &&
          all_of(Call->args(), IsReady))
        return Call;
  return nullptr;
}

/// Clang's names have the form ";x[0:n];file;line;column;;".
StringRef nameIn(Value *Text) {
  StringRef Whole;
  return Text && getConstantStringInfo(Text, Whole) &&
                 !Whole.starts_with(";unknown;")
             ? Whole.substr(1).split(';').first
             : "";
}

/// ArrayAt gives the address of each of the arrays that describe the items.
std::vector<MappedItem> itemsIn(function_ref<Value *(ArgumentWord)> ArrayAt,
                                const DataLayout &Layout) {
  auto BaseOf = wordsOf(ArrayAt(Bases), Layout),
       StartOf = wordsOf(ArrayAt(Starts), Layout),
       SizeOf = wordsOf(ArrayAt(SizesOfItems), Layout),
       NameOf = wordsOf(ArrayAt(Names), Layout);
  std::vector<MappedItem> Items;
  for (auto [N, Word] : wordsOf(ArrayAt(Types), Layout)) {
    auto *Type = dyn_cast<ConstantInt>(Word);
    if (!Type || !BaseOf[N] || !StartOf[N] || !SizeOf[N])
      return {};
    ConstantInt *Bytes = foldedValue(*SizeOf[N]);
    Items.push_back(
        {Type->getZExtValue(), BaseOf[N], StartOf[N], SizeOf[N],
         Bytes ? std::optional(Bytes->getZExtValue()) : std::nullopt,
         nameIn(NameOf[N])});
  }
  return Items;
}

bool readItems(Launch &L) {
  const DataLayout &Layout = L.Call->getModule()->getDataLayout();
  auto Arguments = wordsOf(L.Call->getArgOperand(LaunchArguments), Layout);
  if (!Arguments[Types])
    return false;
  L.Items = itemsIn([&](ArgumentWord Word) { return Arguments[Word]; }, Layout);
  if (L.Items.size() != wordsOf(Arguments[Types], Layout).size())
    return false;
  L.HasMapper = !isa_and_nonnull<ConstantPointerNull>(Arguments[Mappers]);
  return size_t(count_if(L.Items, [](const MappedItem &Item) {
           return Item.has(MapParameter);
         })) >= L.HostVersion->arg_size();
}

} // namespace

std::vector<MappedItem> itemsOfDirective(CallBase &Call) {
  // The arrays follow the location, the device and their length.
  constexpr unsigned Shift = 3 - Bases;
  if (Call.arg_size() <= Names + Shift)
    return {};
  return itemsIn(
      [&](ArgumentWord Word) { return Call.getArgOperand(Word + Shift); },
      Call.getModule()->getDataLayout());
}

std::optional<Launch> Launch::at(CallBase &Call) {
  if (!calleeName(Call).starts_with(LaunchCall) ||
      Call.arg_size() <= LaunchArguments)
    return std::nullopt;
  StringRef Name = Call.getArgOperand(LaunchRegion)->getName();
  if (!Name.consume_front(".") || !Name.consume_back(RegionSuffix))
    return std::nullopt;
  Launch Found{&Call, Call.getModule()->getFunction(Name)};
  if (!Found.HostVersion || Found.HostVersion->isDeclaration())
    return std::nullopt;
  Found.Fallback = fallbackOf(Found);
  if (!Found.Fallback || !isa<CallInst>(Call) || !readItems(Found))
    return Launch{&Call, Found.HostVersion};
  return Found;
}

Launch Launch::of(Function &HostVersion) {
  GlobalValue *Region = HostVersion.getParent()->getNamedValue(
      ("." + HostVersion.getName() + RegionSuffix).str());
  for (User *U : Region->users())
    if (auto *Call = dyn_cast<CallBase>(U))
      if (std::optional<Launch> Found = at(*Call))
        return *Found;
  llvm_unreachable("the construct was found by its launch");
}

std::optional<uint64_t> Launch::transfer() const {
  uint64_t Total = 0;
  for (const MappedItem &Item : Items) {
    if (Item.copies() && !Item.Bytes)
      return std::nullopt;
    Total += Item.copies() * Item.Bytes.value_or(0);
  }
  return Fallback ? std::optional(Total) : std::nullopt;
}

std::optional<unsigned> Launch::line() const {
  StringRef Digits = HostVersion->getName().rsplit("_l").second;
  unsigned Line;
  return Digits.consumeInteger(10, Line) ? std::nullopt : std::optional(Line);
}

Function *forkedBy(const Instruction &I) {
  if ((kmpCall(I) != Kmp::Fork && kmpCall(I) != Kmp::ForkTeams) ||
      cast<CallBase>(I).arg_size() <= ForkBodyOperand)
    return nullptr;
  return dyn_cast<Function>(I.getOperand(ForkBodyOperand));
}

Function &codeOf(Function &Outlined) {
  for (Instruction &I : instructions(Outlined))
    if (calleeName(I).contains("_debug__"))
      return *cast<CallBase>(I).getCalledFunction();
  return Outlined;
}

CallBase *teamsOf(Function &HostVersion) {
  for (Instruction &I : instructions(codeOf(HostVersion)))
    if (kmpCall(I) == Kmp::ForkTeams && forkedBy(I))
      return cast<CallBase>(&I);
  return nullptr;
}

} // namespace pydevmap
