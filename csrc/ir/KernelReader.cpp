//===- KernelReader.cpp - From a kernel in a module to its facts ----------===//

#include "ir/KernelReader.h"
#include "dialects/openmp/Worksharing.h"
#include "ir/Operation.h"
#include "ir/canonical/Captures.h"
#include "ir/canonical/Flattener.h"
#include "ir/features/ClusterFeatures.h"
#include "ir/features/Features.h"
#include "ir/features/Mca.h"
#include "ir/features/Tokens.h"
#include "safety/TeamDependence.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;

namespace pydevmap {
namespace {

constexpr unsigned MaxNamedCallees = 3;

/// Targets number their address spaces differently and some have none, but the
/// kernel's metadata always uses SPIR's numbers.
SmallVector<Space> argumentSpaces(const Kernel &K) {
  const MDNode *Declared = K.Entry->getMetadata("kernel_arg_addr_space");
  if (Declared && Declared->getNumOperands() != K.Entry->arg_size())
    Declared = nullptr;
  SmallVector<Space> Spaces;
  for (const Argument &Parameter : K.Entry->args()) {
    Type *T = Parameter.getType();
    bool IsThreadId = K.Question == Kind::Threads &&
                      Parameter.getArgNo() < FirstCapturedParameter;
    uint64_t Number = 0;
    if (Declared) {
      if (auto *Given = mdconst::dyn_extract_or_null<ConstantInt>(
              Declared->getOperand(Parameter.getArgNo())))
        Number = Given->getLimitedValue();
    } else if (T->isPointerTy() && !Parameter.hasByValAttr() && !IsThreadId) {
      Number = std::max(T->getPointerAddressSpace(), 1u);
    }
    Spaces.push_back(Number < std::size(SpaceNames) ? Space(Number)
                                                    : Space::Global);
  }
  return Spaces;
}

/// Unlike a sample, this is right for any size and however the loop was
/// unrolled.
std::optional<int64_t> constantRange(const CallBase &Marker) {
  auto *First = dyn_cast<ConstantInt>(Marker.getArgOperand(MarkerFirst));
  auto *Last = dyn_cast<ConstantInt>(Marker.getArgOperand(MarkerLast));
  if (!First || !Last || First->getType() != Last->getType())
    return std::nullopt;
  return (Last->getValue() - First->getValue() + 1).getLimitedValue(INT64_MAX);
}

/// What unrolling or vectorising leaves of a worksharing loop is its remainder.
bool isRemainderOnly(const Analyses &A, const WorksharingLoop &Main) {
  std::optional<int64_t> Range = constantRange(*Main.Marker);
  return Range && A.iterations() < 16 && *Range > A.iterations();
}

std::vector<std::string> findDoubts(const Analyses &A) {
  SmallSetVector<StringRef, 4> Opaque;
  bool Forks = false, StartsTasks = false, AsksTeamSize = false;
  for (const Instruction &I : instructions(A.Nest.F)) {
    Forks |= calleeName(I) == ForkCall;
    StartsTasks |= calleeName(I) == "__kmpc_omp_task_alloc";
    // A team of one does not count as parallel or active.
    AsksTeamSize |= is_contained({"omp_get_num_threads", "omp_get_team_size",
                                  "omp_in_parallel", "omp_get_active_level"},
                                 calleeName(I));
    if (classify(I) == Operation::Call) {
      StringRef Symbol = calleeName(I);
      Symbol.consume_front(NamesakePrefix);
      Opaque.insert(Symbol);
    }
  }

  std::vector<std::string> Doubts, Names;
  for (StringRef Symbol : Opaque.getArrayRef().take_front(MaxNamedCallees))
    Names.push_back(Symbol.empty() ? "a function pointer" : demangle(Symbol));
  if (Opaque.size() > Names.size())
    Names.push_back(utostr(Opaque.size() - Names.size()) + " more");
  if (!Names.empty())
    Doubts.push_back("it makes calls whose bodies are opaque (not in this "
                     "compile, or recursive): " +
                     join(Names, ", "));
  if (Forks)
    Doubts.push_back("it contains a nested parallel region");
  if (StartsTasks)
    Doubts.push_back("it starts tasks, whose bodies are not read");
  // The region copes with any size, but other code may rely on the answer.
  if (AsksTeamSize)
    Doubts.push_back("it asks for the number of threads");
  if (A.Question == Kind::Threads && !A.mainLoop())
    Doubts.push_back("it has no worksharing loop");
  if (A.mainLoop() && isRemainderOnly(A, *A.mainLoop()))
    Doubts.push_back("its loop was optimised before it was read");
  return Doubts;
}

void noteIterations(const Analyses &A, Kernel &K) {
  const WorksharingLoop *Main = A.mainLoop();
  K.MainLoop = Main ? Main->Marker : nullptr;
  // A bound may follow a sequential loop round it; the mean then stands in.
  Dependence Bound = Main ? A.Nominal.loop(Main->Loop).Bound : Dependence();
  if (auto Exact = Main ? constantRange(*Main->Marker) : std::nullopt)
    K.Known["iterations"] = *Exact;
  else if (!Bound.OnParameter && !Bound.OnData)
    K.Known["iterations"] = A.iterations();
}

} // namespace

KernelReader::KernelReader(const Module &M)
    : Copies(std::make_unique<Flattener>(M)) {}

KernelReader::~KernelReader() = default;

GlobalValue *KernelReader::original(const Value *Copy) const {
  return Copies->original(Copy);
}

void KernelReader::read(Kernel &K, Extras Wanted) {
  Expected<Function *> Flat = Copies->flatten(*K.Entry);
  if (!Flat) {
    K.Reading.Doubts = {"not analysed: " + toString(Flat.takeError())};
    if (K.Question == Kind::Threads && !K.KeepsCount)
      K.KeepsCount = K.Reading.Doubts.front();
    return;
  }
  Function &Canonical = **Flat;
  if (K.Question == Kind::Threads) {
    if (!K.KeepsCount)
      K.KeepsCount = findTeamDependence(Canonical);
    if (K.Forks.size() == 1)
      bindCapturedConstants(*K.Forks.front(), Canonical);
    lowerWorksharing(Canonical);
    Copies->simplify(Canonical);
  }

  SmallVector<Space> Spaces = argumentSpaces(K);
  Analyses A(Canonical, K.Question, Spaces);
  K.Hash = canonicalHash(A.Nest);
  K.Reading.Features = computeFeatures(A, Spaces);
  K.Reading.Doubts = findDoubts(A);
  if (Wanted.Tokens)
    K.Reading.Tokens = tokenize(A);
  if (K.Question == Kind::Threads) {
    if (!K.KeepsCount)
      K.KeepsCount = findCarriedState(A.Nest);
    noteIterations(A, K);
    addClusterFeatures(A, K.Reading.Features);
    // Only a model that reads these is affected by their absence.
    if (Wanted.Mca)
      if (auto Mca = expectedToOptional(mcaFeatures(Canonical)))
        K.Reading.Features.merge(*Mca);
  }
  K.Canonical = &Canonical;
}

} // namespace pydevmap
