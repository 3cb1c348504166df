; Since LLVM 15
@counter = global i32 0, !dbg !20

declare void @llvm.dbg.value(metadata, metadata, metadata)
declare void @llvm.dbg.declare(metadata, metadata, metadata)
declare void @llvm.dbg.label(metadata)

define i32 @f(i32 %a) !dbg !4 {
  %slot = alloca i32, align 4
  call void @llvm.dbg.declare(metadata ptr %slot, metadata !8, metadata !DIExpression()), !dbg !9
  %1 = add i32 %a, 1, !dbg !9
  call void @llvm.dbg.value(metadata i32 %1, metadata !10, metadata !DIExpression(DW_OP_plus_uconst, 3)), !dbg !9
  call void @llvm.dbg.value(metadata !DIArgList(i32 %a, i32 2), metadata !10, metadata !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus)), !dbg !9
  %2 = mul i32 %1, %a, !dbg !9
  call void @llvm.dbg.label(metadata !11), !dbg !9
  ret i32 %2, !dbg !12
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!3}
!others = !{!23, !24, !25, !26, !27, !28, !29, !30, !31, !32, !33}

!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, producer: "p", isOptimized: true, flags: "-g", runtimeVersion: 2, emissionKind: FullDebug, enums: !{!16}, globals: !{!20}, macros: !{!22}, dwoId: 5, splitDebugInlining: false, nameTableKind: None, sysroot: "/")
!1 = !DIFile(filename: "a.c", directory: "", checksumkind: CSK_MD5, checksum: "000102030405060708090a0b0c0d0e0f")
!2 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = distinct !DISubprogram(name: "f", linkageName: "_f", scope: !1, file: !1, line: 3, type: !5, scopeLine: 4, thisAdjustment: -8, flags: DIFlagPrototyped, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, retainedNodes: !{!8})
!5 = !DISubroutineType(cc: DW_CC_LLVM_Win64, types: !{!2, null})
!6 = distinct !DILexicalBlock(scope: !4, file: !1, line: 5, column: 2)
!7 = !DILexicalBlockFile(scope: !6, file: !1, discriminator: 0)
!8 = !DILocalVariable(name: "a", arg: 1, scope: !4, file: !1, line: 3, type: !13, align: 64)
!9 = !DILocation(line: 6, column: 7, scope: !7)
!10 = !DILocalVariable(name: "b", scope: !6, type: !2)
!11 = !DILabel(scope: !4, name: "out", file: !1, line: 9)
!12 = !DILocation(line: 0, scope: !6, inlinedAt: !DILocation(line: 1, scope: !4), isImplicitCode: true)
!13 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !14, size: 64, dwarfAddressSpace: 0)
!14 = distinct !DICompositeType(tag: DW_TAG_structure_type, name: "s", file: !1, size: 128, align: 64, elements: !{!15}, identifier: "id")
!15 = !DIDerivedType(tag: DW_TAG_member, name: "next", scope: !14, baseType: !19, size: 64, offset: 64, flags: DIFlagPublic)
!16 = !DICompositeType(tag: DW_TAG_enumeration_type, baseType: !2, elements: !{!17, !18})
!17 = !DIEnumerator(name: "low", value: -2)
!18 = !DIEnumerator(name: "high", value: 18446744073709551615, isUnsigned: true)
!19 = !DICompositeType(tag: DW_TAG_array_type, baseType: !2, elements: !{!DISubrange(count: 2, lowerBound: -1)})
!20 = !DIGlobalVariableExpression(var: !21, expr: !DIExpression())
!21 = distinct !DIGlobalVariable(name: "counter", scope: !0, file: !1, line: 1, type: !2, isLocal: false, isDefinition: true)
!22 = !DIMacroFile(line: 1, file: !1, nodes: !{!DIMacro(type: DW_MACINFO_define, line: 2, name: "M", value: "1")})
!23 = !DINamespace(name: "n", scope: null, exportSymbols: true)
!24 = !DITemplateTypeParameter(name: "T", type: !2, defaulted: true)
!25 = !DITemplateValueParameter(name: "N", type: !2, value: i32 4)
!26 = !DIImportedEntity(tag: DW_TAG_imported_module, scope: !0, entity: !23, file: !1, line: 2)
!27 = !DIModule(scope: null, name: "m", configMacros: "-DX", includePath: "/i", line: 4, isDecl: true)
!28 = !DIStringType(name: "character", size: 8, stringLengthExpression: !DIExpression())
!29 = !DICommonBlock(scope: !4, declaration: !21, name: "c", file: !1, line: 8)
!30 = !GenericDINode(tag: 3, header: "h", operands: {!2, null})
!31 = !DIObjCProperty(name: "p", file: !1, line: 1, setter: "set", getter: "get", attributes: 7, type: !2)
!32 = !DIGenericSubrange(count: !DIExpression(DW_OP_push_object_address), lowerBound: 1, stride: 4)
!33 = !DIDerivedType(tag: DW_TAG_const_type, baseType: null)
