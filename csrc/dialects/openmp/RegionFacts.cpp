//===- RegionFacts.cpp - What may be changed about a region, and when -----===//

#include "dialects/openmp/RegionFacts.h"
#include "dialects/Dialect.h"
#include "dialects/openmp/ClusterDemand.h"
#include "dialects/openmp/ForkText.h"
#include "dialects/openmp/ForkValues.h"
#include "ir/Text.h"

#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace pydevmap {

std::optional<uint64_t> RegionFacts::demandAt(uint64_t Trips) const {
  if (!Demand || !Iterations || isa<Constant>(Iterations))
    return std::nullopt;
  DenseMap<Value *, Constant *> Folded = {
      {Iterations, ConstantInt::get(Iterations->getType(), Trips)}};
  auto Fold = [&](Value *V) {
    return isa<Constant>(V) ? cast<Constant>(V) : Folded.lookup(V);
  };
  for (Instruction *Step : stepsBehind(Demand)) {
    SmallVector<Constant *, 4> Operands(map_range(Step->operands(), Fold));
    if (Step == Iterations || isa<LoadInst>(Step) ||
        is_contained(Operands, nullptr))
      continue;
    auto *Call = dyn_cast<IntrinsicInst>(Step);
    Folded[Step] =
        Call && Call->getIntrinsicID() == Intrinsic::umul_fix_sat
            ? ConstantInt::get(Step->getType(),
                               Operands[0]->getUniqueInteger().umul_sat(
                                   Operands[1]->getUniqueInteger()))
            : ConstantFoldInstOperands(Step, Operands,
                                       Step->getModule()->getDataLayout());
  }
  auto *Result = dyn_cast_or_null<ConstantInt>(Fold(Demand));
  return Result ? std::optional(Result->getZExtValue()) : std::nullopt;
}

std::vector<std::string> RegionFacts::linkedCallees() const {
  std::vector<std::string> Names;
  for (const GlobalValue *Callee : make_first_range(Reach.Links))
    Names.push_back(sourceName(Callee->getName()));
  return Names;
}

json::Value toJSON(const Refusal &Why) {
  return json::Object{{"cause", asUTF8(Why.Cause)},
                      {"file", Why.File ? asUTF8(*Why.File) : nullptr},
                      {"line", Why.Line},
                      {"remedy", asUTF8(Why.Remedy)},
                      {"callees", json::Array(map_range(Why.Callees, asUTF8))}};
}

json::Object regionFields(const Kernel &K) {
  if (!K.Region)
    return {};
  const RegionFacts &Facts = *K.Region;
  json::Value Demand = describeAtFork(Facts.Demand, K);
  if (json::Object *Fields = Demand.getAsObject()) {
    (*Fields)["exact"] = Facts.isDemandExact();
    (*Fields)["follows_iterations"] = Facts.demandAt(1).has_value();
  }
  return json::Object{
      {"dialect",
       K.Language->Offloads ? K.Language->Name : json::Value(nullptr)},
      {"needs", Facts.Refused ? json::Value("force") : nullptr},
      {"refusal", Facts.Refused ? toJSON(*Facts.Refused) : nullptr},
      {"resize_refusal",
       Facts.NotResizable && !Facts.Refused && !K.Language->Offloads
           ? toJSON(*Facts.NotResizable)
           : nullptr},
      {"demand", std::move(Demand)}};
}

Value *emitTripCount(const Kernel &K, CallBase &Fork) {
  return K.Region && K.Region->Iterations
             ? cheapenForCluster(
                   emitAtFork(K.Region->Iterations, Fork, *K.Region->Copier),
                   Fork)
             : nullptr;
}

Value *emitDemand(const Kernel &K, CallBase &Fork) {
  return K.Region && K.Region->Demand
             ? cheapenForCluster(
                   emitAtFork(K.Region->Demand, Fork, *K.Region->Copier), Fork)
             : nullptr;
}

} // namespace pydevmap
