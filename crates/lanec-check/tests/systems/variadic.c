/* clang compiles this, to take the arguments that lanec's code passes. Each weighs as much as its position. */
long long sum_of(const char *kinds, ...) {
  __builtin_va_list list;
  __builtin_va_start(list, kinds);
  long long sum = 0;
  for (int index = 0; kinds[index]; index++) {
    if (kinds[index] == 'i') sum += (index + 1) * __builtin_va_arg(list, int);
    if (kinds[index] == 'l') sum += (index + 1) * __builtin_va_arg(list, long long);
    if (kinds[index] == 'd') sum += (index + 1) * (long long)__builtin_va_arg(list, double);
  }
  return sum;
}
