; Since LLVM 22
declare void @captures(ptr captures(none), ptr captures(address_is_null, read_provenance), ptr captures(ret: address), ptr captures(address, ret: address, provenance) dead_on_return)
declare void @sets_errno() memory(errnomem: write) nocreateundeforpoison
declare void @target_state() memory(read, target_mem1: none)
declare void @llvm.assume(i1)
declare void @nothing()

define float @flags(i64 %a, ptr %p, double %d) {
  %1 = ptrtoaddr ptr %p to i64
  %2 = icmp samesign ult i64 %a, %1
  %3 = fptrunc nnan contract double %d to float
  %4 = atomicrmw fminimum ptr %p, float %3 monotonic, align 4
  call void @nothing() [ "note"(metadata !"text", i1 %2) ]
  ret float %4
}
