define <8 x bfloat> @scaled(bfloat %factor, <8 x bfloat> %v) {
  %first = insertelement <8 x bfloat> poison, bfloat %factor, i64 0
  %factors = shufflevector <8 x bfloat> %first, <8 x bfloat> poison, <8 x i32> zeroinitializer
  %products = fmul <8 x bfloat> %factors, %v
  ret <8 x bfloat> %products
}

define void @product(ptr %out, ptr %a, ptr %b) {
  %left = call <6 x bfloat> @llvm.matrix.column.major.load.v6bf16.i64(ptr %a, i64 4, i1 false, i32 2, i32 3)
  %stored = load <12 x bfloat>, ptr %b, align 2
  %right = call <12 x bfloat> @llvm.matrix.transpose.v12bf16(<12 x bfloat> %stored, i32 4, i32 3)
  %result = call <8 x bfloat> @llvm.matrix.multiply.v8bf16.v6bf16.v12bf16(<6 x bfloat> %left, <12 x bfloat> %right, i32 2, i32 3, i32 4)
  store <8 x bfloat> %result, ptr %out, align 2
  ret void
}

; Rounding twice would get each of these wrong.
define void @past_ties(ptr %out, i1 %one) {
  %double = select i1 %one, double 0x3FF0100000000001, double 0x3FF02FFFFFFFFFFF
  %from_double = fptrunc double %double to bfloat
  %integer = select i1 %one, i64 1157425104234217473, i64 -1157425104234217473
  %from_integer = sitofp i64 %integer to bfloat
  %tiny = select i1 %one, bfloat 0xR0080, bfloat 0xR8080
  %fused = call bfloat @llvm.fma.bf16(bfloat 0xR3FC0, bfloat 0xR3F83, bfloat %tiny)
  %a = insertvalue [3 x bfloat] poison, bfloat %from_double, 0
  %b = insertvalue [3 x bfloat] %a, bfloat %from_integer, 1
  %c = insertvalue [3 x bfloat] %b, bfloat %fused, 2
  store [3 x bfloat] %c, ptr %out
  ret void
}

define bfloat @fraction(bfloat %x) {
  %parts = call { bfloat, i32 } @llvm.frexp.bf16.i32(bfloat %x)
  %fraction = extractvalue { bfloat, i32 } %parts, 0
  ret bfloat %fraction
}
