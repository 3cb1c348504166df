//! What passes ask of operations, metadata and attributes.

use crate::read;
use lanec_ir::{Block, Builder, Flags, Inst, Intrinsic, Module, Op, Reach, Scalar, TargetIntrinsic, Type, Value};

fn insts(module: &Module) -> Vec<&Inst> {
    let body = module.function_named("f").unwrap().body.as_ref().unwrap();
    body.insts().map(|value| &body[value]).collect()
}

/// A load for each of these attachments.
fn loads(attachments: &[&str], nodes: &str) -> Module {
    let lines: String = attachments.iter().map(|attachment| format!("load i8, ptr %p{attachment}\n")).collect();
    read(&format!("define void @f(ptr %p) {{\n{lines}ret void\n}}\n{nodes}")).unwrap()
}

#[test]
fn types_keep_accesses_apart() {
    let [char, int, float, first, second, foreign, untagged] = [0, 1, 2, 3, 4, 5, 6];
    let module = loads(
        &[", !tbaa !10", ", !tbaa !11", ", !tbaa !12", ", !tbaa !13", ", !tbaa !14", ", !tbaa !15", ""],
        r#"!0 = !{!"root, with a comma"}
           !1 = !{!"char", !0, i64 0}
           !2 = !{!"int", !1, i64 0}
           !3 = !{!"float", !1, i64 0}
           !4 = !{!"pair", !2, i64 0, !2, i64 4}
           !5 = !{!"another root"}
           !6 = !{!"int", !5, i64 0}
           !10 = !{!1, !1, i64 0}
           !11 = !{!2, !2, i64 0}
           !12 = !{!3, !3, i64 0}
           !13 = !{!4, !2, i64 0}
           !14 = !{!4, !2, i64 4}
           !15 = !{!6, !6, i64 0}"#,
    );
    let apart = [(int, float), (float, first), (float, second), (first, second)];
    let all = [char, int, float, first, second, foreign, untagged];
    let insts = insts(&module);
    for (a, b) in all.into_iter().flat_map(|a| all.map(|b| (a, b))) {
        assert_eq!(module.metadata.types_differ(insts[a], insts[b]), apart.contains(&(a.min(b), a.max(b))), "{a}, {b}");
    }
}

#[test]
fn scopes_keep_accesses_apart_only_if_all_of_a_domain_are_avoided() {
    let module = loads(
        &[", !noalias !3", ", !alias.scope !3", ", !alias.scope !4", ""],
        "!0 = distinct !{!0}\n!1 = distinct !{!1, !0}\n!2 = distinct !{!2, !0}\n!3 = !{!1}\n!4 = !{!1, !2}",
    );
    let insts = insts(&module);
    let differs = |other: usize| module.metadata.scopes_differ(insts[other], insts[0]);
    assert_eq!([1, 2, 3].map(differs), [true, false, false]);
}

#[test]
fn hints_are_read_and_can_be_added() {
    let mut module = loads(
        &[", !range !0, !prof !1, !llvm.loop !2", ""],
        r#"!0 = !{i8 -1, i8 4}
           !1 = !{!"branch_weights", !"expected", i32 2000, i32 1}
           !2 = distinct !{!2, !3, !4}
           !3 = !{!"llvm.loop.vectorize.width", i32 1}
           !4 = !{!"llvm.loop.unroll.count", i32 4}"#,
    );
    let (marked, mut plain) = (insts(&module)[0].clone(), insts(&module)[1].clone());
    let metadata = &mut module.metadata;
    assert_eq!((metadata.range(&marked), metadata.branch_weights(&marked)), (Some((-1, 4)), Some(vec![2000, 1])));
    let hints = metadata.loop_hints(&marked);
    assert_eq!((hints.vectorize, hints.unroll_count), (Some(false), Some(4)));

    let group = metadata.add_access_group();
    plain.attach("llvm.access.group", group);
    plain.attach("llvm.loop", metadata.add_parallel_loop(group));
    let groups = metadata.loop_hints(&plain).parallel_groups;
    assert!(metadata.is_in_groups(&plain, &groups) && !metadata.is_in_groups(&marked, &groups));
}

#[test]
fn a_call_does_what_both_its_site_and_its_callee_allow() {
    let module = read(
        "declare void @new() memory(read, argmem: readwrite)
         declare void @old() argmemonly readonly
         define void @f() {
           call void @new()
           call void @new() memory(errnomem: write, argmem: write)
           call void @old()
           ret void
         }",
    )
    .unwrap();
    let [read, write] = [true, false].map(|reads| Reach { reads, writes: !reads });
    let effects = |call: &&Inst| (module.call_effects(call).arguments, module.call_effects(call).other);
    let found: Vec<_> = insts(&module)[..3].iter().map(effects).collect();
    assert_eq!(found, [(Reach::ALL, read), (write, Reach::NONE), (read, Reach::NONE)]);
}

#[test]
fn only_empty_assembly_is_a_barrier() {
    let outputs = |call: &str| {
        let module = read(&format!("define void @f(ptr %p, i64 %x) {{\n{call}\nret void\n}}")).unwrap();
        if let Op::Barrier(barrier) = &insts(&module)[0].op { Some(barrier.outputs.to_vec()) } else { None }
    };
    assert_eq!(outputs(r#"call void asm sideeffect "", "r,~{memory}"(ptr %p)"#), Some(vec![]));
    assert_eq!(outputs(r#"call i64 asm "", "=*m,=r,1"(ptr elementtype(i8) %p, i64 %x)"#), Some(vec![1]));
    assert_eq!(outputs(r#"call i64 asm "", "=r,r"(i64 %x)"#), None);
    assert_eq!(outputs(r#"call void asm "", "=*r,0"(ptr elementtype(i64) %p, i64 %x)"#), Some(vec![]));
    assert_eq!(outputs(r#"call void asm "nop", ""()"#), None);
}

#[test]
fn target_intrinsics_say_what_memory_they_touch() {
    let touches = |name: &str| {
        let properties = Op::Target(TargetIntrinsic::named(name)?.into()).properties();
        Some((properties.reads_memory(), properties.writes_memory()))
    };
    assert_eq!(touches("llvm.x86.avx2.pshuf.b"), Some((false, false)));
    assert_eq!(touches("llvm.x86.avx2.gather.d.ps.256"), Some((true, false)));
    assert_eq!(touches("llvm.aarch64.neon.st2lane.v4i32.p0"), Some((false, true)));
    assert_eq!(touches("llvm.aarch64.neon.ld5.v4i32.p0"), None);
}

#[test]
fn lanecs_own_operations_are_printed_as_text_that_reads_back() {
    let mut module = read("define void @f(float %x) {\n%splat.1.lane = fneg float %x\nret void\n}").unwrap();
    let body = module.functions[0].body.as_mut().unwrap();
    let ret = body[Block(0)].insts.pop().unwrap();
    let mut builder = Builder::new(body, Block(0));
    let ty = Type::Vector(Scalar::Float, 4);
    let lanes = builder.emit(Op::Splat, ty, Flags::empty(), &[Value(0)]);
    builder.intrinsic(Intrinsic::Erf, ty, Flags::empty(), &[lanes]);
    body[Block(0)].insts.push(ret);

    let again = read(&lanec_ir::print(&module)).unwrap();
    let erf = insts(&again)[3];
    assert_eq!(erf.op, Op::Intrinsic(Intrinsic::Erf));
    assert_eq!(again.functions[0].body.as_ref().unwrap().splatted(erf.args[0]), Some(Value(0)));
}
