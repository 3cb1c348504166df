// `count_bad_steps` runs a function one x86 instruction at a time. At each, it unwinds to the function's caller, and
// compares the registers that it finds there with those at the function's entry.
#include <cstdint>
#include <initializer_list>

static struct {
  uint64_t function, return_address, stack, registers[32];
  bool is_inside;
  long long count, bad;
} steps;

enum { TRAP_FLAG = 0x100 };

// Gives whether to go on stepping. `unwound` fills in the caller's registers, and says whether it reached the caller.
template <class Registers, class Unwind>
static bool on_step(uint64_t at, uint64_t stack, Registers current, Unwind unwound) {
  if (!steps.is_inside && at == steps.function) {
    steps.is_inside = true, steps.stack = stack + 8, steps.return_address = *(uint64_t *)stack;
    current(steps.registers);
  }
  if (!steps.is_inside) return true;
  if (at == steps.return_address) return false;
  uint64_t found[32] = {};
  steps.count++;
  if (!unwound(found) || memcmp(found, steps.registers, sizeof found))
    steps.bad++, printf("(at %+lld) ", (long long)(at - steps.function));
  return true;
}

#ifdef _WIN32
#include <windows.h>

static void saved_registers(const CONTEXT &from, uint64_t *to) {
  uint64_t general[] = {from.Rbx, from.Rbp, from.Rsi, from.Rdi, from.R12, from.R13, from.R14, from.R15};
  memcpy(to, general, sizeof general);
  memcpy(to + 8, &from.Xmm6, 10 * 16);
}

static LONG WINAPI on_trap(EXCEPTION_POINTERS *details) {
  if (details->ExceptionRecord->ExceptionCode != EXCEPTION_SINGLE_STEP) return EXCEPTION_CONTINUE_SEARCH;
  CONTEXT *context = details->ContextRecord;
  auto unwound = [&](uint64_t *found) {
    CONTEXT frame = *context;
    for (int depth = 0; depth < 4 && frame.Rsp < steps.stack; depth++) {
      DWORD64 base, establisher;
      void *data;
      if (auto *entry = RtlLookupFunctionEntry(frame.Rip, &base, nullptr))
        RtlVirtualUnwind(0, base, frame.Rip, entry, &frame, &data, &establisher, nullptr);
      else
        frame.Rip = *(DWORD64 *)frame.Rsp, frame.Rsp += 8;
    }
    saved_registers(frame, found);
    return frame.Rip == steps.return_address && frame.Rsp == steps.stack;
  };
  if (on_step(context->Rip, context->Rsp, [&](uint64_t *to) { saved_registers(*context, to); }, unwound))
    context->EFlags |= TRAP_FLAG;
  return EXCEPTION_CONTINUE_EXECUTION;
}

static void catch_traps() {
  static void *handler = AddVectoredExceptionHandler(1, on_trap);
  (void)handler;
}
#else
#include <csignal>
#include <unwind.h>

static _Unwind_Reason_Code on_frame(_Unwind_Context *frame, void *found) {
  if (_Unwind_GetIP(frame) != steps.return_address || _Unwind_GetCFA(frame) != steps.stack) return _URC_NO_REASON;
  for (int number : {3, 6, 12, 13, 14, 15}) ((uint64_t *)found)[number] = _Unwind_GetGR(frame, number);
  ((uint64_t *)found)[0] = 1;
  return _URC_END_OF_STACK;
}

static void on_trap(int, siginfo_t *, void *context) {
  greg_t *now = ((ucontext_t *)context)->uc_mcontext.gregs;
  auto current = [&](uint64_t *to) {
    to[0] = 1, to[3] = now[REG_RBX], to[6] = now[REG_RBP];
    for (int number = 12; number < 16; number++) to[number] = now[REG_R12 + number - 12];
  };
  auto unwound = [](uint64_t *found) { return _Unwind_Backtrace(on_frame, found), true; };
  if (!on_step(now[REG_RIP], now[REG_RSP], current, unwound)) now[REG_EFL] &= ~TRAP_FLAG;
}

static void catch_traps() {
  struct sigaction action = {};
  action.sa_sigaction = on_trap, action.sa_flags = SA_SIGINFO;
  sigaction(SIGTRAP, &action, nullptr);
}
#endif

// Gives -1 if nothing was stepped.
extern "C" long long count_bad_steps(void (*function)(int), int argument) {
  steps = {};
  steps.function = (uint64_t)function;
  catch_traps();
  __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() | TRAP_FLAG);
  function(argument);
  return steps.count > 3 ? steps.bad : -1;
}
