//===- Residence.cpp - Which of a construct's data are on the device already =//

#include "openmp/target/Residence.h"
#include "ir/Operation.h"
#include "openmp/target/Address.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

#include <set>

using namespace llvm;

namespace pydevmap {
namespace {

constexpr StringLiteral Enter = "__tgt_target_data_begin_mapper",
                        Exit = "__tgt_target_data_end";

bool requiresSharedMemory(const Module &M) {
  constexpr uint64_t SharedMemory = 0x8, RequiresEntry = 0x10;
  auto Holds = [](const Value *Flags, uint64_t Flag) {
    auto *Number = dyn_cast_or_null<ConstantInt>(Flags);
    return Number && Number->getZExtValue() & Flag;
  };
  // LLVM 18 passes the clauses to a function, and later ones to the linker.
  if (const Function *Register = M.getFunction("__tgt_register_requires"))
    return any_of(Register->users(), [&](const User *U) {
      return isa<CallBase>(U) && Holds(U->getOperand(0), SharedMemory);
    });
  return any_of(M.globals(), [&](const GlobalVariable &Entry) {
    if (!Entry.getSection().contains("offload") || !Entry.hasInitializer())
      return false;
    constexpr unsigned Flags = 3, OldData = 4, NewData = 7;
    auto *Fields = dyn_cast<ConstantStruct>(Entry.getInitializer());
    if (!Fields || Fields->getNumOperands() <= OldData)
      return false;
    unsigned Data = Fields->getNumOperands() > NewData ? NewData : OldData;
    return Holds(Fields->getOperand(Flags), RequiresEntry) &&
           Holds(Fields->getOperand(Data), SharedMemory);
  });
}

/// Whether F ends more mappings than it starts.
bool releasesData(const Function &F) {
  int Balance = 0;
  for (const Instruction &I : instructions(F))
    Balance += (calleeName(I) == Enter) - calleeName(I).starts_with(Exit);
  return Balance < 0;
}

/// Walks back from a launch, to show that every path to it has mapped an array.
class MappingSearch {
public:
  explicit MappingSearch(const DataLayout &Layout) : Layout(Layout) {}

  bool isMappedBefore(Instruction &At, Value &Start) {
    Paths = {{At.getParent(), At.getPrevNode(), Address::of(Start, Layout), 0}};
    while (!Paths.empty())
      if (!walk(Paths.pop_back_val()))
        return false;
    return Found;
  }

private:
  struct Path {
    BasicBlock *Block;
    Instruction *Next;
    Address Data;
    /// The mappings of the data that end between here and the launch.
    unsigned Ended;
  };

  /// The item with which a data directive names the data.
  std::optional<MappedItem> itemFor(CallBase &Directive, const Address &Data) {
    for (const MappedItem &Item : itemsOfDirective(Directive)) {
      Address Mapped = Address::of(*Item.Start, Layout);
      int64_t Into = Data.Offsets.back() - Mapped.Offsets.back();
      if (Mapped.isInSameArray(Data) && Item.Bytes != 0u &&
          uint64_t(Into) < Item.Bytes.value_or(1))
        return Item;
    }
    return std::nullopt;
  }

  /// Before `a = b`, the data that are sought through a are found through b.
  void undo(StoreInst &Store, Address &Data) {
    Value &Stored = *Store.getValueOperand();
    if (Data.Offsets.size() == 1 || !Stored.getType()->isPointerTy())
      return;
    Address Held = Address::of(*Store.getPointerOperand(), Layout);
    Held.Offsets.push_back(0);
    if (std::optional<Address> Seen = Data.from(Held, Stored))
      Data = Seen->withRoot(Address::of(Stored, Layout));
  }

  bool walk(Path P) {
    for (Instruction *I = P.Next; I; I = I->getPrevNode()) {
      if (I == P.Data.Root || !--Steps)
        return false;
      if (auto *Store = dyn_cast<StoreInst>(I))
        undo(*Store, P.Data);
      auto *Call = dyn_cast<CallBase>(I);
      Function *Callee = Call ? Call->getCalledFunction() : nullptr;
      if (!Callee)
        continue;
      if (Callee->getName() == Enter) {
        if (itemFor(*Call, P.Data) && !P.Ended--)
          return Found = true;
      } else if (Callee->getName().starts_with(Exit)) {
        std::optional<MappedItem> Item = itemFor(*Call, P.Data);
        if (Item && (Item->has(MapDelete) || ++P.Ended > MaxNesting))
          return false;
      } else if (Checked.insert(Callee).second && releasesData(*Callee)) {
        return false;
      }
    }
    if (!Seen.emplace(P.Block, P.Data.Root, P.Data.Offsets, P.Ended).second)
      return true;
    for (BasicBlock *Before : predecessors(P.Block))
      Paths.push_back({Before, Before->getTerminator(), P.Data, P.Ended});
    return !P.Block->isEntryBlock() || continueInCallers(P);
  }

  bool continueInCallers(const Path &P) {
    SmallVector<CallBase *> Calls = callersOf(*P.Block->getParent());
    auto *Parameter = dyn_cast<Argument>(P.Data.Root);
    for (CallBase *Call : Calls)
      Paths.push_back(
          {Call->getParent(), Call->getPrevNode(),
           Parameter ? P.Data.withRoot(Address::of(
                           *Call->getArgOperand(Parameter->getArgNo()), Layout))
                     : P.Data,
           P.Ended});
    return !Calls.empty();
  }

  static constexpr unsigned MaxNesting = 4;
  const DataLayout &Layout;
  unsigned Steps = 30000;
  bool Found = false;
  SmallVector<Path> Paths;
  std::set<std::tuple<BasicBlock *, Value *, std::vector<int64_t>, unsigned>>
      Seen;
  SmallPtrSet<Function *, 16> Checked;
};

} // namespace

Residence Residence::of(const Launch &Started) {
  const Module &M = *Started.Call->getModule();
  Residence Found{"", true, Started};
  bool IsShared = requiresSharedMemory(M);
  if (IsShared)
    Found.Cause = "host and device share their memory";
  auto Stays = [&](StringRef Cause) {
    if (std::exchange(Found.MayLeave, false) && !IsShared)
      Found.Cause = Cause;
  };
  erase_if(Found.Copying.Items, [&](const MappedItem &Item) {
    if (Item.has(MapLiteral | MapPrivate | MapAttach)) {
      if (Item.has(MapLiteral) && Item.Base->getType()->isPointerTy() &&
          !isa<ConstantPointerNull>(Item.Base) && Found.Cause.empty())
        Found.Cause = "it takes a device pointer";
      return false;
    }
    if (Item.Bytes != 0u && !Item.has(MapPresent) &&
        !(M.getFunction(Enter) &&
          MappingSearch(M.getDataLayout())
              .isMappedBefore(*Started.Call, *Item.Start)))
      return IsShared && !Item.has(MapClose);
    Stays(Item.Bytes == 0u       ? "it uses data that it does not map, which "
                                   "must be on the device"
          : Item.has(MapPresent) ? "it requires its data to be on the device"
                                 : "a data directive has put its data on the "
                                   "device");
    return !Item.has(MapAlways);
  });
  return Found;
}

} // namespace pydevmap
