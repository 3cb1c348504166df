; Whatever `freeze` makes of a poison lane, it is the same for every use: the result is zero.
define <4 x i32> @kernel(float %a, ptr %out) {
  %v = insertelement <4 x float> poison, float %a, i32 0
  %f = freeze <4 x float> %v
  store volatile <4 x float> %f, ptr %out
  %back = load volatile <4 x i32>, ptr %out
  %x = bitcast <4 x float> %f to <4 x i32>
  %r = sub <4 x i32> %x, %back
  store <4 x i32> zeroinitializer, ptr %out
  ret <4 x i32> %r
}
