//! What a call costs its thread: little stack, no other thread, and no allocation after the first.

#![allow(unsafe_code)]

use lanec::{Gemm, Kernel};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise is passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, address: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(address, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Starting a thread allocates, so this catches that too.
fn call_on_small_stack(mut call: impl FnMut() + Send) {
    let work = || {
        call();
        let before = ALLOCATIONS.get();
        call();
        assert_eq!(ALLOCATIONS.get(), before);
    };
    let small = std::thread::Builder::new().stack_size(64 << 10);
    std::thread::scope(|scope| small.spawn_scoped(scope, work).unwrap().join().unwrap());
}

#[test]
fn temporaries_of_any_size_stay_off_the_stack() {
    for n in [20, 50, 100, 400] {
        let kernel = Kernel::<f64>::new(|k| {
            let outer = k.input(n, 1) * k.input(1, n);
            k.output(k.repeat(2, outer, |_, x| x + x.t()) * k.input(n, 1));
        })
        .unwrap();
        let (ones, twos, mut out) = (vec![1.0; n], vec![2.0; n], vec![0.0; n]);
        call_on_small_stack(|| kernel.run(&[&ones, &twos, &ones], &mut [&mut out]).unwrap());
        assert_eq!(out, vec![8.0 * n as f64; n]);
    }
}

#[test]
fn a_transposed_operand_stays_off_the_stack() {
    let n = 256;
    let gemm = Gemm::<f64>::options(n, n, n).transpose_a(true).compile().unwrap();
    let (ones, mut out) = (vec![1.0; n * n], vec![0.0; n * n]);
    call_on_small_stack(|| gemm.run(&ones, &ones, &mut out).unwrap());
    assert_eq!(out, vec![n as f64; n * n]);
}

#[test]
fn a_long_table_of_arguments_is_kept_too() {
    let kernel = Kernel::<i32>::new(|k| k.output((0..299).fold(k.input(1, 1), |sum, _| sum + k.input(1, 1)))).unwrap();
    let mut out = [0];
    call_on_small_stack(|| kernel.run(&[&[2][..]; 300], &mut [&mut out]).unwrap());
    assert_eq!(out, [600]);
}
