//===- Copies.cpp - Charge each copy to the launch that it serves ---------===//
//
// A copy to the device counts towards the next launch that takes that memory,
// and a copy back towards the last one that did.
//
//===----------------------------------------------------------------------===//

#include "layer/Layer.h"

#include <chrono>
#include <utility>

namespace pydevmap::layer {
namespace {

using Clock = std::chrono::steady_clock;
enum class Way { In, Out };

Memory *find(State &S, cl_mem Handle) {
  auto Known = S.Memories.find(Handle);
  return Known == S.Memories.end() ? nullptr : Known->second.get();
}

std::shared_ptr<Charge> charge(Memory &M, Way Going, uint64_t Bytes) {
  if (Going == Way::Out) {
    if (!M.LastUser)
      return nullptr;
    M.LastUser->Bytes += Bytes;
    return std::make_shared<Charge>(Charge{M.LastUser});
  }
  if (!M.Unpaid)
    M.Unpaid = std::make_shared<Charge>();
  M.Unpaid->Bytes += Bytes;
  return M.Unpaid;
}

/// Ends the call that copied or mapped Handle. Account gives its charge.
template <class Work>
cl_int finish(cl_int Status, Timing &Timed, cl_mem Handle, Work Account) {
  if (Status != CL_SUCCESS)
    return Status;
  std::shared_ptr<Charge> Made;
  locked([&](State &S) {
    if (Memory *M = find(S, Handle))
      Made = Account(*M);
  });
  Timed.finish(nullptr, std::move(Made));
  return Status;
}

uint64_t volume(const size_t *Region) {
  return Region[0] * Region[1] * Region[2];
}

/// Function takes a queue, the memory, Arguments, a wait list and an event.
/// Amount gives the bytes or pixels from those Arguments.
template <auto Function, Way Going, class... Arguments> struct CopyHook {
  template <uint64_t (*Amount)(Arguments...)>
  static cl_int call(cl_command_queue On, cl_mem Handle, Arguments... Given,
                     cl_uint Waits, const cl_event *For, cl_event *Wanted) {
    Timing Timed(On, Wanted);
    cl_int Status =
        (Next.*Function)(On, Handle, Given..., Waits, For, Timed.event());
    return finish(Status, Timed, Handle, [&](Memory &M) {
      return charge(M, Going, Amount(Given...) * M.PixelBytes);
    });
  }
};

using Place = const size_t *;

template <class Host> uint64_t ofRange(cl_bool, size_t, size_t Bytes, Host) {
  return Bytes;
}
template <class Host>
uint64_t ofRectangle(cl_bool, Place, Place, Place Region, size_t, size_t,
                     size_t, size_t, Host) {
  return volume(Region);
}
template <class Host>
uint64_t ofImage(cl_bool, Place, Place Region, size_t, size_t, Host) {
  return volume(Region);
}

template <Way Going, class Host, auto Range, auto Rectangle, auto Image>
void hookOneWay(cl_icd_dispatch &Table) {
  Table.*Range = CopyHook<Range, Going, cl_bool, size_t, size_t,
                          Host>::template call<ofRange<Host>>;
  Table.*Rectangle =
      CopyHook<Rectangle, Going, cl_bool, Place, Place, Place, size_t, size_t,
               size_t, size_t, Host>::template call<ofRectangle<Host>>;
  Table.*Image = CopyHook<Image, Going, cl_bool, Place, Place, size_t, size_t,
                          Host>::template call<ofImage<Host>>;
}

template <class Call, class Size>
void *map(cl_command_queue On, cl_mem Handle, cl_map_flags Flags,
          cl_event *Wanted, cl_int *Result, Size Amount, Call Enqueue) {
  Timing Timed(On, Wanted);
  cl_int Status = CL_SUCCESS;
  void *Pointer = Enqueue(Timed.event(), &Status);
  finish(Status, Timed, Handle, [&](Memory &M) {
    uint64_t Bytes = Amount() * M.PixelBytes;
    if (Flags & (CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION))
      M.Mapped[Pointer] = Bytes;
    return Flags & CL_MAP_READ ? charge(M, Way::Out, Bytes) : nullptr;
  });
  if (Result)
    *Result = Status;
  return Pointer;
}

void remember(cl_mem Made, Clock::duration Spent) {
  auto Ask = [&](cl_mem_info Name, auto Value) {
    Next.clGetMemObjectInfo(Made, Name, sizeof(Value), &Value, nullptr);
    return Value;
  };
  size_t Bytes = Ask(CL_MEM_SIZE, size_t()), PixelBytes = 1;
  cl_mem Parent = Ask(CL_MEM_ASSOCIATED_MEMOBJECT, cl_mem());
  cl_mem_flags Flags = Ask(CL_MEM_FLAGS, cl_mem_flags());
  if (Ask(CL_MEM_TYPE, cl_mem_object_type()) != CL_MEM_OBJECT_BUFFER)
    Next.clGetImageInfo(Made, CL_IMAGE_ELEMENT_SIZE, sizeof(PixelBytes),
                        &PixelBytes, nullptr);
  locked([&](State &S) {
    bool IsPart = PixelBytes == 1 && find(S, Parent);
    auto New = IsPart ? S.Memories[Parent] : std::make_shared<Memory>();
    S.Memories[Made] = New;
    if (IsPart)
      return;
    New->Bytes = Bytes;
    New->PixelBytes = PixelBytes;
    if (!Parent && Flags & (CL_MEM_COPY_HOST_PTR | CL_MEM_USE_HOST_PTR))
      charge(*New, Way::In, Bytes)->Nanoseconds =
          std::chrono::nanoseconds(Spent).count();
  });
}

template <auto... Functions> void hookCreation(cl_icd_dispatch &Table) {
  auto Hook = [&](auto Function) {
    Table.*Function() = [](auto... Arguments) {
      Clock::time_point Start = Clock::now();
      cl_mem Made = (Next.*decltype(Function)::value)(Arguments...);
      if (Made)
        remember(Made, Clock::now() - Start);
      return Made;
    };
  };
  (Hook(std::integral_constant<decltype(Functions), Functions>()), ...);
}

/// Programs stage their data in a second buffer, on its way in or out.
template <auto Function> void hookStaging(cl_icd_dispatch &Table) {
  Table.*
      Function = [](cl_command_queue On, cl_mem From, cl_mem To, auto... Rest) {
    cl_int Status = (Next.*Function)(On, From, To, Rest...);
    locked([&](State &S) {
      Memory *Source = find(S, From), *Target = find(S, To);
      if (Status != CL_SUCCESS || !Source || !Target)
        return;
      if (!Target->Unpaid)
        Target->Unpaid = std::move(Source->Unpaid);
      Target->LastUser = Source->LastUser;
    });
    return Status;
  };
}

} // namespace

void hookCopies(cl_icd_dispatch &Table) {
  using D = cl_icd_dispatch;
  hookCreation<&D::clCreateBuffer, &D::clCreateBufferWithProperties,
               &D::clCreateSubBuffer, &D::clCreateImage,
               &D::clCreateImageWithProperties, &D::clCreateImage2D,
               &D::clCreateImage3D>(Table);
  hookOneWay<Way::In, const void *, &D::clEnqueueWriteBuffer,
             &D::clEnqueueWriteBufferRect, &D::clEnqueueWriteImage>(Table);
  hookOneWay<Way::Out, void *, &D::clEnqueueReadBuffer,
             &D::clEnqueueReadBufferRect, &D::clEnqueueReadImage>(Table);
  hookStaging<&D::clEnqueueCopyBuffer>(Table);
  hookStaging<&D::clEnqueueCopyBufferRect>(Table);
  hookStaging<&D::clEnqueueCopyBufferToImage>(Table);
  hookStaging<&D::clEnqueueCopyImageToBuffer>(Table);

  Table.clEnqueueMapBuffer = [](auto On, auto Handle, auto Blocks, auto Flags,
                                size_t Offset, size_t Bytes, auto Waits,
                                auto For, auto Wanted, auto Result) {
    return map(
        On, Handle, Flags, Wanted, Result, [&] { return Bytes; },
        [&](auto... Outputs) {
          return Next.clEnqueueMapBuffer(On, Handle, Blocks, Flags, Offset,
                                         Bytes, Waits, For, Outputs...);
        });
  };
  Table.clEnqueueMapImage = [](auto On, auto Handle, auto Blocks, auto Flags,
                               Place From, Place Region, auto Row, auto Slice,
                               auto Waits, auto For, auto Wanted, auto Result) {
    return map(
        On, Handle, Flags, Wanted, Result, [&] { return volume(Region); },
        [&](auto... Outputs) {
          return Next.clEnqueueMapImage(On, Handle, Blocks, Flags, From, Region,
                                        Row, Slice, Waits, For, Outputs...);
        });
  };
  Table.clEnqueueUnmapMemObject = [](auto On, auto Handle, void *Pointer,
                                     auto Waits, auto For, auto Wanted) {
    Timing Timed(On, Wanted);
    cl_int Status = Next.clEnqueueUnmapMemObject(On, Handle, Pointer, Waits,
                                                 For, Timed.event());
    return finish(Status, Timed, Handle, [&](Memory &M) {
      auto Written = M.Mapped.extract(Pointer);
      return Written ? charge(M, Way::In, Written.mapped()) : nullptr;
    });
  };
}

} // namespace pydevmap::layer
