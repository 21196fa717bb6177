//===- Callees.cpp - What a call that was not inlined may do --------------===//

#include "safety/Callees.h"
#include "dialects/openmp/Worksharing.h"
#include "ir/Kernel.h"
#include "ir/Operation.h"
#include "ir/canonical/Flattener.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Transforms/Utils/BuildLibCalls.h"

using namespace llvm;

namespace pydevmap {
namespace {

constexpr StringLiteral HarmlessAnnotation = "pydevmap_harmless";

/// The first match wins. Names are glob patterns.
constexpr std::pair<Effect, const char *> ByName[] = {
    {Effect::Elects,
     "__kmpc_single __kmpc_master __kmpc_masked pydevmap.last*"},
    {Effect::Barrier, "__kmpc_barrier pydevmap.check pydevmap.loop*"},
    {Effect::None, "__kmpc_end_single __kmpc_end_master __kmpc_end_masked "
                   "__kmpc_ordered __kmpc_end_ordered __kmpc_dispatch_fini* "
                   "__kmpc_doacross_* __kmpc_global_thread_num pydevmap.* "
                   "llvm.stack* llvm.prefetch* llvm.eh.* llvm.va_*"},
    {Effect::Broadcasts, "__kmpc_copyprivate"},
    {Effect::Acquires,
     "__kmpc_critical* omp_set_lock omp_set_nest_lock pthread_mutex_lock "
     "pthread_spin_lock pthread_rwlock_rdlock pthread_rwlock_wrlock mtx_lock"},
    {Effect::Releases, "__kmpc_end_critical omp_unset_lock omp_unset_nest_lock "
                       "pthread_mutex_unlock pthread_spin_unlock "
                       "pthread_rwlock_unlock mtx_unlock"},
    {Effect::Flushes,
     "__kmpc_flush sched_yield llvm.x86.sse2.pause llvm.x86.sse2.mfence"},
    {Effect::ReadsClock,
     "omp_get_wtime omp_get_wtick clock _ZNSt6chrono3_V212steady_clock3nowEv "
     "_ZNSt6chrono3_V212system_clock3nowEv"},
    {Effect::Computes,
     "omp_get_num_procs sprintf snprintf __sprintf_chk __snprintf_chk sscanf "
     "__isoc99_sscanf strtod strtof strtol strtoll strtoul strtoull sincos "
     "sincosf sincosl erfc erfcf tgamma tgammaf lgamma lgammaf hypot hypotf "
     "__mul?c3 __div?c3 __ctype_* clock_gettime gettimeofday"},
    {Effect::Allocates,
     "malloc calloc realloc aligned_alloc memalign strdup _Znw* _Zna*"},
    {Effect::Frees, "free _Zdl* _Zda*"},
    {Effect::Harmless, "pi_cl_dma_*"},
    {Effect::Prints,
     "printf fprintf vprintf vfprintf __printf_chk __fprintf_chk puts fputs "
     "putchar putc fputc fwrite fflush perror"},
    {Effect::Blocks,
     "omp_test_* sem_*wait pthread_cond_*wait pthread_barrier_wait "
     "pthread_*join* pthread_*_try* pthread_mutex_*lock cnd_*wait thrd_join "
     "read readv recv* accept* poll ppoll select pselect epoll_*wait wait "
     "waitpid sigwait* pause msgrcv mq_*receive "
     "_ZNSt18condition_variable*wait* _ZNSt6thread4joinEv *futex*"},
    {Effect::Forks,
     "__kmpc_fork_* __kmpc_serialized_parallel __kmpc_push_* omp_set_*"},
    {Effect::UsesThreadData,
     "__kmpc_threadprivate* llvm.threadlocal.* _ZTW* _ZTH*"},
    {Effect::Identifies,
     "omp_get_* omp_in_* omp_display_affinity "
     "omp_capture_affinity llvm.thread.pointer* pi_core_id"},
    // The C library declares the first two const, but each thread gets its own.
    {Effect::Unseen,
     "pthread_self __errno_location thrd_current __kmpc_* omp_* llvm.*.stmxcsr "
     "llvm.*.ldmxcsr llvm.set.* llvm.get.*"}};

std::optional<Effect> effectByName(StringRef Name) {
  static const auto Patterns = [] {
    std::vector<std::pair<GlobPattern, Effect>> All;
    for (auto [Does, Names] : ByName)
      for (StringRef Pattern : split(Names, ' '))
        All.emplace_back(cantFail(GlobPattern::create(Pattern)), Does);
    return All;
  }();
  for (const auto &[Pattern, Does] : Patterns)
    if (Pattern.match(Name))
      return Does;
  return std::nullopt;
}

bool hasLoop(const Function &F) {
  SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> BackEdges;
  FindFunctionBackedges(F, BackEdges);
  return !BackEdges.empty();
}

} // namespace

Callees::Callees(const Module &Source, const SafetyOptions &Options)
    : Library(Triple(Source.getTargetTriple())) {
  for (const std::string &Text : Options.Harmless)
    if (auto Pattern = expectedToOptional(GlobPattern::create(Text)))
      Patterns.push_back(std::move(*Pattern));
  const GlobalVariable *Notes =
      Source.getNamedGlobal("llvm.global.annotations");
  if (Notes && Notes->hasInitializer())
    for (const Value *Note : Notes->getInitializer()->operands()) {
      auto *Fields = cast<User>(Note);
      StringRef Text;
      if (Fields->getNumOperands() > 1 &&
          getConstantStringInfo(Fields->getOperand(1), Text) &&
          Text == HarmlessAnnotation)
        Annotated.insert(Fields->getOperand(0)->stripPointerCasts());
    }
}

bool Callees::isDeclaredHarmless(const Function *F) const {
  if (Annotated.contains(F))
    return true;
  if (Patterns.empty())
    return false;
  std::string Name = F ? sourceName(F->getName()) : Owner + ":indirect";
  return any_of(Patterns, [&](const GlobPattern &Pattern) {
    return Pattern.match(Name) || (F && Pattern.match(F->getName()));
  });
}

bool Callees::shouldRead(const Function &F) const {
  return !F.isDeclaration() && !F.isInterposable() && !isDeclaredHarmless(&F);
}

Effect Callees::ofDeclaration(const Function &F) const {
  std::optional<Effect> Named = effectByName(F.getName());
  // No declaration makes OpenMP's own queries harmless.
  if (Named && (Named < Effect::Unseen || F.getName().starts_with("omp_") ||
                F.getName().starts_with("__kmpc_") || F.isIntrinsic()))
    return *Named;
  if (isDeclaredHarmless(&F))
    return Effect::Harmless;
  if (Named)
    return *Named;
  if (F.isIntrinsic())
    return F.onlyReadsMemory() || F.onlyAccessesInaccessibleMemOrArgMem()
               ? Effect::Computes
               : Effect::Acts;
  if (F.onlyReadsMemory() || isMathOfC(F.getName()))
    return Effect::Computes;
  return Effect::Unseen;
}

/// For code that is not followed value by value: recursive functions, tasks,
/// and what a callee is given a pointer to. Anything of concern counts.
Effect Callees::ofAllReachedFrom(const Function &Start) {
  if (auto Found = Known.find(&Start); Found != Known.end())
    return Found->second;
  Effect Worst = Effect::Acts;
  bool Synchronises = false, Repeats = false;
  SmallSetVector<const Function *, 16> Reached;
  Reached.insert(&Start);
  for (unsigned Next = 0; Next < Reached.size(); ++Next) {
    const Function &F = *Reached[Next];
    if (!shouldRead(F)) {
      Effect Does = ofDeclaration(F);
      Synchronises |= Does == Effect::Acquires || Does == Effect::Flushes;
      // A serial copy does not reach these, so they need the runtime.
      bool BindsToTeam = F.getName().starts_with("__kmpc_") &&
                         Does < Effect::Acquires &&
                         F.getName() != "__kmpc_global_thread_num";
      Worst = std::max(Worst, BindsToTeam ? Effect::Unseen : Does);
      continue;
    }
    Repeats |= hasLoop(F);
    for (const Instruction &I : instructions(F)) {
      Synchronises |= (I.isAtomic() || I.isVolatile()) && !I.use_empty();
      if (auto *Call = dyn_cast<CallBase>(&I);
          Call && !isa<GlobalValue>(Call->getCalledOperand()))
        Worst = std::max(Worst, Effect::Unseen);
      for (const Value *Operand : I.operands()) {
        if (threadLocalIn(Operand))
          Worst = Effect::UsesThreadData;
        else if (auto *Callee =
                     dyn_cast<Function>(Operand->stripPointerCastsAndAliases()))
          Repeats |= !Reached.insert(Callee) && Callee == &Start;
      }
    }
  }
  return Known[&Start] =
             Synchronises && Repeats ? std::max(Worst, Effect::Blocks) : Worst;
}

Effect Callees::effectOf(CallBase &Call, const Flattener &Copier) {
  auto *Copy = dyn_cast<Function>(Call.getCalledOperand());
  auto *Callee = dyn_cast_or_null<Function>(Copier.original(Copy));
  Effect Does = Effect::Unseen;
  if (Callee && shouldRead(*Callee)) {
    Does = ofAllReachedFrom(*Callee);
    if (Does == Effect::Acts && Callee->onlyReadsMemory())
      Does = Effect::Computes;
  } else if (Copy) {
    Does = ofDeclaration(Callee ? *Callee : *Copy);
    inferNonMandatoryLibFuncAttrs(*Copy, TargetLibraryInfo(Library));
    LibFunc Which;
    if (Does == Effect::Unseen && Library.getLibFunc(*Copy, Which) &&
        Copy->doesNotFreeMemory() &&
        (Copy->onlyReadsMemory() || Copy->onlyWritesMemory() ||
         Copy->onlyAccessesArgMemory()))
      Does = Effect::Computes;
  } else if (isDeclaredHarmless(nullptr)) {
    Does = Effect::Harmless;
  }
  if (Does < Effect::Harmless)
    return Does;
  for (const Value *Argument : Call.args())
    if (auto *Given = dyn_cast_or_null<Function>(Copier.original(Argument)))
      if (Effect Indirectly = ofAllReachedFrom(*Given);
          Indirectly > Effect::Acts)
        Does = std::max(Does, Indirectly);
  return Does;
}

std::string Callees::nameOf(const CallBase &Call) const {
  StringRef Symbol = calleeName(Call);
  Symbol.consume_front(NamesakePrefix);
  return Symbol.empty() ? Owner + ":indirect" : sourceName(Symbol);
}

bool printsDiagnostic(const CallBase &Call) {
  return calleeName(Call) == "perror" ||
         any_of(Call.args(), [](const Value *Argument) {
           auto *Stream = dyn_cast<LoadInst>(Argument);
           return Stream && Stream->getPointerOperand()->getName() == "stderr";
         });
}

const GlobalValue *threadLocalIn(const Value *V) {
  if (auto *Global = dyn_cast<GlobalValue>(V))
    return Global->isThreadLocal() ? Global : nullptr;
  if (isa<ConstantExpr>(V))
    for (const Value *Part : cast<User>(V)->operands())
      if (const GlobalValue *Found = threadLocalIn(Part))
        return Found;
  return nullptr;
}

} // namespace pydevmap
