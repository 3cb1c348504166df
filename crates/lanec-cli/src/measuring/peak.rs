//! A kernel that does nothing but independent multiply-adds in this CPU's widest registers.

use super::Timer;
use crate::calling::{Call, Native};
use crate::failure::Result;
use crate::files::Source;
use lanec::dynamic::Lane;
use lanec::{Compiler, Module};

const TRIPS: usize = 4096;

/// The kernel's timer, and the operations in each call.
pub fn timer(lane: Lane) -> Result<(Timer, u64)> {
    let target = Compiler::new().jit_target()?;
    let lanes = target.vector_bytes() / lane.size();
    // More chains than any core's ports times latency, and still no spill.
    let chains = target.vector_registers() * 3 / 4;
    let ty = format!("<{lanes} x {lane}>");
    let fma = format!("@llvm.fma.v{lanes}f{}", lane.bits());
    let each = |line: &dyn Fn(usize) -> String| (0..chains).map(line).collect::<String>();
    let loads = each(&|i| format!("%p{i} = getelementptr {ty}, ptr %in, i64 {i}\n%start{i} = load {ty}, ptr %p{i}\n"));
    let phis = each(&|i| format!("%sum{i} = phi {ty} [%start{i}, %entry], [%next{i}, %loop]\n"));
    let steps = each(&|i| format!("%next{i} = call {ty} {fma}({ty} %x, {ty} %y, {ty} %sum{i})\n"));
    let stores = each(&|i| format!("%q{i} = getelementptr {ty}, ptr %out, i64 {i}\nstore {ty} %next{i}, ptr %q{i}\n"));
    let text = format!(
        "declare {ty} {fma}({ty}, {ty}, {ty})
         define void @peak(ptr noalias %out, ptr noalias %in, {ty} %x, {ty} %y) {{
         entry:
           {loads}
           br label %loop
         loop:
           %left = phi i32 [{TRIPS}, %entry], [%fewer, %loop]
           {phis}{steps}
           %fewer = sub i32 %left, 1
           %again = icmp ne i32 %fewer, 0
           br i1 %again, label %loop, label %done
         done:
           {stores}
           ret void
         }}"
    );
    let call = Call::of_only_function(Source { name: "<peak>".into() }, Module::parse(&text)?)?;
    Ok((Timer::new(Native::new(&call, Compiler::new(), 1)?), (2 * lanes * chains * TRIPS) as u64))
}
